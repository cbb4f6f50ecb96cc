"""Divide rows into groups that fit in memory, with all of an account's rows in one group.

Each task writes one file, as a block per group for every so many rows. A group is then read from its blocks.
"""

import uuid
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from itertools import chain, pairwise
from math import ceil

import numpy as np
import pyarrow as pa

from scorehouse.jobs.engines.dataset import Dataset, assigned
from scorehouse.jobs.ingest.hashing import xxhash64
from scorehouse.jobs.ingest.names import KEY
from scorehouse.jobs.storage.files import at_once, open_input, open_output
from scorehouse.jobs.storage.location import Location, Url

KEY_HASH = "__hash"
_GROUP_VALUES, _MANY_GROUPS, _VALUES_AT_ONCE = 4_000_000, 96, 2_000_000
# A file, with the size and the position of a block in it.
_Block = tuple[Location, int, int]
Split = Callable[[pa.Table], Iterator[pa.Table]]


def shuffled(datasets: Sequence[Dataset], rows: int, split: Split) -> Dataset:
    """The datasets have the same columns, and about so many `rows` in all. `split` makes batches of a group."""
    engine, scratch = datasets[0].engine, datasets[0].scratch
    write = partial(_write_blocks, scratch, rows / _GROUP_VALUES)
    groups: dict[int, list[_Block]] = {}
    for group, block in chain.from_iterable(blocks for each in datasets for blocks in each.map(write)):
        groups.setdefault(group, []).append(block)
    return Dataset(engine, [partial(_read_group, split, groups[each]) for each in sorted(groups)], scratch)


def key_hashes(batch: pa.Table) -> np.ndarray:
    return (
        batch[KEY_HASH].to_numpy().view(np.uint64) if KEY_HASH in batch.column_names else xxhash64(batch[KEY])
    )


def with_key_hashes(batch: pa.Table) -> pa.Table:
    """For a scan that needs them more than once. They are kept signed, as Spark has no unsigned type."""
    return assigned(batch, {KEY_HASH: key_hashes(batch).view(np.int64)})


def _write_blocks(
    folder: Location, groups_per_column: float, batches: Iterator[pa.Table]
) -> list[tuple[int, _Block]]:
    path, blocks = folder / f"{uuid.uuid4().hex}.blocks", []
    options = pa.ipc.IpcWriteOptions(compression="lz4" if isinstance(path, Url) else None, use_threads=False)
    with open_output(path) as file:
        while (rows := _next_rows(batches)) is not None:
            for group, own in _by_group(rows, groups_per_column * rows.num_columns):
                start = file.tell()
                with pa.ipc.new_stream(file, own.schema, options=options) as stream:
                    stream.write(own)
                blocks.append((group, (path, file.tell() - start, start)))
    return blocks


def _next_rows(batches: Iterator[pa.Table]) -> pa.Table | None:
    held, values = [], 0
    for batch in batches:
        held.append(batch)
        if (values := values + len(batch) * batch.num_columns) >= _VALUES_AT_ONCE:
            break
    return pa.concat_tables(held) if held else None


def _by_group(rows: pa.Table, wanted: float) -> Iterator[tuple[int, pa.Table]]:
    # Many groups make small blocks, so they grow tenfold before there are more.
    count = min(ceil(wanted), max(_MANY_GROUPS, ceil(wanted / 10)))
    groups = (key_hashes(rows) % np.uint64(count)).astype(np.min_scalar_type(count))
    rows = rows.select([name for name in rows.column_names if name != KEY_HASH]).take(
        groups.argsort(kind="stable")
    )
    for group, (start, end) in enumerate(pairwise([0, *np.bincount(groups).cumsum()])):
        if end > start:
            yield group, rows.slice(start, end - start)


def _read_group(split: Split, blocks: Sequence[_Block]) -> Iterator[pa.Table]:
    tables = (at_once if isinstance(blocks[0][0], Url) else map)(_read_block, blocks)
    return split(pa.concat_tables(tables).combine_chunks())


def _read_block(block: _Block) -> pa.Table:
    path, size, start = block
    with open_input(path) as file:
        file.seek(start)
        return pa.ipc.open_stream(file.read_buffer(size)).read_all()

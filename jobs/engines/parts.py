"""Parquet files of scratch or published rows, as tasks read and write them."""

import uuid
from collections.abc import Iterable, Iterator, Sequence
from contextlib import ExitStack
from dataclasses import replace
from itertools import accumulate, groupby
from math import ceil

import pyarrow as pa
import pyarrow.parquet as pq

from scorehouse.jobs.storage.files import open_output, open_parquet
from scorehouse.jobs.storage.location import Location, Url

_BATCH_ROWS, _BATCH_VALUES, _BATCH_BYTES = 65_536, 4_000_000, 16 << 20
_FETCHED_BYTES = 64 << 20


def batch_rows(columns: int) -> int:
    return min(_BATCH_ROWS, _BATCH_VALUES // columns)


def read_batches(path: Location, columns: Sequence[str] | None, rows: int = 0) -> Iterator[pa.Table]:
    """A file with no rows gives one batch too, for its schema."""
    with open_parquet(path) as file:
        names = columns or file.schema_arrow.names
        if not file.metadata.num_rows:
            yield file.schema_arrow.empty_table().select(names)
            return
        for groups in _fetched_together(file) if isinstance(path, Url) else [None]:
            for batch in file.iter_batches(
                rows or batch_rows(len(names)), groups, columns, use_threads=False
            ):
                yield pa.table(batch).select(names)


def _fetched_together(file: pq.ParquetFile) -> list[list[int]]:
    """Arrow keeps all that it has fetched until the last of the row groups asked for is read."""
    groups = range(file.num_row_groups)
    ends = list(accumulate(file.metadata.row_group(group).total_byte_size for group in groups))
    return [list(run) for _, run in groupby(groups, lambda group: ends[group] // _FETCHED_BYTES)]


def write_batches(folder: Location, batches: Iterable[pa.Table]) -> Location | None:
    """Under a new name, unless there is no batch. The file is soon removed, so it is packed only to travel."""
    path, writer = folder / f"{uuid.uuid4().hex}.parquet", None
    with ExitStack() as stack:
        # Spark would believe a schema of its own that came along from the rows' earlier file.
        for batch in (each.replace_schema_metadata() for each in batches):
            writer = writer or stack.enter_context(
                pq.ParquetWriter(
                    sink := stack.enter_context(open_output(path)),
                    batch.schema,
                    compression="snappy" if isinstance(path, Url) else "none",
                    use_dictionary=False,
                    write_statistics=False,
                )
            )
            writer.write_table(batch)
        if not writer:
            return None
        writer.close()
        return replace(path, size=sink.tell()) if isinstance(path, Url) else path


def values_in(path: Location) -> int:
    with open_parquet(path) as file:
        return file.metadata.num_rows * file.metadata.num_columns


def in_batches(tables: Iterable[pa.Table]) -> Iterator[pa.Table]:
    """The same rows in batches of about the usual size: each has a fixed cost, and a large one leaves the cache."""
    for _, alike in groupby(tables, lambda table: table.schema):
        waiting: list[pa.Table] = []
        rows = held = 0
        for table in alike:
            waiting.append(table)
            rows, held = rows + len(table), held + table.get_total_buffer_size()
            if 2 * rows >= (size := batch_rows(table.num_columns)) or (rows and held >= _BATCH_BYTES):
                gathered, step = pa.concat_tables(waiting), ceil(rows / ceil(rows / size))
                yield from (gathered.slice(start, step) for start in range(0, rows, step))
                waiting, rows, held = [], 0, 0
        if waiting:
            yield pa.concat_tables(waiting)

"""Find the rows whose key another row has too.

Grouping by millions of texts is slow, and sorting their hashes is not. So only rows whose hash repeats are grouped.
"""

import uuid
from collections.abc import Iterator, Sequence
from functools import partial
from itertools import pairwise
from math import ceil

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from scorehouse.jobs.config.expressions import quoted
from scorehouse.jobs.engines.dataset import Dataset
from scorehouse.jobs.ingest.hashing import xxhash64
from scorehouse.jobs.ingest.names import KEY, PLACE
from scorehouse.jobs.storage.files import open_input, open_output
from scorehouse.jobs.storage.location import Location

# As many hashes as a task holds at once.
_HASHES = 5_000_000
_MOST_SUSPECTS = 100_000
# Hashes are compared in ranges of their values, and a task takes one or more.
_RANGES = 4096


def repeated_places(rows: Dataset, identity: Sequence[str]) -> Dataset | None:
    """PLACE of every row whose `identity` columns another row shares, or None. Rows with no key share nothing."""
    rows = rows.select([*identity, PLACE]).where(lambda batch: batch[KEY].is_valid())
    runs = [run for each in rows.map(partial(_sorted_runs, identity, rows.scratch)) for run in each]
    count = min(ceil(sum(starts[-1] for _, starts in runs) / _HASHES), _RANGES)
    shares = [
        [(path, int(starts[first]), int(starts[last])) for path, starts in runs]
        for first, last in pairwise(np.linspace(0, _RANGES, count + 1).astype(int))
    ]
    suspects = np.concatenate(
        [*(rows.engine.map if count > 1 else map)(_repeats, shares), np.empty(0, np.uint64)]
    )
    for path, _ in runs:
        path.unlink()
    if not len(suspects):
        return None
    if len(suspects) <= _MOST_SUSPECTS:
        rows = rows.where(lambda batch: pc.is_in(_hashes(identity, batch), pa.array(suspects)))
    columns = ", ".join(map(quoted, identity))
    counted = f"select {PLACE}, count(*) over (partition by {columns}) as copies from t"
    places = rows.derive(f"select {PLACE} from ({counted}) as counted where copies > 1")
    return places if places.count() else None


def _hashes(identity: Sequence[str], batch: pa.Table) -> np.ndarray:
    return xxhash64(*batch.select(identity).columns)


def _sorted_runs(
    identity: Sequence[str], folder: Location, batches: Iterator[pa.Table]
) -> list[tuple[Location, np.ndarray]]:
    """Files of sorted hashes, each with where in it every range starts and the last ends."""
    runs, limits = [], np.arange(_RANGES, dtype=np.uint64) * np.uint64((1 << 64) // _RANGES)
    while len(hashes := _next_hashes(identity, batches)):
        hashes.sort()
        with open_output(path := folder / f"{uuid.uuid4().hex}.hashes") as file:
            file.write(hashes)
        runs.append((path, np.append(hashes.searchsorted(limits), len(hashes))))
    return runs


def _next_hashes(identity: Sequence[str], batches: Iterator[pa.Table]) -> np.ndarray:
    gathered, size = [np.empty(0, np.uint64)], 0
    for batch in batches:
        gathered.append(_hashes(identity, batch))
        if (size := size + len(batch)) >= _HASHES:
            break
    return np.concatenate(gathered)


def _repeats(parts: Sequence[tuple[Location, int, int]]) -> np.ndarray:
    """The hashes that stand twice in these parts of runs. Past `_MOST_SUSPECTS`, one more tells enough."""

    def read(path: Location, start: int, stop: int) -> np.ndarray:
        with open_input(path) as file:
            return np.frombuffer(file.read_at(8 * (stop - start), 8 * start), np.uint64)

    hashes = np.concatenate([read(*each) for each in parts])
    hashes.sort()
    return np.unique(hashes[1:][hashes[1:] == hashes[:-1]])[: _MOST_SUSPECTS + 1]

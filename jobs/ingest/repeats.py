"""Find the rows whose key another row has too.

Grouping by millions of texts is slow, and sorting their hashes is not. So only rows whose hash repeats are grouped.
"""

import uuid
from collections.abc import Iterator, Sequence
from functools import partial
from itertools import pairwise
from math import ceil
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from scorehouse.jobs.config.schema import quoted
from scorehouse.jobs.engines.dataset import Dataset
from scorehouse.jobs.ingest.hashing import xxhash64
from scorehouse.jobs.ingest.names import KEY, PLACE

# As many hashes as a task holds at once.
_HASHES = 5_000_000
_MOST_SUSPECTS = 100_000


def repeated_places(rows: Dataset, identity: Sequence[str]) -> Dataset | None:
    """PLACE of every row whose `identity` columns another row shares, or None. Rows with no key share nothing."""
    rows = rows.select([*identity, PLACE]).where(lambda batch: batch[KEY].is_valid())
    runs = [run for each in rows.map(partial(_sorted_runs, identity, rows.scratch)) for run in each]
    count = ceil(sum(size for _, size in runs) / _HASHES)
    ranges = list(pairwise([(1 << 64) * step // count for step in range(count)] + [None]))
    compare = partial(_repeats, [path for path, _ in runs])
    suspects = np.concatenate(
        [*(rows.engine.map if count > 1 else map)(compare, ranges), np.empty(0, np.uint64)]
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
    identity: Sequence[str], folder: Path, batches: Iterator[pa.Table]
) -> list[tuple[Path, int]]:
    """Files of sorted hashes, each with its length."""
    runs = []
    while len(hashes := _next_hashes(identity, batches)):
        hashes.sort()
        np.save(path := folder / f"{uuid.uuid4().hex}.npy", hashes)
        runs.append((path, len(hashes)))
    return runs


def _next_hashes(identity: Sequence[str], batches: Iterator[pa.Table]) -> np.ndarray:
    gathered, size = [np.empty(0, np.uint64)], 0
    for batch in batches:
        gathered.append(_hashes(identity, batch))
        if (size := size + len(batch)) >= _HASHES:
            break
    return np.concatenate(gathered)


def _repeats(runs: Sequence[Path], limits: tuple[int, int | None]) -> np.ndarray:
    """The hashes from one limit up to the other that stand twice. Past `_MOST_SUSPECTS`, one more tells enough."""

    def within(run: np.ndarray) -> np.ndarray:
        return np.array(run[slice(*(limit and run.searchsorted(np.uint64(limit)) for limit in limits))])

    hashes = np.concatenate([within(np.load(path, mmap_mode="r")) for path in runs])
    hashes.sort()
    return np.unique(hashes[1:][hashes[1:] == hashes[:-1]])[: _MOST_SUSPECTS + 1]

"""Count rows and look for repeated keys in one scan.

Grouping by key would shuffle every row on its own. Here each key is hashed to eight bytes, and the hashes
travel in sorted blocks. Equal keys have equal hashes, so no repeat is missed; a match is only a suspect.
"""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import islice

import numpy as np
import pyarrow as pa
from pyspark.sql import Column, DataFrame
from pyspark.sql import functions as F

from jobs.spark.batches import batches_sized_for
from jobs.spark.names import CAUSE, KEY, column

_BUCKETS = 64
_BATCHES_PER_BLOCK = 16
_SUSPECTS_PER_BUCKET = 100


@dataclass(frozen=True)
class Census:
    """`suspected` holds for every row whose identity is repeated, and is None if none is."""

    rows: int
    keyed: int
    rejected: int
    suspected: Column | None


def take_census(rows: DataFrame, identity: Sequence[str]) -> Census:
    hashed = F.xxhash64(*map(column, identity))
    narrow = rows.select(
        F.when(F.col(KEY).isNotNull(), hashed).alias("hash"), F.col(CAUSE).isNotNull().alias("rejected")
    )
    with batches_sized_for(narrow):
        buckets = (
            narrow.mapInArrow(_blocks, "bucket long, hashes binary, rows long, rejected long")
            .groupBy("bucket")
            .applyInArrow(_search, "rows long, keyed long, rejected long, suspects array<long>")
            .collect()
        )
    suspects = [each for bucket in buckets for each in bucket.suspects]
    suspected = None
    if any(len(bucket.suspects) == _SUSPECTS_PER_BUCKET for bucket in buckets):
        suspected = F.lit(True)
    elif suspects:
        suspected = hashed.isin(suspects)
    count, keyed, rejected = (
        sum(bucket[name] for bucket in buckets) for name in ("rows", "keyed", "rejected")
    )
    return Census(count, keyed, rejected, suspected)


def _blocks(batches: Iterable[pa.RecordBatch]) -> Iterator[pa.RecordBatch]:
    """A block per range of hashes. The first carries the counts."""
    starts = np.arange(1, _BUCKETS, dtype=np.uint64) * np.uint64((1 << 64) // _BUCKETS)
    unread = iter(batches)
    while some := list(islice(unread, _BATCHES_PER_BLOCK)):
        table = pa.Table.from_batches(some)
        hashes = np.sort(table["hash"].drop_null().to_numpy().view(np.uint64))
        first = np.arange(_BUCKETS) == 0
        yield pa.record_batch(
            {
                "bucket": np.arange(_BUCKETS),
                "hashes": [block.tobytes() for block in np.split(hashes, np.searchsorted(hashes, starts))],
                "rows": first * len(table),
                "rejected": first * table["rejected"].to_numpy().sum(),
            }
        )


def _search(bucket: pa.Table) -> pa.Table:
    hashes = np.sort(np.frombuffer(b"".join(bucket["hashes"].to_pylist()), np.int64))
    suspects = np.unique(hashes[1:][hashes[1:] == hashes[:-1]])[:_SUSPECTS_PER_BUCKET]
    rows, rejected = (bucket[name].to_numpy().sum() for name in ("rows", "rejected"))
    return pa.table({"rows": [rows], "keyed": [len(hashes)], "rejected": [rejected], "suspects": [suspects]})

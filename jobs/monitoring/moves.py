"""Count the accounts that went from each grade to each other between two dates.

A join in Spark would shuffle every account as a row of its own. Here accounts travel in Arrow blocks, one
for each bucket of keys, and Arrow joins each bucket on the keys themselves.
"""

from collections.abc import Iterator, Sequence
from functools import partial
from itertools import pairwise
from pathlib import Path

import duckdb
import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
from pyspark.sql import SparkSession

_ROWS_PER_BUCKET = 200_000
_ROWS_PER_READ = 1_000_000
_KEY, _SIDES = "account_id", ["from_grade", "to_grade"]
_BLOCK = pa.schema({_KEY: pa.string(), "grade": pa.string()})


def count_moves(
    spark: SparkSession, before: Sequence[Path], after: Sequence[Path], rows: int
) -> pd.DataFrame:
    """`rows` is the size of the larger date. An opened or closed account has no grade on one side."""
    files = [(side, path) for side, paths in zip(_SIDES, (before, after), strict=True) for path in paths]
    counted: pd.DataFrame = (
        spark.range(len(files), numPartitions=len(files))
        .mapInArrow(
            partial(_blocks, files, 1 + rows // _ROWS_PER_BUCKET), "bucket long, side string, block binary"
        )
        .groupBy("bucket")
        .applyInArrow(_join, "from_grade string, to_grade string, accounts long")
        .toPandas()
    )
    return counted.groupby(_SIDES, as_index=False, dropna=False).sum()


def _blocks(
    files: Sequence[tuple[str, Path]], buckets: int, numbers: Iterator[pa.RecordBatch]
) -> Iterator[pa.RecordBatch]:
    for side, path in [files[number] for batch in numbers for number in batch["id"].to_pylist()]:
        with pq.ParquetFile(path) as file:
            for batch in file.iter_batches(_ROWS_PER_READ, columns=_BLOCK.names, use_threads=False):
                blocks = _split(batch.cast(_BLOCK), buckets)
                yield pa.record_batch({"bucket": range(buckets), "side": [side] * buckets, "block": blocks})


def _split(batch: pa.RecordBatch, buckets: int) -> list[bytes]:
    # Arrow has no function that hashes text.
    with duckdb.connect(config={"threads": 1}) as connection:
        chosen = (
            connection.from_arrow(batch)
            .select(f"(hash({_KEY}) % {buckets})::usmallint as b")
            .fetchnumpy()["b"]
        )
    ordered, stops = (
        batch.take(np.argsort(chosen, kind="stable")),
        np.cumsum(np.bincount(chosen, minlength=buckets)),
    )
    return [ordered[start:stop].serialize().to_pybytes() for start, stop in pairwise([0, *stops])]


def _join(bucket: pa.Table) -> pa.Table:
    before, after = (_accounts(bucket, side) for side in _SIDES)
    joined = before.join(after, _KEY, join_type="full outer", use_threads=False)
    counts = joined.group_by(_SIDES, use_threads=False).aggregate([([], "count_all")])
    return counts.rename_columns({"count_all": "accounts"})


def _accounts(bucket: pa.Table, side: str) -> pa.Table:
    blocks = zip(bucket["side"].to_pylist(), bucket["block"], strict=True)
    batches = [pa.ipc.read_record_batch(block.as_buffer(), _BLOCK) for own, block in blocks if own == side]
    return pa.Table.from_batches(batches, _BLOCK).rename_columns([_KEY, side])

"""Spark's rows to and from an object store, through Arrow in the tasks. So Spark needs no connector and no key."""

import pickle
from collections.abc import Iterable, Iterator, Sequence

import pyarrow as pa
from pyspark.sql import DataFrame, SparkSession
from pyspark.sql.pandas.types import from_arrow_schema, to_arrow_schema

from scorehouse.jobs.engines.parts import in_batches, read_batches, write_batches
from scorehouse.jobs.storage.files import parquet_schema
from scorehouse.jobs.storage.location import Location


def read_frame(spark: SparkSession, files: Sequence[Location], tasks: int, sql: str = "*") -> DataFrame:
    """Spark cannot tell a Python task which columns it needs, so those that `sql` cannot mean are left out."""
    stored, text = parquet_schema(files[0]), sql.lower().replace("``", "`").replace("count(*)", "")
    fields = [each for each in stored if "*" in text or each.name.lower() in text] or [stored[0]]
    names = [each.name for each in fields]
    plain = pa.schema(zip(_plain_names(names), (_signed(each.type) for each in fields), strict=True))
    schema = from_arrow_schema(plain, prefer_timestamp_ntz=True)
    wanted = to_arrow_schema(schema)

    def read(places: Iterable[pa.RecordBatch]) -> Iterator[pa.RecordBatch]:
        for place in (place for batch in places for place in batch[0].to_pylist()):
            for batch in read_batches(files[place], names):
                yield from batch.rename_columns(wanted.names).cast(wanted).to_batches()

    return spark.range(len(files), numPartitions=min(len(files), tasks)).mapInArrow(read, schema).toDF(*names)


def write_frame(rows: DataFrame, folder: Location) -> list[Location]:
    """A file for each partition that has rows, in their order; or one with none, for the schema."""
    names = rows.columns

    def write(batches: Iterable[pa.RecordBatch]) -> Iterator[pa.RecordBatch]:
        if file := write_batches(
            folder, in_batches(pa.table(each).rename_columns(names) for each in batches)
        ):
            yield pa.record_batch({"file": [pickle.dumps(file)]})

    written = rows.toDF(*_plain_names(names)).mapInArrow(write, "file binary").collect()
    files = [pickle.loads(row.file) for row in written]
    return list(filter(None, files or [write_batches(folder, [to_arrow_schema(rows.schema).empty_table()])]))


def _plain_names(names: Sequence[str]) -> list[str]:
    """`mapInArrow` takes a dot in a name for a field."""
    return [f"c{place}" for place in range(len(names))]


def _signed(kind: pa.DataType) -> pa.DataType:
    if kind == pa.uint64():
        return pa.decimal128(20, 0)
    return pa.int64() if pa.types.is_unsigned_integer(kind) else kind

"""Open Parquet files."""

from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq
from pyspark.sql import SparkSession
from pyspark.sql import functions as F

from jobs.errors import DataRefused
from jobs.sources.raw import BLOCK, MALFORMED, SEQUENCE, RawTable
from jobs.spark.names import SOURCE_FILE, column, quoted, spark_path


def open_parquet(spark: SparkSession, root: Path, files: Sequence[Path]) -> list[RawTable]:
    """A table per schema: read together, a column that some files lack would silently be null in those."""
    by_schema: dict[pa.Schema, list[Path]] = defaultdict(list)
    for path in files:
        try:
            by_schema[pq.read_schema(path).remove_metadata()].append(path)
        except (pa.ArrowException, OSError) as error:
            raise DataRefused(f"{path} is not a whole Parquet file: {error}") from error
    return [_open_alike(spark, root, schema, paths) for schema, paths in by_schema.items()]


def _open_alike(spark: SparkSession, root: Path, schema: pa.Schema, paths: list[Path]) -> RawTable:
    reader = spark.read.option("basePath", str(root)) if root.is_dir() else spark.read
    frame = reader.parquet(*map(spark_path, paths))
    nanoseconds = {field.name for field in schema if pa.types.is_timestamp(field.type)} & {
        name for name, kind in frame.dtypes if kind == "bigint"
    }
    values = [
        F.expr(f"timestamp_micros({quoted(name)} div 1000)") if name in nanoseconds else column(name)
        for name in frame.columns
    ]
    selected = frame.select(
        *(value.alias(f"c{position}") for position, value in enumerate(values)),
        F.url_decode(
            F.regexp_replace(F.substring(F.col("_metadata.file_path"), 6, 1 << 30), r"\+", "%2B")
        ).alias(SOURCE_FILE),
        F.lit(None).cast("string").alias(MALFORMED),
        F.lit(0).cast("long").alias(BLOCK),
        F.col("_metadata.row_index").alias(SEQUENCE),
    )
    return RawTable(str(paths[0]), selected, frame.columns)

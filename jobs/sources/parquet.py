"""Open Parquet files."""

from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path

import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
from pyspark.sql import SparkSession
from pyspark.sql import functions as F

from jobs.config.data import CsvSettings
from jobs.errors import DataRefused
from jobs.sources.raw import BLOCK, HEAD_VALUES, MALFORMED, SEQUENCE, RawTable, require_few_columns
from jobs.spark.names import SOURCE_FILE, column, quoted, spark_path

_PANDAS_INDEX = "__index_level_0__"


def open_parquet(
    spark: SparkSession, root: Path, files: Sequence[Path], settings: CsvSettings
) -> list[RawTable]:
    """A table per schema: read together, a column that some files lack would silently be null in those."""
    by_schema: dict[pa.Schema, list[Path]] = defaultdict(list)
    for path in files:
        try:
            by_schema[pq.read_schema(path).remove_metadata()].append(path)
        except (pa.ArrowException, OSError) as error:
            raise DataRefused(f"{path} is not a whole Parquet file: {error}") from error
    return [_open_alike(spark, root, schema, paths, settings) for schema, paths in by_schema.items()]


def _open_alike(
    spark: SparkSession, root: Path, schema: pa.Schema, paths: list[Path], settings: CsvSettings
) -> RawTable:
    require_few_columns(paths[0], len(schema))
    keys = [name.lower() for name in schema.names]
    if twice := [name for name in schema.names if keys.count(name.lower()) > 1]:
        raise DataRefused(
            f"{paths[0]} has more than one column called {twice[0]!r}, letter case aside. Rename one."
        )
    reader = spark.read.option("basePath", str(root)) if root.is_dir() else spark.read
    frame = reader.parquet(*map(spark_path, paths))
    # pandas saves an unnamed index last, under this name.
    names = sorted(frame.columns, key=lambda name: name != _PANDAS_INDEX)
    nanoseconds = {field.name for field in schema if pa.types.is_timestamp(field.type)} & {
        name for name, kind in frame.dtypes if kind == "bigint"
    }
    values = [
        F.expr(f"timestamp_micros({quoted(name)} div 1000)") if name in nanoseconds else column(name)
        for name in names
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
    texts = [name for name, kind in frame.dtypes if kind == "string" and name in schema.names]
    batches = pq.ParquetFile(paths[0]).iter_batches(HEAD_VALUES // len(names), columns=texts)
    try:
        first = next(batches).to_pydict() if texts and pq.read_metadata(paths[0]).num_rows else {}
    except UnicodeError as error:
        raise DataRefused(
            f"{paths[0]} holds text that is not UTF-8, as Parquet requires: {error}."
        ) from error
    head = pd.DataFrame(first, dtype=object)
    return RawTable(
        str(paths[0]),
        selected,
        ["" if name == _PANDAS_INDEX else name for name in names],
        settings.model_copy(update={"delimiter": None}),
        head.rename(columns={name: f"c{position}" for position, name in enumerate(names)}),
    )

"""Read a file or folder against a schema. Every row comes out either accepted or rejected."""

import tempfile
from collections.abc import Collection
from dataclasses import dataclass
from functools import reduce
from pathlib import Path
from typing import Literal

from pyspark.sql import DataFrame, SparkSession, Window
from pyspark.sql import functions as F

from jobs.config.data import CsvSettings
from jobs.errors import DataRefused
from jobs.sources.census import take_census
from jobs.sources.delimited import open_delimited
from jobs.ingest.formats.files import InputFiles
from jobs.sources.parquet import open_parquet
from jobs.ingest.formats.raw import BLOCK, SEQUENCE, RawTable
from jobs.config.schema import Schema
from jobs.sources.typed import typed_rows
from jobs.ingest.names import CAUSE, KEY, RAW, SOURCE_FILE, column, spark_path
from jobs.warehouse.tables import ROW_NUMBER

# Only a named key identifies a person across files.
KeyKind = Literal["named", "unnamed", "position"]


@dataclass(frozen=True)
class Rows:
    """`all` has KEY, CAUSE and the schema's columns. `rejects` has KEY, SOURCE_FILE, CAUSE and RAW."""

    files: InputFiles
    all: DataFrame
    rejects: DataFrame
    key_kind: KeyKind
    count: int
    rejected_by_cause: dict[str, int]
    headers: list[list[str]]
    # None where there is no text file.
    ends_in_line_break: bool | None

    @property
    def rejected(self) -> int:
        return sum(self.rejected_by_cause.values())

    @property
    def accepted(self) -> DataFrame:
        return (self.all.where(F.col(CAUSE).isNull()) if self.rejected else self.all).drop(CAUSE)


def open_tables(
    spark: SparkSession, files: InputFiles, csv: CsvSettings, wanted: Collection[str], scratch: Path
) -> list[RawTable]:
    parquet = [path for path in files.stamps if path.suffix.lower() in (".parquet", ".pq")]
    delimited = [path for path in files.stamps if path not in parquet]
    return [
        *open_parquet(spark, files.path, parquet, csv),
        *open_delimited(spark, delimited, csv, wanted, scratch),
    ]


def read_rows(
    spark: SparkSession,
    path: Path,
    csv: CsvSettings,
    schema: Schema,
    scratch: Path,
    *,
    date: str | None = None,
) -> Rows:
    """Rows are unique on their key, and on the `date` column too if one is named."""
    files = InputFiles.at(path)
    scratch = Path(tempfile.mkdtemp(prefix="read-", dir=scratch))
    tables = open_tables(spark, files, csv, [*schema.read, *filter(None, [schema.key])], scratch)
    typed = reduce(DataFrame.unionByName, (typed_rows(table, schema) for table in tables))
    rows = typed.withColumn(RAW, F.when(F.col(CAUSE).isNotNull(), F.col(RAW)))
    if any(table.is_delimited for table in tables):
        rows = _stored(rows, scratch / "typed")
    rejects = rows

    identity = [KEY, *([date] if date and schema.key else [])]
    census = take_census(rows, identity)
    if not census.rows:
        raise DataRefused(f"{files.path} is empty: it has no rows below its header.")
    repeated = None
    if census.suspected is not None:
        suspects = rows.where(F.col(KEY).isNotNull() & census.suspected)
        repeated = _stored(_repeated(suspects, identity), scratch / "repeated")

    key_kind: KeyKind = "named"
    if schema.key:
        if repeated is not None:
            rows, rejects = (_reject_repeated(frame, repeated, identity) for frame in (rows, typed))
    elif census.keyed == census.rows and (repeated is None or repeated.isEmpty()):
        key_kind = "unnamed"
    else:
        key_kind = "position"
        rows = rejects = _keyed_by_position(rows)

    by_cause: dict[str, int] = {}
    if census.rejected or repeated is not None:
        by_cause = dict(rows.where(F.col(CAUSE).isNotNull()).groupBy(CAUSE).count().collect())
    if not by_cause:
        # No later scan need work out again that no row has a cause.
        rows = rows.withColumn(CAUSE, F.lit(None).cast("string"))
    endings = [table.ends_in_line_break for table in tables if table.is_delimited]
    return Rows(
        files,
        rows.select(KEY, CAUSE, *map(column, schema.types)),
        _with_row_numbers(rejects)
        if by_cause
        else rejects.where(F.lit(False)).select(KEY, SOURCE_FILE, CAUSE, RAW),
        key_kind,
        census.rows,
        dict(sorted(by_cause.items(), key=lambda item: (-item[1], item[0]))),
        [table.names for table in tables],
        all(endings) if endings else None,
    )


def _with_row_numbers(rows: DataFrame) -> DataFrame:
    """The rejected rows, each with its place among its file's rows at the start of RAW."""
    blocks = rows.groupBy(SOURCE_FILE, BLOCK).agg(
        F.min(SEQUENCE).alias("__first"), F.count("*").alias("__rows")
    )
    earlier = Window.partitionBy(SOURCE_FILE).orderBy(BLOCK)
    offset = F.sum("__rows").over(earlier) - F.col("__rows") + 1 - F.col("__first")
    offsets = F.broadcast(blocks.select(SOURCE_FILE, BLOCK, offset.alias("__offset")))
    values = F.coalesce(F.concat(F.lit(","), F.substr(RAW, F.lit(2))), F.lit("}"))
    raw = F.concat(F.lit(f'{{"{ROW_NUMBER}":'), F.col(SEQUENCE) + F.col("__offset"), values)
    rejected = rows.where(F.col(CAUSE).isNotNull()).join(offsets, [SOURCE_FILE, BLOCK], "inner")
    return rejected.select(KEY, SOURCE_FILE, CAUSE, raw.alias(RAW))


def _stored(frame: DataFrame, path: Path) -> DataFrame:
    """The same rows from Parquet, so that the work of making them is done once."""
    frame.write.parquet(f"file:{path}")
    return frame.sparkSession.read.schema(frame.schema).parquet(spark_path(path))


def _repeated(rows: DataFrame, identity: list[str]) -> DataFrame:
    keys = rows.select(*(column(name).alias(f"__repeated{place}") for place, name in enumerate(identity)))
    return keys.groupBy(keys.columns).count().where("count > 1").drop("count")


def _reject_repeated(rows: DataFrame, repeated: DataFrame, identity: list[str]) -> DataFrame:
    same = [
        column(name).eqNullSafe(F.col(other)) for name, other in zip(identity, repeated.columns, strict=True)
    ]
    is_repeated = F.col(repeated.columns[0]).isNotNull()
    cause = F.when(is_repeated, F.concat_ws("; ", F.lit("repeated key"), CAUSE)).otherwise(F.col(CAUSE))
    return rows.join(repeated, same, "left").withColumn(CAUSE, cause).drop(*repeated.columns)


def _keyed_by_position(rows: DataFrame) -> DataFrame:
    blocks = sorted(rows.groupBy(SOURCE_FILE, BLOCK).agg(F.min(SEQUENCE), F.count("*")).collect())
    offsets, before = [], 0
    for source, block, first, count in blocks:
        offsets += [F.lit(f"{block}:{source}"), F.lit(before + 1 - first).cast("long")]
        before += count
    offset = F.create_map(*offsets)[F.concat_ws(":", BLOCK, SOURCE_FILE)]
    return rows.withColumn(KEY, (F.col(SEQUENCE) + offset).cast("string"))

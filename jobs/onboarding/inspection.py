"""Gather, on Spark, what a new history file holds."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import reduce
from pathlib import Path

import pandas as pd
from pyspark.sql import DataFrame, SparkSession
from pyspark.sql import functions as F

from jobs.config.data import MISSING_VALUES, ColumnType, CsvSettings
from jobs.errors import DataRefused, UsageError
from jobs.onboarding.survey import ColumnSurvey, present_values, survey_column
from jobs.ingest.formats.files import InputFiles
from jobs.ingest.notation import find_decimal
from jobs.ingest.formats.raw import MALFORMED, RawTable
from jobs.ingest.reader import open_tables
from jobs.config.schema import Schema, name_key
from jobs.sources.typed import typed_rows
from jobs.ingest.names import column
from jobs.ingest.labels import target_values

_SURVEY_VALUES, _FEWEST_SURVEY_ROWS = 2_000_000, 5_000


@dataclass(frozen=True)
class Inspection:
    """`spelled` maps the names asked for to the file's spelling. `numbers` is a sample of the numeric columns.

    `unreadable` has, for each of those, the values in the sample that the reader rejects.
    """

    rows: int
    spelled: dict[str, str]
    columns: dict[str, ColumnSurvey]
    numbers: pd.DataFrame
    unreadable: dict[str, pd.Series]
    target_counts: dict[str, int]
    csv: CsvSettings
    found: dict[str, str]


def inspect_history(
    spark: SparkSession,
    files: InputFiles,
    csv: CsvSettings,
    target: str,
    outcomes: list[str],
    others: Sequence[str],
    scratch: Path,
) -> Inspection:
    asked = [target, *others]
    tables = open_tables(spark, files, csv, asked, scratch)
    if re.fullmatch(r"column\d+", target) and name_key(target) not in map(name_key, tables[0].names):
        names = [f"column{place}" for place in range(1, len(tables[0].names) + 1)]
        csv = csv.model_copy(update={"names": names})
        tables = open_tables(spark, files, csv, asked, scratch)
    first = tables[0]
    try:
        spelled = {name: first.names[place] for name, place in first.positions(asked).items()}
    except DataRefused as error:
        by_position = f"name columns by position, as in --target column{len(first.names)}"
        raise UsageError(str(error).replace("list its columns under `csv.names`", by_position)) from error

    sizes = [table.frame.count() for table in tables]
    some = replace(first, frame=_spread_sample(first, sizes[0]))
    named = first.names[first.has_unnamed_first_column :]
    places = first.positions([name for name in named if name_key(name)])
    written: pd.DataFrame = some.frame.selectExpr(
        *(f"string(c{place})" for place in places.values())
    ).toPandas()
    if written.empty:
        rows = f"none of its rows has the header's {len(first.names)} fields" if sizes[0] else "it is empty"
        raise DataRefused(f"{first.label} has no data: {rows}.")
    written.columns = list(places)
    columns = {name: survey_column(written[name], sum(sizes)) for name in places}

    numeric = [name for name, survey in columns.items() if survey.type == "numeric"]
    numbers = _typed([some], dict.fromkeys(numeric, "numeric")).toPandas() if numeric else pd.DataFrame()
    unreadable = {name: present_values(written[name][numbers[name].isna()]) for name in numeric}
    counts = target_values(
        _typed(tables, {spelled[target]: "category"}, outcomes), spelled[target], blank_counts="" in outcomes
    )
    found = {}
    if first.csv.delimiter:
        decimal = find_decimal(first.label, first.head, [f"c{places[name]}" for name in numeric], first.csv)
        found = {"delimiter": first.csv.delimiter, "decimal": decimal or "."}
    return Inspection(sum(sizes), spelled, columns, numbers, unreadable, counts, csv, found)


def _spread_sample(table: RawTable, rows: int) -> DataFrame:
    """Rows from all through the file, since files are often sorted by date or outcome."""
    step = max(1, round(rows / max(_SURVEY_VALUES // len(table.names), _FEWEST_SURVEY_ROWS)))
    fields = [f"string(c{place})" for place in range(len(table.names))]
    return table.frame.where(F.col(MALFORMED).isNull()).where(f"xxhash64({', '.join(fields)}) % {step} = 0")


def _typed(
    tables: Sequence[RawTable], types: Mapping[str, ColumnType], meaningful: Sequence[str] = ()
) -> DataFrame:
    schema = Schema(
        key=None,
        types=dict(types),
        derived={},
        missing_values=list(MISSING_VALUES),
        meaningful={name: list(meaningful) for name in types},
    )
    return reduce(
        DataFrame.union, (typed_rows(table, schema).select(*map(column, types)) for table in tables)
    )

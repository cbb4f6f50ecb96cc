"""Write a config and a suite for a history file."""

import json
import logging
import os
import tempfile
from collections.abc import Sequence
from pathlib import Path

import pandas as pd
from pyspark.sql import DataFrame, SparkSession
from pyspark.sql import functions as F

from credit_models.features import category_key
from expectations.draft import draft_suite
from jobs.config.data import FEATURE_TYPES, MISSING_VALUES, CsvSettings
from jobs.errors import DataRefused, UsageError
from jobs.onboarding import roles
from jobs.onboarding.proposal import Proposal, ProposedColumn
from jobs.onboarding.survey import ColumnSurvey, survey_column, suspected_special_codes
from jobs.sources.files import InputFiles
from jobs.sources.raw import MALFORMED, RawTable
from jobs.sources.reader import open_tables
from jobs.sources.schema import Schema, name_key
from jobs.sources.typed import typed_rows
from jobs.spark.names import column
from jobs.training.outcomes import target_values

log = logging.getLogger(__name__)
_SURVEY_VALUES = 2_000_000


def init_portfolio(
    spark: SparkSession,
    history: Path,
    config_path: Path,
    *,
    target: str,
    bad: Sequence[str],
    key: str | None = None,
    exclude: Sequence[str] = (),
    csv: CsvSettings | None = None,
) -> Proposal:
    suite_path = config_path.with_name("suite.json")
    for path in (config_path, suite_path):
        if path.exists():
            raise UsageError(f"{path} already exists. Move it away, or run `init` in another folder.")
    files, csv = InputFiles.at(history), csv or CsvSettings()
    config_path.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(prefix=".scorehouse-", dir=config_path.absolute().parent) as scratch:
        log.info("Surveying %s", history.name)
        tables = open_tables(spark, files, csv, [target, *filter(None, [key]), *exclude], Path(scratch))
        try:
            spelled = {
                name: tables[0].names[place]
                for name, place in tables[0].positions([target, *exclude]).items()
            }
            key = key and tables[0].names[tables[0].positions([key])[key]]
        except DataRefused as error:
            raise UsageError(str(error)) from error
        target = spelled[target]
        rows, sample = _sample(tables[0])
        surveys = {
            name: survey_column(sample[f"c{place}"]) for name, place in _named_columns(tables[0]).items()
        }
        key = key or next(
            (name for name, each in surveys.items() if each.all_distinct and roles.looks_like_key(name)), None
        )
        asked = [spelled[name] for name in exclude]
        columns = [_propose(name, each, target, key, asked) for name, each in surveys.items()]
        counts = target_values(_typed(tables, {target: "category"}), target)
        features = [each for each in columns if each.role == "feature"]
        ranges = _ranges_and_codes(tables[0], rows, [each for each in features if each.type == "numeric"])

    proposal = Proposal(
        history=str(history) if history.is_absolute() else os.path.relpath(history, config_path.parent),
        rows=rows,
        columns=columns,
        key=key,
        target=target,
        outcomes=_outcomes(target, counts, bad),
        target_counts=counts,
        csv=csv.model_dump(exclude_none=True),
    )
    categories = {each.name: surveys[each.name].categories for each in features if each.type == "category"}
    suite_path.write_text(
        json.dumps(draft_suite(ranges, categories), indent=2, ensure_ascii=False) + "\n", "utf-8"
    )
    config_path.write_text(proposal.to_yaml(), "utf-8")
    return proposal


def _named_columns(table: RawTable) -> dict[str, int]:
    names = table.names[1:] if table.has_unnamed_first_column else table.names
    return table.positions([name for name in names if name_key(name)])


def _some(table: RawTable, rows: int) -> DataFrame:
    """Rows from all through the file, since files are often sorted by date or outcome."""
    step = -(-rows * len(table.names) // _SURVEY_VALUES)
    fields = [f"c{place}" for place in range(len(table.names))]
    return table.frame.where(F.col(MALFORMED).isNull() & (F.xxhash64(*fields) % step == 0))


def _sample(table: RawTable) -> tuple[int, pd.DataFrame]:
    rows = table.frame.count()
    fields = (F.col(f"c{place}").cast("string") for place in range(len(table.names)))
    sample = _some(table, rows).select(*fields).toPandas() if rows else pd.DataFrame()
    if sample.empty:
        raise DataRefused(f"{table.label} is empty: it has no whole rows below its header.")
    return rows, sample


def _typed(tables: Sequence[RawTable], types: dict) -> DataFrame:
    schema = Schema(key=None, types=types, derived={}, missing_values=list(MISSING_VALUES))
    first, *others = (typed_rows(table, schema).select(*map(column, types)) for table in tables)
    for other in others:
        first = first.union(other)
    return first


def _propose(
    name: str, survey: ColumnSurvey, target: str, key: str | None, exclude: list[str]
) -> ProposedColumn:
    reasons = [
        (name == target, "target", ""),
        (name == key, "key", ""),
        (name in exclude, "excluded", "as you asked"),
        (survey.missing_share == 1, "excluded", "it is empty"),
        (roles.looks_protected(name), "protected", "its name suggests a protected attribute"),
        (roles.looks_like_outcome(name), "excluded", "its name suggests that it records the outcome"),
        (roles.looks_like_key(name), "excluded", "its name suggests a key"),
        (
            survey.type not in FEATURE_TYPES,
            "excluded",
            "a date" if survey.type == "date" else "free text or a key",
        ),
    ]
    role, why = next(((role, why) for applies, role, why in reasons if applies), ("feature", ""))
    return ProposedColumn(name, survey.type, survey.missing_share, role, why)


def _ranges_and_codes(
    table: RawTable, rows: int, numeric: list[ProposedColumn]
) -> dict[str, tuple[float, float]]:
    """Each column's range. Sets its suspected special codes too."""
    if not numeric:
        return {}
    some = RawTable(table.label, _some(table, rows), table.names, table.csv, table.head)
    numbers: pd.DataFrame = _typed([some], {each.name: "numeric" for each in numeric}).toPandas()
    ranges = {}
    for each in numeric:
        values = numbers[each.name][numbers[each.name].abs() < float("inf")]
        each.special_codes = suspected_special_codes(values.to_numpy())
        if len(values):
            ranges[each.name] = (float(values.min()), float(values.max()))
    return ranges


def _outcomes(target: str, counts: dict[str, int], bad: Sequence[str]) -> dict[str, list[str]]:
    """With several other values, none is assumed to be good: training stops until the config says."""
    found = ", ".join(f"{value!r} ({count:,} rows)" for value, count in counts.items()) or "no values"
    spelled = {category_key(value): value for value in counts}
    if len(counts) < 2:
        raise DataRefused(f"The target {target!r} has only one class or none: it holds {found}.")
    if absent := [value for value in bad if category_key(value) not in spelled]:
        raise UsageError(f"The target {target!r} never has the value {absent[0]!r}. It holds {found}.")
    bads = list(dict.fromkeys(spelled[category_key(value)] for value in bad))
    others = [value for value in counts if value not in bads]
    if not others:
        raise UsageError(f"With every value of {target!r} given as --bad, there is only one class.")
    return {"bad": bads, "good": others if len(others) == 1 else []}

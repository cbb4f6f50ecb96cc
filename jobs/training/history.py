"""The history as labelled, weighted rows, split into training and holdout."""

import logging
from collections.abc import Iterable
from dataclasses import dataclass
from datetime import date

import numpy as np
import pandas as pd
from pyspark.sql import Column, DataFrame, SparkSession
from pyspark.sql import functions as F

from credit_models.features import Feature
from expectations.verdict import Verdict
from jobs.config.portfolio import Config
from jobs.errors import DataRefused, UsageError
from jobs.gate.admission import Arrival, admit
from jobs.ingest.formats.files import InputFiles
from jobs.ingest.reader import KeyKind, Rows
from jobs.config.schema import schema_for
from jobs.ingest.names import DATE, HOLDOUT, KEY, LABEL, WEIGHT, column
from jobs.training.ages import age_features
from jobs.training.holdout import LEFT_OUT, split_history
from jobs.training.holdout import draw as draw
from jobs.training.maturity import bad_rate_by_date, require_mature, require_mature_by_other_dates
from jobs.ingest.labels import with_label
from jobs.training.selection import within_filter
from jobs.training.weights import with_sound_weights
from jobs.warehouse.interface import Run

log = logging.getLogger(__name__)
PARTS = ("train", "holdout")
_TOO_YOUNG = "too young to judge"


@dataclass(frozen=True)
class History:
    """`rows` has KEY, DATE, FIRST_DATE, LABEL, WEIGHT, HOLDOUT and the columns read.

    `sizes` is rows by part and label. No account has rows in both parts.
    """

    files: InputFiles
    rows: DataFrame
    features: tuple[Feature, ...]
    states: tuple[str, ...]
    sizes: np.ndarray
    left_out: dict[str, int]
    key_kind: KeyKind
    holdout_rule: str
    training_dates: tuple[date, date] | None
    fingerprint: str
    verdict: Verdict
    weight_is_count: bool = False
    accounts_repeat: bool = False


def row_hash(features: Iterable[str]) -> Column:
    """A history's fingerprint is the exclusive or of these."""
    # xxhash64 skips nulls, so the null flags keep (1, null) apart from (null, 1).
    content = [part for name in features for part in (column(name), column(name).isNull())]
    return F.xxhash64(KEY, DATE, LABEL, WEIGHT, *content)


def admit_history(spark: SparkSession, config: Config, run: Run) -> tuple[Rows, Verdict]:
    source, features = config.history, config.feature_names
    for name in features:
        if barred := config.barred & set(schema_for(config, [name], {}).types):
            raise UsageError(
                f"The feature {name!r} is derived from {min(barred)!r}, which is the target or protected."
            )
    roles = filter(None, [config.target.column, source.date, source.weight])
    expressions = {
        "history.filter": source.filter,
        "holdout.expression": config.holdout.expression,
        "target.loss_rate": config.target.loss_rate,
    }
    schema = schema_for(config, [*features, *config.protected, *roles], expressions)
    for setting, role, wanted in (("date", source.date, "date"), ("weight", source.weight, "numeric")):
        if role and schema.types.get(role, wanted) != wanted:
            raise UsageError(f"history.{setting}: give {role!r} the type `{wanted}` under `columns`.")
    return admit(spark, config, run, Arrival(source.path, source.csv, schema, features, source.date))


def load_history(spark: SparkSession, config: Config, run: Run) -> History:
    source, verdict = admit_history(spark, config, run)
    log.info("Labelling the history")
    rows = source.accepted.withColumns(
        {
            DATE: column(config.history.date) if config.history.date else F.lit(None).cast("date"),
            WEIGHT: column(config.history.weight) if config.history.weight else F.lit(1.0),
        }
    )
    left_out = {"rejected": source.rejected}
    latest = rows.agg(F.max(DATE)).collect()[0][0] if config.history.date else None
    rows = with_label(within_filter(rows, config), config.target)
    labelled = rows.withColumn(LEFT_OUT, _reason_to_leave_out(config, latest))
    split = split_history(labelled, config, run.scratch)
    rows = split.rows

    summary = _summarise(rows, config.feature_names)
    used = summary[summary[LEFT_OUT].isna()]
    left_out["outside the filter"] = source.count - source.rejected - int(summary["rows"].sum())
    left_out |= {reason: int(count) for reason, count in summary.groupby(LEFT_OUT)["rows"].sum().items()}
    left_out = {reason: count for reason, count in left_out.items() if count}
    rows = with_sound_weights(rows, used, config)
    _require_mature(spark, config, run, labelled, latest)
    sizes = np.zeros((len(PARTS), len(config.target.states)), dtype=np.int64)
    np.add.at(sizes, (used[HOLDOUT].to_numpy(int), used[LABEL].to_numpy(int)), used["rows"].to_numpy(int))
    _require_every_state(sizes, config, left_out)
    training = used[~used[HOLDOUT]]
    if len(used) < len(summary):
        rows = rows.where(F.col(LEFT_OUT).isNull())
    return History(
        files=source.files,
        rows=rows.drop(LEFT_OUT),
        features=tuple(_feature(config, name) for name in config.feature_names),
        states=config.target.states,
        sizes=sizes,
        left_out=left_out,
        key_kind=source.key_kind,
        holdout_rule=split.rule,
        training_dates=(training["first"].min(), training["last"].max()) if config.history.date else None,
        fingerprint=f"{int(np.bitwise_xor.reduce(used['hash'].to_numpy(np.int64))) % (1 << 64):016x}",
        verdict=verdict,
        weight_is_count=config.history.weight_is_count,
        accounts_repeat=split.repeats,
    )


def _feature(config: Config, name: str) -> Feature:
    declared = config.columns[name]
    return Feature(
        name,
        categorical=declared.type != "numeric",
        special_codes=tuple(sorted(set(declared.special_codes))),
        missing=declared.missing,
        is_age=name in age_features(config),
    )


def _reason_to_leave_out(config: Config, latest: date | None) -> Column:
    reason = F.when(F.col(LABEL).isNull(), "no outcome yet").when(F.col(WEIGHT) == 0, "zero weight")
    if config.history.date:
        reason = reason.when(F.col(DATE).isNull(), "no date")
    if config.history.outcome_window:
        judged = F.col(DATE) + F.expr(f"interval {config.history.outcome_window}")
        reason = reason.when(judged > F.lit(config.history.observed_until or latest), _TOO_YOUNG)
    return reason


def _require_mature(
    spark: SparkSession, config: Config, run: Run, rows: DataFrame, latest: date | None
) -> None:
    source = config.history
    if not source.date:
        require_mature_by_other_dates(spark, config, run)
    elif latest and not source.outcomes_complete:
        decided = rows.where(F.coalesce(LEFT_OUT, F.lit(_TOO_YOUNG)) == _TOO_YOUNG)
        require_mature(config, source.date, bad_rate_by_date(decided, source.weight_is_count), latest)


def _summarise(rows: DataFrame, features: list[str]) -> pd.DataFrame:
    return (
        rows.groupBy(LEFT_OUT, HOLDOUT, LABEL)
        .agg(
            F.count("*").alias("rows"),
            F.count_if(~F.coalesce(F.col(WEIGHT).between(0, 1e15), F.lit(False))).alias("unsound_weights"),
            F.sum(WEIGHT).alias("weight"),
            F.min(DATE).alias("first"),
            F.max(DATE).alias("last"),
            F.bit_xor(row_hash(features)).alias("hash"),
        )
        .toPandas()
    )


def _require_every_state(sizes: np.ndarray, config: Config, left_out: dict[str, int]) -> None:
    target = config.target
    if sizes[0].all():
        return
    found = ", ".join(
        f"{count:,} {state}" for state, count in zip(target.states, sizes.sum(axis=0), strict=True)
    )
    absent = "".join(f"; {count:,} left out ({reason})" for reason, count in left_out.items())
    problem = (
        "has only one class"
        if np.count_nonzero(sizes.sum(axis=0)) == 1
        else "lacks a class among the training rows"
    )
    raise DataRefused(
        f"The target {target.column!r} in {config.history.path} {problem}: {found}{absent}. "
        "Check the values under `target`, the filter and the holdout."
    )

"""The history as labelled, weighted rows, split into training and holdout."""

import logging
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from datetime import date

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from credit_models.behaviour.calendar import Calendar
from credit_models.behaviour.observation import complete_snapshots
from credit_models.features import Feature
from scorehouse.expectations.verdict import Verdict
from scorehouse.jobs.config.portfolio import Config
from scorehouse.jobs.config.schema import Schema, schema_for
from scorehouse.jobs.config.snapshots import Snapshots
from scorehouse.jobs.engines.dataset import Dataset, assigned
from scorehouse.jobs.engines.engine import Engine
from scorehouse.jobs.errors import DataRefused, UsageError
from scorehouse.jobs.gate.admission import Arrival, Comparison, judge, read_for_gate
from scorehouse.jobs.ingest.computed import with_condition
from scorehouse.jobs.ingest.formats.files import InputFiles
from scorehouse.jobs.ingest.hashing import xxhash64
from scorehouse.jobs.ingest.names import DATE, HOLDOUT, KEY, LABEL, LEFT_OUT, SHORT_PAST, WEIGHT
from scorehouse.jobs.ingest.reader import KeyKind, Rows
from scorehouse.jobs.ingest.snapshots.history import BEFORE_HISTORY, read_snapshots
from scorehouse.jobs.ingest.snapshots.outcomes import CLOSED, NOT_MATURED
from scorehouse.jobs.training.ages import age_features
from scorehouse.jobs.training.holdout import split_history, split_snapshots
from scorehouse.jobs.training.loans import TOO_YOUNG, in_use, labelled_loans
from scorehouse.jobs.training.maturity import bad_rate_by_date, require_mature, require_mature_by_other_dates
from scorehouse.jobs.warehouse.interface import Run

log = logging.getLogger(__name__)
PARTS = ("train", "holdout")
# By column, the categories that an imported model has, whether or not the history holds them.
Known = Mapping[str, tuple[str, ...]]


@dataclass(frozen=True)
class History:
    """`rows` has KEY, DATE, FIRST_DATE, LABEL, WEIGHT, HOLDOUT and the columns read.

    `sizes` is rows by part and label. No account has rows in both parts. `answers` are, by column, the spellings of
    missing that are values there.
    """

    files: InputFiles
    rows: Dataset
    features: tuple[Feature, ...]
    states: tuple[str, ...]
    sizes: np.ndarray
    left_out: dict[str, int]
    key_kind: KeyKind
    holdout_rule: str
    training_dates: tuple[date, date] | None
    fingerprint: str
    verdict: Verdict
    answers: dict[str, list[str]]
    weight_is_count: bool = False
    accounts_repeat: bool = False
    snapshots: Snapshots | None = None
    # Rows in use that a reader should know of, by why.
    noted: dict[str, int] = field(default_factory=dict)
    # Under `target.ever`, all rows of the last snapshot. Like a night's, they include accounts that are bad.
    last_snapshot: Dataset | None = None


def fingerprint_of(rows: Dataset, features: Sequence[str]) -> str:
    """The exclusive or of a hash of each row."""

    def of_batch(batch: pa.Table) -> int:
        # The hash skips nulls, so the null flags keep (1, null) apart from (null, 1).
        content = [part for name in features for part in (batch[name], batch[name].is_null())]
        return int(
            np.bitwise_xor.reduce(xxhash64(*batch.select([KEY, DATE, LABEL, WEIGHT]).columns, *content))
        )

    parts = rows.map(lambda batches: list(map(of_batch, batches)))
    return f"{np.bitwise_xor.reduce(np.array([each for part in parts for each in part], np.uint64)):016x}"


def admit_history(
    engine: Engine, config: Config, run: Run, known: Known | None = None
) -> tuple[Rows, Verdict]:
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
        **config.target.conditions,
    }
    schema = schema_for(config, [*features, *config.protected, *roles], expressions)
    for setting, role, wanted in (("date", source.date, "date"), ("weight", source.weight, "numeric")):
        if role and schema.types.get(role, wanted) != wanted:
            raise UsageError(f"history.{setting}: give {role!r} the type `{wanted}` under `columns`.")
    blanks = {value.strip().lower() for value in config.missing_values}
    for name, categories in (known or {}).items():
        if answers := sorted({each.strip().lower() for each in categories} & blanks):
            schema = schema.model_copy(update={"meaningful": schema.meaningful | {name: answers}})

    def snapshots(_: Arrival, whole: Schema, find_answers: bool) -> Rows:
        target = config.target if config.target.ever else None
        return read_snapshots(
            engine,
            source.path,
            source.csv,
            whole,
            run.scratch,
            target=target,
            until=source.observed_until,
            find_answers=find_answers,
        )[0]

    reader = snapshots if config.has_snapshots else None
    arrival = Arrival(source.path, source.csv, schema, features, source.date, reader=reader)
    rows, suite = read_for_gate(engine, config, run, arrival)
    return rows, judge(config, run, arrival, rows, suite, Comparison())


def load_history(engine: Engine, config: Config, run: Run, known: Known | None = None) -> History:
    source, verdict = admit_history(engine, config, run, known)
    log.info("Labelling the history")
    settings = config.history
    loans, latest = labelled_loans(source, config, config.target, settings.date)
    if expression := config.holdout.expression:
        loans = with_condition(loans, source.schema.types, HOLDOUT, expression, "holdout.expression")
    snapshots = source.schema.snapshots
    if snapshots and config.target.ever and not expression:
        split = split_snapshots(loans, config, Calendar.of(snapshots.every))
    else:
        split = split_history(loans, config)
    stored = split.rows.stored()

    summary = _summarise(stored)
    used = summary[summary[LEFT_OUT].isna()]
    left_out = {
        "rejected": source.rejected,
        "outside the filter": source.count - source.rejected - int(summary["rows"].sum()),
        **{reason: int(count) for reason, count in summary.groupby(LEFT_OUT)["rows"].sum().items()},
    }
    left_out = {reason: count for reason, count in left_out.items() if count}
    _require_sound_weights(used, config)
    if not settings.date:
        require_mature_by_other_dates(engine, config, run)
    elif latest and not (settings.outcomes_complete or config.target.ever):
        decided = loans.where(lambda batch: pc.equal(batch[LEFT_OUT].fill_null(TOO_YOUNG), TOO_YOUNG))
        require_mature(config, settings.date, bad_rate_by_date(decided, settings.weight_is_count), latest)
    sizes = np.zeros((len(PARTS), len(config.target.states)), dtype=np.int64)
    np.add.at(sizes, (used[HOLDOUT].to_numpy(int), used[LABEL].to_numpy(int)), used["rows"].to_numpy(int))
    _require_every_state(sizes, config, left_out)
    training = used[~used[HOLDOUT]]
    rows = stored.where(in_use) if len(used) < len(summary) else stored
    return History(
        files=source.files,
        rows=rows,
        features=tuple(
            replace(_feature(config, name), categories=(known or {}).get(name, ()))
            for name in config.feature_names
        ),
        states=config.target.states,
        sizes=sizes,
        left_out=left_out,
        key_kind=source.key_kind,
        holdout_rule=split.rule,
        training_dates=(training["first"].min(), training["last"].max()) if settings.date else None,
        fingerprint=fingerprint_of(rows, config.feature_names),
        verdict=verdict,
        answers=source.schema.meaningful,
        weight_is_count=settings.weight_is_count,
        accounts_repeat=split.repeats,
        snapshots=snapshots,
        noted=_noted(rows, source.added),
        last_snapshot=_last_snapshot(stored, snapshots) if snapshots and config.target.ever else None,
    )


def _last_snapshot(rows: Dataset, snapshots: Snapshots) -> Dataset:
    calendar, by_day = Calendar.of(snapshots.every), rows.select([DATE]).totals([DATE]).to_pandas()
    last = complete_snapshots(by_day.groupby(DATE)["rows"].sum(), calendar)[-1]
    days = pa.array([day for day in by_day[DATE].dropna() if calendar.slot(day) == calendar.slot(last)])
    return rows.where(lambda batch: pc.is_in(batch[DATE], days)).stored()


def _noted(rows: Dataset, columns: Sequence[str]) -> dict[str, int]:
    names = {CLOSED: "closed within the period, and counted good", SHORT_PAST: "with a short past"}
    figures = {names[name]: (name, "sum") for name in names if name in columns}
    return rows.totals([], **figures).select(list(figures)).to_pylist()[0] if figures else {}


def _feature(config: Config, name: str) -> Feature:
    declared = config.columns[name]
    return Feature(
        name,
        categorical=declared.type != "numeric",
        special_codes=tuple(sorted(set(declared.special_codes))),
        missing=declared.missing,
        is_age=name in age_features(config),
    )


def _summarise(rows: Dataset) -> pd.DataFrame:
    def with_faults(batch: pa.Table) -> pa.Table:
        weights = batch[WEIGHT].to_numpy()
        sound = (weights >= 0) & (weights <= 1e15)
        fractions = np.where(np.where(sound, weights, 0) % 1 > 0, weights, 0)
        return assigned(batch, {"unsound": (~sound).astype(np.int64), "fraction": fractions})

    groups = [LEFT_OUT, HOLDOUT, LABEL]
    figures = {
        "unsound": ("unsound", "sum"),
        "fraction": ("fraction", "max"),
        "first": (DATE, "min"),
        "last": (DATE, "max"),
    }
    return rows.select([*groups, DATE, WEIGHT]).then(with_faults).totals(groups, **figures).to_pandas()


def _require_sound_weights(used: pd.DataFrame, config: Config) -> None:
    name = config.history.weight
    if unsound := used["unsound"].sum():
        raise DataRefused(f"The weight {name!r} is missing, negative or infinite in {unsound:,} rows.")
    if config.history.weight_is_count and (fraction := used["fraction"].max()) > 0:
        raise DataRefused(
            f"history.weight_is_count says that {name!r} counts loans, but it holds {fraction:g}. "
            "Remove that setting if these are sampling or population weights."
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
    advice = "Check the values under `target`, the filter and the holdout."
    if target.ever:
        advice = "Check `target.ever`, the filter and the holdout."
    if not sizes.any() and {BEFORE_HISTORY, NOT_MATURED} & set(left_out):
        advice = "A date needs its longest `over` behind it and `target.within` ahead. Shorten one, or add snapshots."
    raise DataRefused(
        f"The target {target.name!r} in {config.history.path} {problem}: {found}{absent}. {advice}"
    )

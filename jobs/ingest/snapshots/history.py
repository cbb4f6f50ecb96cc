"""Read a whole history of snapshots, with every row's figures and outcome."""

import logging
from dataclasses import dataclass, replace
from datetime import date
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from credit_models.behaviour.calendar import Calendar
from credit_models.behaviour.observation import whole_snapshots
from scorehouse.jobs.config.data import CsvSettings, Target
from scorehouse.jobs.config.schema import Schema
from scorehouse.jobs.config.snapshots import Snapshots
from scorehouse.jobs.engines.dataset import Total, assigned, group_totals
from scorehouse.jobs.engines.engine import Engine
from scorehouse.jobs.errors import DataRefused
from scorehouse.jobs.ingest.hashing import draw, xxhash64
from scorehouse.jobs.ingest.names import CAUSE, FIRST_DATE, KEY, LABEL, LEFT_OUT, SHORT_PAST
from scorehouse.jobs.ingest.reader import Rows, rows_from, with_found_answers
from scorehouse.jobs.ingest.snapshots.accounts import by_account, panel_of, with_conditions
from scorehouse.jobs.ingest.snapshots.outcomes import CLOSED, Labelling, target_formulas
from scorehouse.jobs.ingest.snapshots.windows import LookBack, Windows, remaining_formulas
from scorehouse.jobs.ingest.source import Source
from scorehouse.jobs.storage.location import Location

log = logging.getLogger(__name__)
BEFORE_HISTORY = "its past begins before the history"
_SPACING_ROWS = 5_000


@dataclass(frozen=True)
class Timeline:
    """`days` has the last date of each snapshot, earliest first."""

    calendar: Calendar
    days: list[date]

    @property
    def missing(self) -> list[date]:
        return self.calendar.missing(self.days, self.days[0], self.days[-1])


def read_snapshots(
    engine: Engine,
    path: Path,
    csv: CsvSettings,
    schema: Schema,
    scratch: Location,
    *,
    target: Target | None = None,
    until: date | None = None,
    find_answers: bool = False,
    share: float = 1.0,
) -> tuple[Rows, Timeline]:
    """Each batch has whole accounts, in order of date. The rows gain FIRST_DATE, SHORT_PAST and LEFT_OUT.

    With a `target` they gain LABEL and CLOSED too, from the snapshots up to `until`. A `share` of the accounts
    may do for all.
    """
    assert schema.snapshots
    dating = schema.snapshots.date
    source = Source.open(engine, path, csv, schema, scratch)
    schema = with_found_answers(source, schema) if find_answers else schema
    by_date, sample = group_totals([dating]), Total(partial(_few_accounts, dating), _fewest)
    typed = source.rows(source.typings(schema)).select([KEY, CAUSE, *schema.read])
    typed = typed.where(lambda batch: draw(batch[KEY], "survey") < share) if share < 1 else typed
    windows = Windows.of(schema)
    stored = windows.prepared(typed.measuring(by_date, sample)).stored()
    if not by_date.is_known or not (count := pc.sum(by_date.value["rows"]).as_py()):
        raise DataRefused(f"{source.files.path} is empty: it has no rows below its header.")
    timeline = _timeline(source.files.path, schema, by_date.value, sample.value.to_pandas())
    if missing := timeline.missing:
        log.warning("%s has no snapshot for %s.", path.name, timeline.calendar.listed(missing))
    schema = schema.model_copy(
        update={"snapshots": Snapshots(date=dating, every=str(timeline.calendar.every))}
    )

    rows = by_account(stored, dating).then(partial(_with_figures, dating, windows, timeline))
    formulas = remaining_formulas(schema, windows.schema.derived)
    added = [FIRST_DATE, SHORT_PAST, LEFT_OUT]
    if target:
        latest = min(timeline.days[-1], until or date.max)
        rows = with_conditions(rows, dating, [*formulas, *target_formulas(schema, target)])
        labelling = Labelling(target, schema.read_by(target.conditions), latest)
        rows, added = (
            rows.then(partial(_labelled, dating, timeline.calendar, labelling)),
            [*added, LABEL, CLOSED],
        )
    else:
        rows = with_conditions(rows, dating, formulas)
    return replace(rows_from(source, schema, rows, "named", count), added=added), timeline


def _with_figures(dating: str, windows: Windows, timeline: Timeline, batch: pa.Table) -> pa.Table:
    calendar = timeline.calendar
    panel, at, back = (
        panel_of(batch, dating, calendar),
        np.arange(len(batch)),
        LookBack.of(calendar, windows.schema),
    )
    too_early = panel.by_day(partial(back.precedes, timeline.days[0]))
    reasons = [too_early, windows.rest_on_a_reject(batch[CAUSE], panel, at)]
    first = np.select(reasons, [0, 1], -1)
    left_out = pa.array([BEFORE_HISTORY, "an earlier snapshot was rejected"]).take(
        pa.array(first, mask=first < 0)
    )
    own = {FIRST_DATE: panel.first_days, SHORT_PAST: panel.lacks_a_snapshot(back, at), LEFT_OUT: left_out}
    return assigned(batch, windows(batch, panel, at) | own)


def _labelled(dating: str, calendar: Calendar, labelling: Labelling, batch: pa.Table) -> pa.Table:
    outcomes = labelling(batch, panel_of(batch, dating, calendar), np.arange(len(batch)))
    return assigned(batch, outcomes | {LEFT_OUT: pc.coalesce(outcomes[LEFT_OUT], batch[LEFT_OUT])})


def _few_accounts(dating: str, batch: pa.Table) -> pa.Table:
    """The dates of those with the lowest hashes, which are the same accounts however the rows are divided."""
    hashes = xxhash64((batch := batch.select([KEY, dating]).drop_null())[KEY])
    kept = np.flatnonzero(hashes <= _limit(hashes))
    return pa.table({"account": hashes[kept], "day": batch[dating].take(kept).cast(pa.int32())})


def _fewest(*samples: pa.Table) -> pa.Table:
    hashes = (both := pa.concat_tables(samples))["account"].to_numpy()
    return both.take(np.flatnonzero(hashes <= _limit(hashes)))


def _limit(hashes: np.ndarray) -> np.uint64:
    return (
        np.partition(hashes, _SPACING_ROWS)[_SPACING_ROWS] if len(hashes) > _SPACING_ROWS else ~np.uint64(0)
    )


def _timeline(path: Path, schema: Schema, by_date: pa.Table, sample: pd.DataFrame) -> Timeline:
    assert schema.snapshots
    gaps = sample.drop_duplicates().sort_values("day").groupby("account")["day"].diff().dropna()
    if gaps.empty:
        raise DataRefused(
            f"{path} holds no snapshots: no {schema.key!r} has rows on two dates of {schema.snapshots.date!r}. "
            "Check that the key names an account, and not a row."
        )
    calendar = Calendar.from_gaps(gaps.to_numpy())
    rows = pd.Series(dict(zip(*by_date.drop_null().to_pydict().values(), strict=True)))
    return Timeline(calendar, whole_snapshots(rows, calendar))

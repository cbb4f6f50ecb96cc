"""Read a whole history of snapshots, with every row's figures and outcome."""

import logging
from dataclasses import dataclass, replace
from datetime import date
from functools import partial

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from credit_models.behaviour.calendar import Calendar, Period
from credit_models.behaviour.observation import complete_snapshots
from scorehouse.jobs.config.catalog import Input
from scorehouse.jobs.config.data import CsvSettings, Target
from scorehouse.jobs.config.schema import Schema
from scorehouse.jobs.config.snapshots import Snapshots
from scorehouse.jobs.engines.dataset import assigned
from scorehouse.jobs.engines.engine import Engine
from scorehouse.jobs.errors import DataRefused, UsageError
from scorehouse.jobs.ingest.hashing import draw
from scorehouse.jobs.ingest.names import CAUSE, FIRST_DATE, KEY, LABEL, LEFT_OUT, SHORT_PAST
from scorehouse.jobs.ingest.reader import Rows, rows_from, with_found_answers
from scorehouse.jobs.ingest.snapshots.accounts import panel_of
from scorehouse.jobs.ingest.snapshots.counts import SnapshotCounts
from scorehouse.jobs.ingest.snapshots.outcomes import CLOSED, Labelling, first_reason, with_target
from scorehouse.jobs.ingest.snapshots.windows import Windows, with_windows
from scorehouse.jobs.ingest.source import Source
from scorehouse.jobs.storage.location import Location

log = logging.getLogger(__name__)
BEFORE_HISTORY = "its past begins before the history"
_MOST_NAMED = 3


@dataclass(frozen=True)
class Timeline:
    """`days` has the last date of each snapshot, earliest first."""

    calendar: Calendar
    days: list[date]


def read_snapshots(
    engine: Engine,
    path: Input,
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
    counts = SnapshotCounts.total(dating, list(schema.read_by(target.conditions).read) if target else [])
    typed = source.rows(source.typings(schema)).select([KEY, CAUSE, *schema.read])
    typed = typed.where(lambda batch: draw(batch[KEY], "survey") < share) if share < 1 else typed
    typed = typed.measuring(counts).stored()
    if not counts.is_known or not counts.value.rows:
        raise DataRefused(f"{source.files.path} is empty: it has no rows below its header.")
    timeline = _timeline(source.files.path, schema, counts.value)
    calendar = timeline.calendar
    schema = schema.model_copy(update={"snapshots": Snapshots(date=dating, every=str(calendar.every))})

    finish = partial(with_target, schema, target.conditions if target else {})
    rows = with_windows(typed, schema, calendar, finish)
    labelling = _labelling(target, schema, timeline, counts.value, until) if target else None
    rows = rows.then(partial(_observed, dating, Windows.of(schema, calendar), timeline, labelling))
    added = [FIRST_DATE, SHORT_PAST, LEFT_OUT, *[LABEL, CLOSED] * bool(target)]
    return replace(rows_from(source, schema, rows, "named", counts.value.rows), added=added), timeline


def _timeline(path: Input, schema: Schema, counts: SnapshotCounts) -> Timeline:
    assert schema.snapshots
    if not len(gaps := counts.gaps):
        raise DataRefused(
            f"{path} holds no snapshots: no {schema.key!r} has rows on two dates of {schema.snapshots.date!r}. "
            "Check that the key names an account, and not a row."
        )
    calendar = Calendar.from_gaps(gaps)
    timeline = Timeline(calendar, complete_snapshots(counts.rows_by_day, calendar))
    for fault in counts.rekeyed(calendar, timeline.days).values():
        raise DataRefused(f"{path}: {fault}")
    return timeline


def _labelling(
    target: Target, schema: Schema, timeline: Timeline, counts: SnapshotCounts, until: date | None
) -> Labelling:
    calendar, within, days = timeline.calendar, Period.of(str(target.within)), timeline.days
    # 30 days from 31 July hold no month's end, and every account would be good.
    if (calendar.is_monthly and not within.in_months) or within.after(days[0]) < calendar.every.after(
        days[0]
    ):
        raise UsageError(
            f"target.within: the snapshots are taken {calendar}, so give {'a number of months, ' * calendar.is_monthly}"
            f"at least {calendar.every}."
        )
    if missing := calendar.missing(days, days[0], days[-1]):
        log.warning("The history has no snapshot for %s.", calendar.listed(missing))
    damaged = counts.damaged(calendar, days)
    for fault in list(damaged.values())[:_MOST_NAMED]:
        log.warning("%s It counts as missing from outcome periods.", fault)
    latest = min(days[-1], until or date.max)
    return Labelling(target, schema.read_by(target.conditions), latest, [*missing, *damaged])


def _observed(
    dating: str, windows: Windows, timeline: Timeline, labelling: Labelling | None, batch: pa.Table
) -> pa.Table:
    panel, at = panel_of(batch, dating, timeline.calendar), np.arange(len(batch))
    back, outcomes = windows.back, labelling(batch, panel, at) if labelling else {}
    left_out = first_reason(
        {
            BEFORE_HISTORY: panel.by_day(partial(back.precedes, timeline.days[0])),
            "an earlier snapshot was rejected": windows.depend_on_a_reject(batch[CAUSE], panel, at),
        }
    )
    own = {FIRST_DATE: panel.first_days, SHORT_PAST: panel.lacks_a_snapshot(back, at)}
    return assigned(
        batch, outcomes | own | {LEFT_OUT: pc.coalesce(outcomes.get(LEFT_OUT, left_out), left_out)}
    )

"""The outcomes of one date's accounts, from the snapshots that followed."""

import logging
from dataclasses import dataclass
from datetime import date
from functools import partial
from pathlib import Path

import numpy as np
import pyarrow as pa

from credit_models.behaviour.calendar import Calendar, Period
from scorehouse.jobs.config.data import Target
from scorehouse.jobs.config.schema import Schema
from scorehouse.jobs.engines.dataset import Dataset, assigned
from scorehouse.jobs.errors import DataRefused
from scorehouse.jobs.ingest.names import CAUSE, KEY, LABEL, LEFT_OUT
from scorehouse.jobs.ingest.snapshots.accounts import by_account, panel_of, with_conditions
from scorehouse.jobs.ingest.snapshots.finding import Finder
from scorehouse.jobs.ingest.snapshots.gathering import fingerprint_of, gathered, hashes_of, snapshot_table
from scorehouse.jobs.ingest.snapshots.outcomes import Labelling, target_formulas
from scorehouse.jobs.ingest.snapshots.windows import LookBack, Windows, remaining_formulas
from scorehouse.jobs.storage.location import Location

log = logging.getLogger(__name__)


class NotMature(DataRefused):
    """The outcome period's last snapshot has not come."""


@dataclass(frozen=True)
class LaterOutcomes:
    """`rows` has KEY, LABEL and LEFT_OUT. `path` is the file of the last snapshot."""

    rows: Dataset
    path: Path
    fingerprint: str


def outcomes_after(
    finder: Finder, as_of: date, schema: Schema, target: Target, scratch: Location
) -> LaterOutcomes:
    """`schema` has what the target reads."""
    calendar, within, own = finder.calendar, Period.of(str(target.within)), finder.as_published(as_of)
    end = calendar.moved(own.day, within).item()
    later = finder.between(calendar.end_of(int(calendar.slot(own.day))), end, own)
    if not later or not calendar.has_run_out(own.day, within, later[-1].day):
        found = f"the latest in it is dated {later[-1].day}" if later else "none has come"
        raise NotMature(f"The outcomes of {as_of} need the snapshots up to {end}, and {found}.")
    if 2 * later[-1].rows < (before := [own, *later][-2]).rows:
        raise NotMature(
            f"The snapshot of {later[-1].day} has {later[-1].rows:,} rows, against {before.rows:,} on {before.day}. "
            "The other accounts would pass for closed, so wait for the rest of it."
        )
    if missing := calendar.missing([each.day for each in later], own.day, later[-1].day):
        log.warning("With no snapshot for %s, some defaults may go unseen.", calendar.listed(missing))

    snapshots = [*finder.before(own, LookBack.of(calendar, schema)(own.days[0]).item()), own, *later]
    hashes, windows, dating = hashes_of(schema), Windows.of(schema), own.file.dating
    rows = Dataset(own.file.source.engine, gathered(snapshots, schema)[0], scratch)
    rows = windows.prepared(rows.select([KEY, CAUSE, *schema.read]).measuring(hashes))
    rows = by_account(rows, dating).then(partial(_with_figures, dating, calendar, windows))
    formulas = [*remaining_formulas(schema, windows.schema.derived), *target_formulas(schema, target)]
    labelling = Labelling(target, schema, later[-1].day)
    rows = with_conditions(rows, dating, formulas).then(
        partial(_labelled, dating, calendar, labelling, own.days)
    )
    rows = rows.stored()
    finder.require_unchanged()
    return LaterOutcomes(rows, later[-1].file.path, fingerprint_of(snapshot_table(snapshots, schema, hashes)))


def _with_figures(dating: str, calendar: Calendar, windows: Windows, batch: pa.Table) -> pa.Table:
    return assigned(batch, windows(batch, panel_of(batch, dating, calendar), np.arange(len(batch))))


def _labelled(
    dating: str, calendar: Calendar, labelling: Labelling, days: list[date], batch: pa.Table
) -> pa.Table:
    panel = panel_of(batch, dating, calendar)
    chosen = panel.is_last_up_to(np.datetime64(days[-1])) & (panel.days >= np.datetime64(days[0]))
    at = np.flatnonzero(chosen & batch[CAUSE].is_null().to_numpy())
    outcomes = labelling(batch, panel, at)
    return pa.table({KEY: batch[KEY].take(at), **{name: outcomes[name] for name in (LABEL, LEFT_OUT)}})

"""The outcomes of one date's accounts, from the snapshots that followed."""

import logging
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from datetime import date
from functools import partial

import numpy as np
import pandas as pd
import pyarrow as pa

from credit_models.behaviour.calendar import Calendar, Period
from credit_models.behaviour.faults import has_fallen
from credit_models.behaviour.observation import has_too_many_gaps
from scorehouse.jobs.config.catalog import Input
from scorehouse.jobs.config.data import Target
from scorehouse.jobs.config.schema import Schema
from scorehouse.jobs.engines.dataset import Dataset
from scorehouse.jobs.errors import DataRefused
from scorehouse.jobs.ingest.names import CAUSE, KEY, LABEL, LEFT_OUT
from scorehouse.jobs.ingest.snapshots.accounts import panel_of
from scorehouse.jobs.ingest.snapshots.checksums import checksums_of, snapshot_table
from scorehouse.jobs.ingest.snapshots.counts import SnapshotCounts
from scorehouse.jobs.ingest.snapshots.finder import Snapshot, SnapshotFinder
from scorehouse.jobs.ingest.snapshots.outcomes import Labelling, with_target
from scorehouse.jobs.ingest.snapshots.status import SnapshotStatus
from scorehouse.jobs.ingest.snapshots.windows import with_windows
from scorehouse.jobs.warehouse.interface import Warehouse

log = logging.getLogger(__name__)


class SnapshotsAwaited(DataRefused):
    """Those that there are may be sound, but they are too few."""


@dataclass(frozen=True)
class BacktestOutcomes:
    """`rows` has KEY, LABEL and LEFT_OUT. `path` is the file of the last snapshot, and `read` lists them all."""

    rows: Dataset
    path: Input
    read: pd.DataFrame


def outcomes_after(
    warehouse: Warehouse, finder: SnapshotFinder, as_of: date, schema: Schema, target: Target
) -> BacktestOutcomes:
    """`schema` has what the target reads."""
    calendar, within, own = finder.calendar, Period.of(str(target.within)), finder.as_published(as_of)
    end = calendar.moved(own.day, within).item()
    later = finder.between(calendar.end_of(int(calendar.slot(own.day))), end, own)
    if not later or not calendar.has_matured(own.day, within, later[-1].day):
        found = f"the latest of them is dated {later[-1].day}" if later else "none has come"
        raise SnapshotsAwaited(f"The outcomes of {as_of} need the snapshots up to {end}, and {found}.")
    days = [each.day for each in (own, *later)]
    if missing := calendar.missing(days, own.day, days[-1]):
        problem = f"With no snapshot for {calendar.listed(missing)}, defaults after {as_of} may go unseen."
        if has_too_many_gaps(own.day, calendar, within, missing):
            raise SnapshotsAwaited(problem)
        log.warning("%s", problem)

    snapshots = [*finder.past_of(own, schema), own, *later]
    dating, hashes = own.file.dating, checksums_of(schema)
    counts = SnapshotCounts.total(dating, list(schema.read))
    rows = finder.rows(snapshots, schema)[0]
    rows = rows.select([KEY, CAUSE, *schema.read]).measuring(hashes, counts).stored()
    finder.require_unchanged()
    table = snapshot_table(snapshots, schema, hashes)
    status = SnapshotStatus.of(warehouse, calendar, table, schema.read)
    for fault in _faults([own, *later], calendar, counts.value, status):
        raise DataRefused(f"A back-test of {as_of} could miss defaults. {fault}")

    rows = with_windows(rows, schema, calendar, partial(with_target, schema, target.conditions))
    rows = rows.then(partial(_labelled, dating, calendar, Labelling(target, schema, days[-1]), own.days))
    return BacktestOutcomes(rows.stored(), later[-1].file.path, table.assign(every=str(calendar.every)))


def _faults(
    snapshots: Sequence[Snapshot], calendar: Calendar, counts: SnapshotCounts, status: SnapshotStatus
) -> Iterator[str]:
    """An account or a value that is lost would pass for good."""
    days, (before, last) = [each.day for each in snapshots], snapshots[-2:]
    yield from (*status.objections.values(), *counts.rekeyed(calendar, days).values())
    faults = counts.damaged(calendar, days)
    if has_fallen(last.rows, before.rows):
        faults[last.day] = (
            f"The snapshot of {last.day} has {last.rows:,} rows, against {before.rows:,} on {before.day}, "
            "and the other accounts would pass for closed."
        )
    for day in sorted(faults.keys() - status.published):
        yield f"{faults[day]} If it is right, score that date first."


def _labelled(
    dating: str, calendar: Calendar, labelling: Labelling, days: list[date], batch: pa.Table
) -> pa.Table:
    panel = panel_of(batch, dating, calendar)
    chosen = panel.is_last_up_to(np.datetime64(days[-1])) & (panel.days >= np.datetime64(days[0]))
    at = np.flatnonzero(chosen & batch[CAUSE].is_null().to_numpy())
    outcomes = labelling(batch, panel, at)
    return pa.table({KEY: batch[KEY].take(at), **{name: outcomes[name] for name in (LABEL, LEFT_OUT)}})

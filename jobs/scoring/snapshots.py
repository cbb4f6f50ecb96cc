"""Read a date's snapshot and its past for the gate, and check that past."""

import logging
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from datetime import date

from credit_models.behaviour.calendar import Calendar
from scorehouse.expectations.verdict import Check
from scorehouse.jobs.config.catalog import Input
from scorehouse.jobs.config.portfolio import Config
from scorehouse.jobs.config.schema import Schema
from scorehouse.jobs.config.snapshots import Snapshots
from scorehouse.jobs.engines.engine import Engine
from scorehouse.jobs.errors import UsageError
from scorehouse.jobs.gate.admission import Arrival
from scorehouse.jobs.ingest.reader import Rows
from scorehouse.jobs.ingest.snapshots.finder import Snapshot, SnapshotFinder
from scorehouse.jobs.ingest.snapshots.scoring_rows import ScoringRows, missing_from, read_scoring_rows
from scorehouse.jobs.ingest.snapshots.status import ADMITTED_CHECK, WHOLE_CHECK, SnapshotStatus
from scorehouse.jobs.ingest.snapshots.windows import LookBack, past_schema
from scorehouse.jobs.scoring.checks import check
from scorehouse.jobs.warehouse.interface import Run, Warehouse
from scorehouse.jobs.warehouse.manifest import Manifest

log = logging.getLogger(__name__)
_TOO_OFTEN = 1.5


def dated_inputs(config: Config, manifest: Manifest) -> Schema | None:
    """The version's inputs and the column that dates them, or None unless the portfolio is one of snapshots."""
    schema = manifest.inputs
    if not (schema.snapshots or config.has_snapshots):
        return None
    snapshots = schema.snapshots or Snapshots(date=str(config.history.date))
    return schema.dated_by(snapshots).model_copy(update={"key": schema.key or config.key})


@dataclass
class SnapshotReader:
    """`named` is a file that the operator gave for the date."""

    engine: Engine
    warehouse: Warehouse
    config: Config
    run: Run
    named: Input | None
    _scoring: ScoringRows = field(init=False)
    _model: Schema = field(init=False)

    def __call__(self, arrival: Arrival, schema: Schema, find_answers: bool) -> Rows:
        assert arrival.as_of
        as_of, scratch, others = arrival.as_of, self.run.scratch, [each.schema for each in arrival.sides]
        finder = SnapshotFinder(self.engine, self.warehouse, self.config, schema, scratch, as_of, others)
        own, self._model = finder.on(as_of, self.named), arrival.schema
        self._require_unpublished(finder.calendar, own, as_of)
        self._scoring = read_scoring_rows(finder, own, schema, arrival.schema, arrival.scope, arrival.sides)
        self.run.stage("snapshots", self._scoring.table.assign(stale=False))
        return self._scoring.rows

    def _require_unpublished(self, calendar: Calendar, own: Snapshot, as_of: date) -> None:
        """A month's end stands for its snapshot, which must not then be published under two dates."""
        if own.is_alone or as_of in (dates := self.warehouse.dates()):
            return
        for day in dates:
            if day >= own.day and calendar.slot(day) == calendar.slot(as_of):
                raise UsageError(
                    f"The snapshot of {own.day} is published as {day}. To restate it, score that date."
                )

    def checks(self) -> Iterator[Check]:
        """Of the past that the version needs, once the rows are read."""
        own, calendar = self._scoring.own, self._scoring.calendar
        start = LookBack.of(calendar, self._model)(own.day).item()
        past = [each for each in self._scoring.past if each.day > start]
        missing = missing_from(calendar, own, past, start)
        days, table, counts = [each.day for each in past], self._scoring.table, self._scoring.counts
        earlier = table[table["snapshot_date"].isin(days)]
        status = SnapshotStatus.of(self.warehouse, calendar, earlier, past_schema(self._model).read)
        damaged, keyed = (find(calendar, [*days, own.day]) for find in (counts.damaged, counts.rekeyed))
        # What the gate let pass on its own date is not held against later ones, and it has checks for tonight's.
        faults = [
            _mostly_missing(calendar, past, missing),
            self._too_often(past, start),
            *(fault for day, fault in keyed.items() if day not in status.published),
            *(fault for day, fault in damaged.items() if day not in {*status.published, own.day}),
        ]
        fault, objection = next(filter(None, faults), None), next(iter(status.objections.values()), None)
        yield check(WHOLE_CHECK, None, fault, "The earlier snapshots are there.")
        yield check(ADMITTED_CHECK, None, objection, "No earlier snapshot was refused or withdrawn.")
        if missing and not fault:
            log.warning(
                "There is no snapshot for %s, so accounts are flagged short_past. "
                "If it comes later, `scorehouse backfill` restates this date.",
                calendar.listed(missing),
            )

    def _too_often(self, past: Sequence[Snapshot], start: date) -> str | None:
        own, calendar = self._scoring.own, self._scoring.calendar
        due = (calendar.slot(own.day) - calendar.slot(start)) / calendar.every.count
        if own.rows <= _TOO_OFTEN * self._scoring.rows.count and len(past) <= _TOO_OFTEN * due:
            return None
        return f"The version learned from snapshots taken {calendar}, and these come more often."


def _mostly_missing(calendar: Calendar, past: Sequence[Snapshot], missing: Sequence[date]) -> str | None:
    if len(missing) <= len(past):
        return None
    return f"Most of its past is missing: neither a drop nor the history has a snapshot for {calendar.listed(missing)}."

"""Read a date's snapshot and its past for the gate, and check that past."""

import logging
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from datetime import date
from pathlib import Path
from typing import Any

from credit_models.behaviour.calendar import Calendar
from scorehouse.expectations.verdict import Check
from scorehouse.jobs.config.portfolio import Config
from scorehouse.jobs.config.schema import Schema
from scorehouse.jobs.config.snapshots import Snapshots
from scorehouse.jobs.engines.engine import Engine
from scorehouse.jobs.gate.admission import Arrival
from scorehouse.jobs.ingest.reader import Rows
from scorehouse.jobs.ingest.snapshots.finding import Finder, Snapshot
from scorehouse.jobs.ingest.snapshots.gathering import past_schema
from scorehouse.jobs.ingest.snapshots.night import Night, missing_from, read_night
from scorehouse.jobs.ingest.snapshots.windows import LookBack
from scorehouse.jobs.scoring.checks import check
from scorehouse.jobs.warehouse.interface import Run, Warehouse
from scorehouse.jobs.warehouse.manifest import Manifest

log = logging.getLogger(__name__)
_TOO_OFTEN = 1.5
_WHOLE, _ADMITTED = "past_is_whole", "past_was_admitted"


def dated_inputs(config: Config, manifest: Manifest) -> Schema | None:
    """The version's inputs and the column that dates them, or None unless the portfolio is one of snapshots."""
    schema = manifest.inputs
    if not (schema.snapshots or config.has_snapshots):
        return None
    snapshots = schema.snapshots or Snapshots(date=str(config.history.date))
    return schema.dated_by(snapshots).model_copy(update={"key": schema.key or config.key})


@dataclass
class NightReader:
    """`named` is a file that the operator gave for the date."""

    engine: Engine
    warehouse: Warehouse
    config: Config
    run: Run
    named: Path | None
    _night: Night = field(init=False)
    _model: Schema = field(init=False)

    def __call__(self, arrival: Arrival, schema: Schema, find_answers: bool) -> Rows:
        assert arrival.as_of
        as_of, scratch, others = arrival.as_of, self.run.scratch, [each.schema for each in arrival.sides]
        finder = Finder(self.engine, self.warehouse, self.config, schema, scratch, as_of, others)
        own, self._model = finder.on(as_of, self.named), arrival.schema
        self._night = read_night(finder, own, schema, arrival.schema, scratch, arrival.scope, arrival.sides)
        self.run.stage("snapshots", self._night.table.assign(stale=False))
        return self._night.rows

    def checks(self) -> Iterator[Check]:
        """Of the past that the version needs, once the rows are read."""
        own, calendar = self._night.own, self._night.calendar
        start = LookBack.of(calendar, self._model)(own.day).item()
        past = [each for each in self._night.past if each.day > start]
        missing = missing_from(calendar, own, past, start)
        fault = (
            _mostly_missing(calendar, past, missing) or self._too_often(past, start) or _cut_off([*past, own])
        )
        yield check(_WHOLE, None, fault, "The earlier snapshots are there.")
        yield check(_ADMITTED, None, self._refused(past), "No earlier snapshot stands refused.")
        if missing and not fault:
            log.warning(
                "There is no snapshot for %s, so accounts are flagged short_past. "
                "If it comes later, `scorehouse backfill` restates this date.",
                calendar.listed(missing),
            )

    def _too_often(self, past: Sequence[Snapshot], start: date) -> str | None:
        own, calendar = self._night.own, self._night.calendar
        due = (calendar.slot(own.day) - calendar.slot(start)) / calendar.every.count
        if own.rows <= _TOO_OFTEN * self._night.rows.count and len(past) <= _TOO_OFTEN * due:
            return None
        return f"The version learned from snapshots taken {calendar}, and these come more often."

    def _refused(self, past: Sequence[Snapshot]) -> str | None:
        """What the gate blocked must not reach later scores as their past."""
        slot = self._night.calendar.slot
        read = (
            run for run in self.warehouse.run_records() if run["job"] == "score" and run["input_fingerprint"]
        )
        last = {(int(slot(run["as_of_date"])), run["input_path"]): run for run in read}
        for each in past:
            run = last.get((int(slot(each.day)), str(each.file.path)))
            if run and run["outcome"] == "refused" and self._was_for_its_content(run):
                return (
                    f"The snapshot of {run['as_of_date']} was refused, and these scores would rest on it. "
                    "Mend it or accept it, and score that date first."
                )
        return None

    def _was_for_its_content(self, run: dict[str, Any]) -> bool:
        """Not for its own past, nor for a column that later dates do not read."""
        schema, found = past_schema(self._model), self.warehouse.read_runs("validations", run["run_id"])
        failed = found[
            found["blocking"] & ~found["success"] & ~found["expectation"].isin([_WHOLE, _ADMITTED])
        ]
        return bool((failed["column_name"].isna() | failed["column_name"].isin(schema.read)).any())


def _mostly_missing(calendar: Calendar, past: Sequence[Snapshot], missing: Sequence[date]) -> str | None:
    if len(missing) <= len(past):
        return None
    return f"Most of its past is missing: neither a drop nor the history has a snapshot for {calendar.listed(missing)}."


def _cut_off(snapshots: Sequence[Snapshot]) -> str | None:
    for before, each, after in zip(snapshots, snapshots[1:], snapshots[2:], strict=False):
        if 2 * each.rows < min(before.rows, after.rows):
            return (
                f"The snapshot of {each.day} has {each.rows:,} rows in {each.file.path}, between {before.rows:,} "
                f"and {after.rows:,}. Likely cause: it was cut off."
            )
    return None

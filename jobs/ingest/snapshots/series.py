"""Every snapshot that a portfolio has, in its history and its drops, with no model to say how they are spaced."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from datetime import date, timedelta
from functools import partial
from itertools import groupby
from typing import Self

import pandas as pd
import pyarrow as pa

from credit_models.behaviour.calendar import Calendar
from credit_models.behaviour.observation import complete_snapshots
from scorehouse.jobs.config.expressions import name_key
from scorehouse.jobs.config.portfolio import Config
from scorehouse.jobs.config.schema import Schema
from scorehouse.jobs.engines.dataset import Dataset, Part, assigned
from scorehouse.jobs.engines.engine import Engine
from scorehouse.jobs.errors import DataRefused
from scorehouse.jobs.ingest.computed import ARROW_TYPES
from scorehouse.jobs.ingest.inputs import files_of
from scorehouse.jobs.ingest.names import CAUSE, KEY
from scorehouse.jobs.ingest.snapshots.finder import Snapshot, SnapshotFinder
from scorehouse.jobs.ingest.snapshots.history import read_snapshots
from scorehouse.jobs.storage.location import Location
from scorehouse.jobs.warehouse.interface import Warehouse

# The accounts in this much of a history are enough to show its spacing.
_SAMPLE_BYTES = 16 << 20


@dataclass(frozen=True)
class SnapshotSeries:
    """`partial` are the latest snapshots, which have not come whole."""

    finder: SnapshotFinder
    snapshots: Sequence[Snapshot]
    partial: Sequence[Snapshot]

    @classmethod
    def find(
        cls, engine: Engine, warehouse: Warehouse, config: Config, schema: Schema, scratch: Location
    ) -> Self:
        """`schema` has the columns that every file must hold."""
        assert schema.snapshots
        history, dates = config.history, schema.only([schema.snapshots.date])
        size = sum(stamp[0] for stamp in files_of(engine, history.path, scratch).stamps.values())
        sample, _ = read_snapshots(
            engine, history.path, history.csv, dates, scratch, share=_SAMPLE_BYTES / size
        )
        assert sample.schema.snapshots
        finder = SnapshotFinder(engine, warehouse, config, schema.dated_by(sample.schema.snapshots), scratch)
        days = finder.dates()
        # From well before the first, so that no file is passed over.
        found = finder.between(days[0] - timedelta(366), days[-1])
        whole = complete_snapshots(pd.Series({each.day: each.rows for each in found}), finder.calendar)
        snapshots = [each for each in found if each.day in whole]
        if len(snapshots) > 1 and _is_under_way(finder.calendar, *snapshots[-2:]):
            snapshots.pop()
        if len(snapshots) < 2:
            raise DataRefused(f"Only one whole snapshot was found, that of {snapshots[0].day}.")
        late = [each for each in found if each.day > snapshots[-1].day]
        return cls(finder, snapshots, late)

    @property
    def days(self) -> list[date]:
        return [each.day for each in self.snapshots]

    @property
    def undated(self) -> int:
        """The rows of its files that have no date."""
        files = {each.file for each in self.snapshots}
        return sum(int(file.counts["rows"].sum() - file.rows_by_day.sum()) for file in files)

    def lacking(self, columns: Iterable[str]) -> list[date]:
        """The snapshots that are without one of these."""
        return [each.day for each in self.snapshots if _lacks(each, columns)]

    def rows(self, schema: Schema, needed: Iterable[str]) -> Dataset:
        """KEY, CAUSE and what the schema reads. Unless it is `needed`, a column that a file lacks is null."""
        parts, optional = list[Part](), sorted(set(schema.read) - set(needed))
        for absent, alike in groupby(self.snapshots, lambda each: _lacks(each, optional)):
            rows, _ = self.finder.rows(list(alike), schema.only(set(schema.read) - set(absent)))
            nulls = partial(_with_nulls, {name: ARROW_TYPES[schema.types[name]] for name in absent})
            parts += rows.then(nulls).select([KEY, CAUSE, *schema.read]).as_parts()
        return replace(rows, parts=parts)


def _is_under_way(calendar: Calendar, before: Snapshot, last: Snapshot) -> bool:
    """Where accounts have statement days of their own, those whose day is still to come would pass for closed."""
    return len(before.days) > 1 and not calendar.has_matured(before.day, calendar.every, last.day)


def _lacks(snapshot: Snapshot, columns: Iterable[str]) -> list[str]:
    headers = [set(map(name_key, table.names)) for table in snapshot.file.source.tables]
    return [
        name
        for name in columns
        if name != snapshot.file.dating and any(name_key(name) not in each for each in headers)
    ]


def _with_nulls(types: dict[str, pa.DataType], batch: pa.Table) -> pa.Table:
    return assigned(batch, {name: pa.nulls(len(batch), kind) for name, kind in types.items()})

"""Find each snapshot among a portfolio's drops, its files and its history."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from datetime import date, timedelta
from functools import partial
from typing import Any

from credit_models.behaviour.calendar import Calendar, month_end
from credit_models.behaviour.observation import complete_snapshots
from scorehouse.jobs.config.catalog import Input
from scorehouse.jobs.config.data import CsvSettings, dated, is_dated
from scorehouse.jobs.config.portfolio import Config
from scorehouse.jobs.config.schema import Schema
from scorehouse.jobs.engines.dataset import Dataset, Part
from scorehouse.jobs.engines.engine import Engine
from scorehouse.jobs.errors import DataRefused, ScorehouseError
from scorehouse.jobs.ingest.arrival import drop_dates, is_there, missing_marker, source_of
from scorehouse.jobs.ingest.beside import Side
from scorehouse.jobs.ingest.formats.files import InputFiles
from scorehouse.jobs.ingest.formats.stored_table import Since
from scorehouse.jobs.ingest.inputs import files_of
from scorehouse.jobs.ingest.snapshots.files import SnapshotFile, open_recent
from scorehouse.jobs.ingest.snapshots.windows import LookBack
from scorehouse.jobs.storage.failures import StoreError
from scorehouse.jobs.storage.location import Location, locate
from scorehouse.jobs.warehouse.interface import Warehouse, run_record

# A drop with this share of its rows in one slot is one snapshot, and its other rows are misdated.
_ONE_SNAPSHOT = 0.9
_DAY = timedelta(1)


class NoSnapshot(DataRefused):
    """The file is sound, but holds no snapshot of the date."""


@dataclass(frozen=True)
class Snapshot:
    """The rows that a file has in one slot, on these `days`. With `is_alone`, it holds no other snapshot."""

    file: SnapshotFile
    days: list[date]
    rows: int
    is_alone: bool

    @property
    def day(self) -> date:
        return self.days[-1]


class SnapshotFinder:
    """For one run. A file is opened only once a snapshot is sought that those before it lack.

    `schema` has the columns that files must hold. With `as_of`, nothing is sought from before the past that it and
    the `others` need on that date.
    """

    def __init__(
        self,
        engine: Engine,
        warehouse: Warehouse,
        config: Config,
        schema: Schema,
        scratch: Location,
        as_of: date | None = None,
        others: Sequence[Schema] = (),
    ) -> None:
        assert schema.snapshots
        self._engine, self._warehouse, self._config = engine, warehouse, config
        self._schema, self._scratch = schema, scratch
        self._opened: dict[tuple[Input, date | None], SnapshotFile] = {}
        self._listed: list[InputFiles] = []
        self.calendar = Calendar.of(schema.snapshots.every)
        back = LookBack.of(self.calendar, schema, *others)
        self._after = back(self._last_before(as_of) + _DAY).item() if as_of else date.min

    def on(self, as_of: date, path: Input | None = None) -> Snapshot:
        """The date's own, in `path` or else where the config says. A month's end stands for any day of that month."""
        portfolio, history = self._config.portfolio, self._config.history
        source, drop = path or source_of(self._config, as_of), dated(portfolio.path, as_of)
        is_drop = bool(path) or source == drop
        named = as_of if path or (is_drop and is_dated(portfolio.path)) else None
        file = self._open(source, (portfolio if is_drop else history).csv, named)
        found = self._in(file, named, as_of).get(int(self.calendar.slot(as_of)))
        if found and (found.is_alone or as_of in (found.day, month_end(as_of))):
            return found
        if not len(file.counts):
            raise DataRefused(f"{file.path} is empty: it has no rows below its header.")
        days = sorted(file.rows_by_day.index, key=lambda day: abs(day - as_of))
        nearest = f"Its nearest is dated {days[0]}." if days else f"No row has a date in {file.dating!r}."
        if named and days and days[0] < as_of and days[0] not in self._warehouse.dates():
            nearest += f" To score that, give `--date {days[0]} --input {file.path}`."
        start = "" if is_drop else f"There is no {drop}, and "
        raise NoSnapshot(f"{start}{file.path} holds no snapshot of {as_of}. {nearest}")

    def as_published(self, as_of: date) -> Snapshot:
        """The same from the file that was named for the date, while that still holds it."""
        corrected = self._correction(as_of)
        return corrected or self.on(as_of)

    def between(self, after: date, until: date, own: Snapshot | None = None) -> list[Snapshot]:
        """Those in the slots after one day's and up to another's, earliest first. `own` is looked beside first."""
        slot, found = self.calendar.slot, dict[int, Snapshot]()
        if after >= until:
            return []

        def take(offered: dict[int, Snapshot]) -> None:
            for place, each in offered.items():
                if each.day > after and place not in found and (own is None or place != slot(own.day)):
                    found[place] = each

        take(self._in(own.file, None, until) if own and not own.is_alone else {})
        delivered = self._delivered(after, until)
        for day in self.calendar.one_a_step(delivered, own.day) if own else delivered:
            if int(slot(day)) not in found:
                corrected = self._correction(day)
                take({int(slot(day)): corrected} if corrected else self._in_drop(day))
        for file in self._undated():
            held = [each.day for each in found.values()]
            if not held or self.calendar.missing(held, self._last_before(after + _DAY), until):
                take(self._in(self._open(*file, None), None, until))
        return [found[place] for place in sorted(found)]

    def before(self, own: Snapshot, after: date) -> list[Snapshot]:
        """A snapshot's past, as far as it is dated after a day."""
        return self.between(after, self._last_before(own.day), own)

    def past_of(self, own: Snapshot, schema: Schema) -> list[Snapshot]:
        """As much of it as a schema's windows look back over."""
        return self.before(own, LookBack.of(self.calendar, schema)(own.days[0]).item())

    def dates(self) -> list[date]:
        """Those of all snapshots. A month that has a drop, or is published, keeps that date, unless rows follow it."""
        delivered, slot = self._delivered(date.min, date.max), self.calendar.slot
        latest = {int(slot(day)): day for day in reversed(delivered)}
        latest |= {int(slot(day)): date.max for day in drop_dates(self._config)}
        others: dict[int, date] = {}
        for path, csv in reversed(list(self._undated())):
            others |= {
                int(slot(day)): day
                for day in complete_snapshots(self._open(path, csv, None).rows_by_day, self.calendar)
            }
        return sorted(
            [*delivered, *(day for place, day in others.items() if day > latest.get(place, date.min))]
        )

    def rows(
        self, snapshots: Sequence[Snapshot], schema: Schema, sides: Sequence[Side] = ()
    ) -> tuple[Dataset, dict[str, str]]:
        """Those of all these snapshots, and why a side cannot be read."""
        parts, unread = list[Part](), dict[str, str]()
        for file in dict.fromkeys(each.file for each in snapshots):
            days = [day for each in snapshots if each.file is file for day in each.days]
            rows, lacking = file.rows(days, schema, sides)
            parts, unread = parts + rows.as_parts(), unread | lacking
        return Dataset(self._engine, parts, self._scratch), unread

    @property
    def records(self) -> list[dict[str, Any]]:
        return [record for files in self._listed for record in files.records]

    def require_unchanged(self) -> None:
        for files in self._listed:
            files.require_unchanged()

    def _last_before(self, day: date) -> date:
        """The end of the slot before a day's."""
        return self.calendar.end_of(int(self.calendar.slot(day)) - 1)

    def _delivered(self, after: date, until: date) -> list[date]:
        """The dates that have a drop or are published, latest first."""
        drops = [day for day in drop_dates(self._config) if after < day <= until]
        drops = [day for day in drops if not missing_marker(self._config, day)]
        return sorted(
            {day for day in (*drops, *self._warehouse.dates()) if after < day <= until}, reverse=True
        )

    def _undated(self) -> Iterator[tuple[Input, CsvSettings]]:
        for each in (self._config.portfolio, self._config.history):
            if not is_dated(each.path) and is_there(each.path):
                yield each.path, each.csv

    def _in_drop(self, day: date) -> dict[int, Snapshot]:
        portfolio = self._config.portfolio
        if not is_dated(portfolio.path) or not is_there(path := dated(portfolio.path, day)):
            return {}
        return self._in(self._open(path, portfolio.csv, day), day, day)

    def _correction(self, day: date) -> Snapshot | None:
        for delivery in self._warehouse.read_dated("deliveries", [day]).query("named_input").itertuples():
            run = run_record(self._warehouse, delivery.run_id)
            try:
                found = self.on(day, locate(run["input_path"]))
            except StoreError:
                raise
            except ScorehouseError:
                return None
            # A file with no dates in it may since have been replaced by another date's.
            if not found.file.dated or found.file.source.files.fingerprint == run["input_fingerprint"]:
                return found
        return None

    def _open(self, path: Input, csv: CsvSettings, named: date | None) -> SnapshotFile:
        if (path, named) not in self._opened:
            assert self._schema.snapshots
            since = None if named else Since(self._schema.snapshots.date, self._after)
            files = files_of(self._engine, path, self._scratch, since=since)
            opener = partial(
                SnapshotFile.open,
                self._engine,
                csv=csv,
                schema=self._schema,
                scratch=self._scratch,
                named=named,
            )
            self._opened[path, named] = open_recent(opener, files, self._schema.snapshots.date, self._after)
            self._listed.append(files)
        return self._opened[path, named]

    def _in(self, file: SnapshotFile, named: date | None, until: date) -> dict[int, Snapshot]:
        """By slot. A drop of one snapshot gives it only if it is the one that the drop is named for."""
        rows, slot = file.rows_by_day, self.calendar.slot
        sizes = rows.groupby(slot(list(rows.index))).sum()
        is_alone = bool(named) and len(rows) > 0 and sizes.max() >= _ONE_SNAPSHOT * sizes.sum()
        rows = rows[[day <= until for day in rows.index]] if len(rows) else rows
        return {
            place: Snapshot(file, list(own.index), int(own.sum()), is_alone)
            for place, own in rows.groupby(slot(list(rows.index)))
            if not is_alone or place == slot(named) == sizes.idxmax()
        }

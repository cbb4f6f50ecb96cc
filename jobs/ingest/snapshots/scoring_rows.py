"""The rows of a scoring run: one snapshot's accounts, with the figures from their past."""

from collections.abc import Sequence
from dataclasses import dataclass, fields, replace
from datetime import date
from functools import partial, reduce
from operator import add
from typing import Any, Self

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from credit_models.behaviour.calendar import Calendar
from credit_models.behaviour.panel import Panel
from scorehouse.jobs.config.schema import Schema
from scorehouse.jobs.engines.dataset import Dataset, assigned
from scorehouse.jobs.ingest.beside import Side, side_column
from scorehouse.jobs.ingest.computed import with_formulas
from scorehouse.jobs.ingest.formats.files import InputFiles
from scorehouse.jobs.ingest.names import CAUSE, KEY, PLACE, SHORT_PAST
from scorehouse.jobs.ingest.reader import Rows, rows_from
from scorehouse.jobs.ingest.snapshots.accounts import by_account, panel_of, with_key_hashes
from scorehouse.jobs.ingest.snapshots.checksums import (
    checksums_of,
    fingerprint_of,
    snapshot_table,
)
from scorehouse.jobs.ingest.snapshots.counts import SnapshotCounts
from scorehouse.jobs.ingest.snapshots.finder import Snapshot, SnapshotFinder
from scorehouse.jobs.ingest.snapshots.windows import LookBack, Windows, past_schema, remaining_formulas
from scorehouse.jobs.ingest.typed import with_cause

MISDATED, REJECTED_PAST = "dated outside the snapshot", "an earlier snapshot of the account was rejected"
_FOUND = "__found"


@dataclass(frozen=True)
class ScoringRows:
    """`table` has its rows of `snapshots`: the past, with those that are missing, and last the date's own."""

    rows: Rows
    own: Snapshot
    past: Sequence[Snapshot]
    calendar: Calendar
    table: pd.DataFrame
    counts: SnapshotCounts


@dataclass(frozen=True)
class _Files(InputFiles):
    """A file of several snapshots is known by the `content` of the one that is read."""

    finder: SnapshotFinder | None = None
    content: str | None = None

    @classmethod
    def of(cls, files: InputFiles, finder: SnapshotFinder, content: str | None) -> Self:
        return cls(
            **{each.name: getattr(files, each.name) for each in fields(files)}, finder=finder, content=content
        )

    @property
    def fingerprint(self) -> str:
        return self.content or super().fingerprint

    @property
    def records(self) -> list[dict[str, Any]]:
        assert self.finder
        return self.finder.records

    def require_unchanged(self) -> None:
        assert self.finder
        self.finder.require_unchanged()


def missing_from(calendar: Calendar, own: Snapshot, past: Sequence[Snapshot], start: date) -> list[date]:
    return calendar.missing([each.day for each in (*past, own)], start, own.day)


def read_scoring_rows(
    finder: SnapshotFinder,
    own: Snapshot,
    schema: Schema,
    model: Schema,
    scope: str | None = None,
    sides: Sequence[Side] = (),
) -> ScoringRows:
    """`model` is the part of the schema whose windows say whether an account's past is short."""
    calendar, file, narrow = finder.calendar, own.file, past_schema(schema)
    looking_back = [each.of_past() for each in sides if each.schema.windows]
    start = LookBack.of(calendar, schema, *(each.schema for each in looking_back))(own.days[0]).item()
    past = finder.before(own, start)
    earlier, unread_before = finder.rows(past, narrow, looking_back)
    days = file.rows_by_day.index if own.is_alone else own.days
    current, unread = file.rows([*days, None], schema, sides)
    unread = unread_before | unread

    own_hashes, past_hashes, watched = (
        checksums_of(schema),
        checksums_of(narrow),
        list(past_schema(model).read),
    )
    counts = [SnapshotCounts.total(file.dating, watched) for _ in range(2)]
    current = current.then(partial(_with_misdated, file.dating, own.days)).measuring(own_hashes, counts[0])
    earlier = earlier.then(with_key_hashes).measuring(past_hashes, counts[1])
    figures = _Figures(
        file.dating,
        np.datetime64(own.day),
        LookBack.of(calendar, model),
        Windows.of(schema, calendar),
        [(each, Windows.of(each.schema, calendar)) for each in looking_back if each.name not in unread],
    )
    rows = _with_figures(current.stored(), earlier, figures)
    count = rows.select([PLACE]).count()
    rows = with_formulas(
        rows.then(_with_found_causes), remaining_formulas(schema, figures.windows.schema.derived)
    )

    last = snapshot_table([own], schema, own_hashes)
    missing = pd.DataFrame({"snapshot_date": missing_from(calendar, own, past, start), "rows": 0})
    listed = [each for each in (snapshot_table(past, narrow, past_hashes), missing, last) if len(each)]
    files = _Files.of(file.source.files, finder, None if own.is_alone else fingerprint_of(last))
    return ScoringRows(
        replace(
            rows_from(file.source, schema, rows, "named", count, file.sizes, scope),
            files=files,
            unread=unread,
        ),
        own,
        past,
        calendar,
        pd.concat(listed).sort_values("snapshot_date", ignore_index=True),
        reduce(add, (each.value for each in counts if each.is_known)),
    )


def _with_figures(current: Dataset, earlier: Dataset, figures: "_Figures") -> Dataset:
    """Only the columns that windows read are gathered by account. The figures are then joined to the others."""
    of_sides = (name for side, _ in figures.sides for name in side.copied.values())
    names = list(dict.fromkeys([KEY, CAUSE, figures.dating, *figures.windows.schema.read, *of_sides]))
    both = (earlier.then(partial(_unplaced, names)), current.select([*names, PLACE]))
    prepared = [figures.windows.prepared(each) for each in both if each.parts]
    found = by_account(prepared, figures.dating).then(figures)
    return current.derive(f"select * from t join found using ({PLACE})", found=found)


def _with_misdated(dating: str, days: Sequence[date], batch: pa.Table) -> pa.Table:
    dates = batch[dating]
    misdated = pc.and_not(dates.is_valid(), pc.is_in(dates, pa.array(days, pa.date32())))
    causes = with_cause(batch[CAUSE], MISDATED, misdated.to_numpy())
    return assigned(batch, {CAUSE: causes, dating: pc.if_else(misdated, None, dates)})


def _unplaced(names: Sequence[str], batch: pa.Table) -> pa.Table:
    return assigned(batch.select(names), {PLACE: pa.nulls(len(batch), pa.int64())})


@dataclass(frozen=True)
class _Figures:
    """For the rows to score or reject: PLACE, the windows, SHORT_PAST and each reading's causes."""

    dating: str
    day: np.datetime64
    back: LookBack
    windows: Windows
    sides: Sequence[tuple[Side, Windows]]

    def __call__(self, batch: pa.Table) -> pa.Table:
        panel = panel_of(batch, self.dating, self.back.calendar)
        # An account's earlier rows in the month are part of its past.
        chosen = panel.is_last_up_to(self.day) | batch[self.dating].is_null().to_numpy()
        at = np.flatnonzero(chosen & batch[PLACE].is_valid().to_numpy())
        columns = {
            PLACE: batch[PLACE].take(at),
            **_read(self.windows, self.back, batch, batch[CAUSE], panel, at),
        }
        for side, windows in self.sides:
            own = side(batch)
            causes = pc.coalesce(own[CAUSE], batch[CAUSE])
            figures = _read(windows, windows.back, own, causes, panel, at)
            columns |= {side_column(side.name, name): values for name, values in figures.items()}
        return pa.table(columns)


def _read(
    windows: Windows, back: LookBack, batch: pa.Table, causes: pa.ChunkedArray, panel: Panel, at: np.ndarray
) -> dict[str, pa.Array]:
    own = batch[CAUSE].take(at)
    affected = windows.depend_on_a_reject(causes, panel, at) & own.is_null().to_numpy()
    return {
        **windows(batch, panel, at),
        SHORT_PAST: pa.array(panel.lacks_a_snapshot(back, at)),
        _FOUND: with_cause(own, REJECTED_PAST, affected),
    }


def _with_found_causes(batch: pa.Table) -> pa.Table:
    found = [name for name in batch.column_names if name.endswith(_FOUND)]
    causes = {
        own: batch[name] if own == CAUSE else pc.coalesce(batch[own], batch[name])
        for name in found
        for own in [name.removesuffix(_FOUND) + CAUSE]
    }
    return assigned(batch.drop_columns(found), causes)

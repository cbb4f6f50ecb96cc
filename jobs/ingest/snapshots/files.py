"""A file or folder of snapshots: which dates it holds, and the rows of those that are wanted."""

import re
from collections import defaultdict
from collections.abc import Callable, Collection, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from datetime import date
from functools import partial
from typing import Self

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from credit_models.behaviour.calendar import month_end
from credit_models.behaviour.panel import run_starts, sort_keys
from scorehouse.jobs.config.catalog import Input
from scorehouse.jobs.config.data import CsvSettings
from scorehouse.jobs.config.expressions import name_key
from scorehouse.jobs.config.schema import Schema
from scorehouse.jobs.engines.dataset import Dataset, assigned, group_totals
from scorehouse.jobs.engines.engine import Engine
from scorehouse.jobs.ingest.beside import Side, typings_with
from scorehouse.jobs.ingest.formats.files import InputFiles
from scorehouse.jobs.ingest.names import PIECE_STEP, PLACE
from scorehouse.jobs.ingest.snapshots.accounts import days_of
from scorehouse.jobs.ingest.source import Source
from scorehouse.jobs.ingest.typed import Typing
from scorehouse.jobs.storage.location import Location

_DATE_IN_NAME = re.compile(r"(?<![\da-f])((?:19|20)\d\d)[-_]?([01]\d)(?:[-_]?([0-3]\d))?(?![\da-f])")


@dataclass(frozen=True, eq=False)
class SnapshotFile:
    """`counts` has the `rows` of each `piece` and `day`, which is None for rows with no date.

    A drop that has no date column is `dated` by its name.
    """

    source: Source
    dating: str
    dated: date | None
    counts: pd.DataFrame

    @classmethod
    def open(
        cls,
        engine: Engine,
        files: InputFiles,
        csv: CsvSettings,
        schema: Schema,
        scratch: Location,
        named: date | None,
    ) -> Self:
        """Only the dates are read here. `named` is the date that the path is for, if it is for one."""
        assert schema.snapshots
        source, dating = Source.of(engine, files, csv, schema, scratch), schema.snapshots.date
        has_dates = any(name_key(dating) in map(name_key, table.names) for table in source.tables)
        unread = cls(source, dating, None if has_dates else named, pd.DataFrame())
        typings = [each.without_key() for each in source.typings(unread._in_file(schema.only([dating])))]
        runs = unread._dated(source.rows(typings)).then(partial(_runs, dating))
        runs.measuring(total := group_totals(["piece", "day"], size=("size", "sum"))).count()
        # A file with only a header gives no batch.
        totals = total.value.to_pandas() if total.is_known else pd.DataFrame(columns=["piece", "day", "size"])
        return replace(unread, counts=totals.assign(rows=totals.pop("size")))

    @property
    def path(self) -> Input:
        return self.source.files.path

    @property
    def rows_by_day(self) -> pd.Series:
        return self.counts.groupby("day")["rows"].sum()

    @property
    def sizes(self) -> np.ndarray:
        """The rows of each piece."""
        return np.bincount(self.counts["piece"], self.counts["rows"], len(self.source.pieces)).astype(
            np.int64
        )

    def rows(
        self, days: Collection[date | None], schema: Schema, sides: Sequence[Side] = ()
    ) -> tuple[Dataset, dict[str, str]]:
        """Those of these dates, and why a side cannot be read. Unless all are wanted, a piece needs a dated one."""
        counts = self.counts
        wanted = counts["day"].isin(days) | (counts["day"].isna() & (None in days))
        pieces = set(counts["piece"][wanted & (counts["day"].notna() | wanted.all())])
        is_mixed = (counts["piece"].isin(pieces) & ~wanted).any()
        typings, unread = typings_with(self.source, self.source.typings(self._in_file(schema)), sides)
        keep = partial(_of_days, self.dating, pa.array(days, pa.date32())) if is_mixed else None
        return self._dated(self.source.rows(typings, pieces=pieces, keep=keep)), unread

    def _in_file(self, schema: Schema) -> Schema:
        types = {
            name: kind for name, kind in schema.types.items() if not (self.dated and name == self.dating)
        }
        return schema.model_copy(update={"types": types})

    def _dated(self, rows: Dataset) -> Dataset:
        return rows.then(partial(_all_dated, self.dating, self.dated)) if self.dated else rows


def _all_dated(dating: str, day: date, batch: pa.Table) -> pa.Table:
    return assigned(batch, {dating: pa.repeat(pa.scalar(day, pa.date32()), len(batch))})


def _runs(dating: str, batch: pa.Table) -> pa.Table:
    """Of rows with the same piece and day. They are far fewer than the rows, and so quicker to group."""
    pieces = batch[PLACE].to_numpy() // PIECE_STEP
    starts = run_starts(sort_keys(pieces, days_of(batch[dating])))
    sizes = np.diff(starts, append=len(batch))
    return pa.table({"piece": pieces[starts], "day": batch[dating].take(starts), "size": sizes})


def _of_days(dating: str, days: pa.Array, typing: Typing, raw: pa.Table) -> pa.Table:
    return raw.filter(pc.is_in(typing.values(dating, raw), days))


def open_recent(
    open_files: Callable[[InputFiles], SnapshotFile], files: InputFiles, dating: str, after: date
) -> SnapshotFile:
    """Without the files of a folder whose names show that they hold nothing dated after a day.

    A name may give another date, such as a cohort's. So unless it names the date column too, the latest of those
    files is opened, to see that it is true to its name.
    """
    series: dict[tuple[str, bool], dict[Location, date]] = defaultdict(dict)
    for file in () if files.table else files.stamps:
        for pattern, end, is_sure in _named(files.inside(file), dating):
            series[pattern, is_sure] |= {file: end} if end <= after else {}
    older = {file for ends in series.values() for file in ends}
    witnesses = {
        file: end
        for (_, is_sure), ends in series.items()
        for file, end in ends.items()
        if not is_sure and end == max(ends.values())
    }
    kept = {file: stamp for file, stamp in files.stamps.items() if file not in older or file in witnesses}
    if not 0 < len(kept) < len(files.stamps):
        return open_files(files)
    opened = open_files(replace(files, stamps=kept))
    dated = opened.counts.dropna().sort_values("day")
    latest = {opened.source.pieces[each.piece][0].source: each.day for each in dated.itertuples()}
    # An empty file bears nothing out.
    is_true = all(latest.get(file, date.max) <= end for file, end in witnesses.items())
    return opened if is_true else open_files(files)


def _named(parts: Sequence[str], dating: str) -> Iterator[tuple[str, date, bool]]:
    """Of the first date in a path: the path so far without it, its last day, and whether it is the date column's."""
    for place, part in enumerate(parts):
        if found := _DATE_IN_NAME.search(part):
            with suppress(ValueError):
                day = date(*(int(each or 1) for each in found.groups()))
                pattern = "/".join([*parts[:place], part.replace(found[0], "", 1)])
                is_sure = name_key(part.partition("=")[0]) == name_key(dating)
                yield pattern, day if found[3] else month_end(day).item(), is_sure
            return

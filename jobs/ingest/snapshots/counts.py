"""What a scan counts of each date's rows, to tell how often snapshots come and which are unsound."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import date
from functools import partial
from typing import Self

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from credit_models.behaviour import faults
from credit_models.behaviour.calendar import Calendar
from credit_models.behaviour.panel import run_starts
from scorehouse.jobs.engines.dataset import Total, group_totals
from scorehouse.jobs.ingest.names import KEY
from scorehouse.jobs.ingest.snapshots.accounts import days_of, key_hashes

_SAMPLE_ROWS, _SAMPLE_ACCOUNTS = 5_000, 100


@dataclass(frozen=True)
class SnapshotCounts:
    """`by_date` has each `day`'s `rows`, and the blanks of each of the `columns` by its position.

    `sample` has the dates of the accounts with the lowest hashes, which are the same however the rows are divided.
    """

    columns: Sequence[str]
    by_date: pa.Table
    sample: pa.Table

    @classmethod
    def total(cls, dating: str, columns: Sequence[str]) -> Total[Self]:
        return Total(partial(cls._of_batch, dating, [name for name in columns if name != dating]))

    @classmethod
    def _of_batch(cls, dating: str, columns: Sequence[str], batch: pa.Table) -> Self:
        starts = run_starts(days_of(batch[dating]).view(np.int64))
        runs = {"day": batch[dating].take(starts), "rows": np.diff(starts, append=len(batch))}
        for at, column in enumerate(batch.select(columns).columns):
            blanks = np.add.reduceat(column.is_null().to_numpy(), starts) if column.null_count else 0 * starts
            runs[str(at)] = blanks
        sample = pa.table({"account": key_hashes(batch), "day": batch[dating], KEY: batch[KEY]}).drop_null()
        return cls(columns, _by_date(pa.table(runs)), _lowest(sample.drop_columns(KEY)))

    def __add__(self, other: Self) -> Self:
        sample = _lowest(pa.concat_tables([self.sample, other.sample]))
        return type(self)(self.columns, _by_date(pa.concat_tables([self.by_date, other.by_date])), sample)

    @property
    def rows(self) -> int:
        return sum(self.by_date["rows"].to_pylist())

    @property
    def rows_by_day(self) -> pd.Series:
        return self.by_date.to_pandas().groupby("day")["rows"].sum()

    @property
    def gaps(self) -> np.ndarray:
        """The days between the sampled accounts' consecutive snapshots."""
        sample = self.sample.to_pandas(date_as_object=False).drop_duplicates().sort_values("day")
        return sample.groupby("account")["day"].diff().dropna().dt.days.to_numpy()

    def damaged(self, calendar: Calendar, days: Sequence[date]) -> dict[date, str]:
        """Of the snapshots of these days, those that are cut off, repeated or have lost a column, with the evidence."""
        counts = _by_snapshot(self.by_date, calendar, days).sum()
        blanks = counts.drop(columns="rows").set_axis(self.columns, axis=1)
        copies = group_totals(["account", "day"]).measure(self.sample)
        accounts, with_repeats = (
            _by_snapshot(each, calendar, days)["account"].nunique()
            for each in (copies, copies.filter(pc.field("rows") > 1))
        )
        return (
            faults.truncated(counts["rows"])
            | faults.left_blank(counts["rows"], blanks)
            | faults.repeated(accounts, with_repeats)
        )

    def rekeyed(self, calendar: Calendar, days: Sequence[date]) -> dict[date, str]:
        return faults.rekeyed(_by_snapshot(self.sample, calendar, days)["account"].agg(set))


def _by_date(counts: pa.Table) -> pa.Table:
    sums = counts.group_by("day", use_threads=False).aggregate(
        [(name, "sum") for name in counts.column_names[1:]]
    )
    return sums.rename_columns(counts.column_names)


def _lowest(sample: pa.Table) -> pa.Table:
    if len(hashes := sample["account"].to_numpy()) <= _SAMPLE_ROWS:
        return sample
    lowest = np.partition(hashes, _SAMPLE_ROWS)[: _SAMPLE_ROWS + 1]
    # A few accounts of a daily history have that many rows between them.
    if len(run_starts(np.sort(lowest))) < _SAMPLE_ACCOUNTS:
        lowest = np.sort(pd.unique(hashes))[:_SAMPLE_ACCOUNTS]
    return sample.take(np.flatnonzero(hashes <= lowest[-1]))


def _by_snapshot(
    table: pa.Table, calendar: Calendar, days: Sequence[date]
) -> "pd.api.typing.DataFrameGroupBy":
    rows = table.drop_null().to_pandas()
    slots = pd.Series(calendar.slot(rows.pop("day").tolist()))
    return rows.groupby(slots.map(dict(zip(calendar.slot(days), days, strict=True))))

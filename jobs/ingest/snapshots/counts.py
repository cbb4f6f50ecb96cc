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
from scorehouse.jobs.engines.dataset import Total, group_totals
from scorehouse.jobs.ingest.hashing import xxhash64
from scorehouse.jobs.ingest.names import KEY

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
        blanks = {str(at): batch[name].is_null() for at, name in enumerate(columns)}
        by_date = _by_date(columns).measure(pa.table({"day": batch[dating], **blanks}))
        keyed = batch.select([KEY, dating]).drop_null()
        return cls(
            columns, by_date, _lowest(pa.table({"account": xxhash64(keyed[KEY]), "day": keyed[dating]}))
        )

    def __add__(self, other: Self) -> Self:
        sample = _lowest(pa.concat_tables([self.sample, other.sample]))
        return type(self)(self.columns, _by_date(self.columns).add(self.by_date, other.by_date), sample)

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
            faults.cut_off(counts["rows"])
            | faults.left_blank(counts["rows"], blanks)
            | faults.repeated(accounts, with_repeats)
        )

    def keyed_anew(self, calendar: Calendar, days: Sequence[date]) -> dict[date, str]:
        return faults.keyed_anew(_by_snapshot(self.sample, calendar, days)["account"].agg(set))


def _by_date(columns: Sequence[str]) -> Total[pa.Table]:
    return group_totals(["day"], **{str(at): (str(at), "sum") for at in range(len(columns))})


def _lowest(sample: pa.Table) -> pa.Table:
    if len(hashes := sample["account"].to_numpy()) <= _SAMPLE_ROWS:
        return sample
    ordered = np.sort(hashes)
    # A few accounts of a daily history have that many rows between them.
    last_rows = np.flatnonzero(np.append(ordered[1:] != ordered[:-1], True))[:_SAMPLE_ACCOUNTS]
    return sample.take(np.flatnonzero(hashes <= ordered[max(_SAMPLE_ROWS, last_rows[-1])]))


def _by_snapshot(
    table: pa.Table, calendar: Calendar, days: Sequence[date]
) -> "pd.api.typing.DataFrameGroupBy":
    rows = table.drop_null().to_pandas()
    slots = pd.Series(calendar.slot(rows.pop("day").tolist()))
    return rows.groupby(slots.map(dict(zip(calendar.slot(days), days, strict=True))))

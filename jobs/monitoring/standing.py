"""Whether the snapshots behind a back-test or roll rates are still those that the published dates stand on."""

from dataclasses import dataclass
from datetime import date, datetime
from typing import Self

import pandas as pd

from credit_models.behaviour.calendar import Calendar
from scorehouse.jobs.ingest.snapshots.status import Row, by_slot, differ
from scorehouse.jobs.warehouse.interface import Warehouse
from scorehouse.jobs.warehouse.names import WITHDRAW


@dataclass(frozen=True)
class Standing:
    """`scored` has the distinct rows of `snapshots`, with `since`. `withdrawn` has by date when it was."""

    scored: pd.DataFrame
    withdrawn: dict[date, datetime]

    @classmethod
    def of(cls, warehouse: Warehouse) -> Self:
        dates, runs = warehouse.dates(), warehouse.run_records()
        done = [run for run in runs if run["outcome"] == "succeeded"]
        started = {run["run_id"]: run["started_at"] for run in runs}
        rolled_back = {run["as_of_date"]: run["started_at"] for run in done if run["job"] == "rollback"}
        scored = warehouse.read_dated("snapshots", dates).query("rows > 0 and not stale")
        # A rollback vouches anew for a date's own snapshot, but not for what that run had as its past.
        is_own = scored["snapshot_date"] == scored.groupby("as_of_date")["snapshot_date"].transform("max")
        began, restored = (
            pd.to_datetime(each, utc=True)
            for each in (scored["run_id"].map(started), scored["as_of_date"].map(rolled_back))
        )
        scored = scored.assign(since=began.mask(is_own & (restored > began), restored))
        scored = scored.sort_values("since", na_position="first")
        withdrawals = (run for run in done if run["job"] == WITHDRAW and run["as_of_date"] not in dates)
        return cls(
            scored.drop_duplicates(["snapshot_date", "rows", "hashes"], keep="last"),
            {run["as_of_date"]: run["started_at"] for run in withdrawals},
        )

    def overtakes(
        self, read: pd.DataFrame, every: str, measured_at: datetime, first: date = date.min
    ) -> bool:
        """Whether one of the snapshots `read`, from `first` on, has since been withdrawn, or scored as it was not."""
        calendar = Calendar.of(every)
        if not (counted := by_slot(calendar, read)):
            return False

        def is_news(row: Row) -> bool:
            if own := counted.get(int(calendar.slot(row["snapshot_date"]))):
                # Of several drops in a month, only the last is counted.
                return row["snapshot_date"] >= own["snapshot_date"] and differ(own, row)
            return row["snapshot_date"] >= first

        # Where an earlier run had another snapshot, it is the scores that are out of date.
        later = self.scored[self.scored["since"] > measured_at]
        # One after the last leaves the figures as they are.
        later = later[later["snapshot_date"] <= calendar.end_of(max(counted))]
        return any(map(is_news, later.to_dict("records"))) or any(
            at > measured_at and int(calendar.slot(day)) in counted for day, at in self.withdrawn.items()
        )

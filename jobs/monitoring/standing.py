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
    """`scored` has the distinct rows of `snapshots`, `since` they were scored or restored."""

    scored: pd.DataFrame
    withdrawn: dict[date, datetime]

    @classmethod
    def of(cls, warehouse: Warehouse) -> Self:
        dates, runs = warehouse.dates(), warehouse.run_records()
        started = {run["run_id"]: run["started_at"] for run in runs}
        # Whatever their outcome, since one that broke off may have committed.
        rolled_back, withdrawn = (
            {run["as_of_date"]: run["started_at"] for run in runs if run["job"] == job}
            for job in ("rollback", WITHDRAW)
        )
        scored = warehouse.read_dated("snapshots", dates).query("rows > 0 and not stale")
        began, restored = (
            pd.to_datetime(each, utc=True)
            for each in (scored["run_id"].map(started), scored["as_of_date"].map(rolled_back))
        )
        scored = scored.assign(since=began.mask(restored > began, restored))
        scored = scored.sort_values("since", na_position="first")
        return cls(
            scored.drop_duplicates(["snapshot_date", "rows", "hashes"], keep="last"),
            {day: withdrawn[day] for day in withdrawn.keys() & (set(warehouse.stored_dates()) - set(dates))},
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
        taken_down = (day for day, at in self.withdrawn.items() if at > measured_at)
        return any(map(is_news, later.to_dict("records"))) or any(
            day >= own["snapshot_date"] for day in taken_down if (own := counted.get(int(calendar.slot(day))))
        )

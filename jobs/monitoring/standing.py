"""Whether the snapshots behind a back-test or roll rates are still those that the published dates stand on."""

from dataclasses import dataclass
from datetime import date, datetime
from functools import cached_property
from typing import Any

import pandas as pd

from credit_models.behaviour.calendar import Calendar
from scorehouse.jobs.ingest.snapshots.status import Row, by_slot, differ
from scorehouse.jobs.warehouse.interface import Warehouse
from scorehouse.jobs.warehouse.names import WITHDRAW


@dataclass
class Standing:
    """The warehouse is read once, when it is first asked of."""

    warehouse: Warehouse

    @cached_property
    def _runs(self) -> list[dict[str, Any]]:
        return self.warehouse.run_records()

    @cached_property
    def _dates(self) -> list[date]:
        return self.warehouse.dates()

    def _last_tried(self, job: str) -> dict[date, datetime]:
        """Whatever the outcome, since a run that broke off may have committed."""
        return {run["as_of_date"]: run["started_at"] for run in self._runs if run["job"] == job}

    @cached_property
    def _scored(self) -> pd.DataFrame:
        """The distinct rows of `snapshots`, `since` they were scored or restored."""
        scored = self.warehouse.read_dated("snapshots", self._dates).query("rows > 0 and not stale")
        started = {run["run_id"]: run["started_at"] for run in self._runs}
        began = pd.to_datetime(scored["run_id"].map(started), utc=True)
        restored = pd.to_datetime(scored["as_of_date"].map(self._last_tried("rollback")), utc=True)
        scored = scored.assign(since=began.mask(restored > began, restored))
        scored = scored.sort_values("since", na_position="first")
        return scored.drop_duplicates(["snapshot_date", "rows", "hashes"], keep="last")

    @cached_property
    def _withdrawn(self) -> dict[date, datetime]:
        days = set(self.warehouse.stored_dates()) - set(self._dates)
        return {day: at for day, at in self._last_tried(WITHDRAW).items() if day in days}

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
        later = self._scored[self._scored["since"] > measured_at]
        # One after the last leaves the figures as they are.
        later = later[later["snapshot_date"] <= calendar.end_of(max(counted))]
        taken_down = (day for day, at in self._withdrawn.items() if at > measured_at)
        return any(map(is_news, later.to_dict("records"))) or any(
            day >= own["snapshot_date"] for day in taken_down if (own := counted.get(int(calendar.slot(day))))
        )

"""Mark the published dates that rest on a snapshot which has since come or changed."""

from datetime import date

import pandas as pd

from credit_models.behaviour.calendar import Calendar
from scorehouse.jobs.ingest.snapshots.status import Row, by_slot, differ
from scorehouse.jobs.warehouse.interface import Warehouse


def mark_stale_dates(warehouse: Warehouse, calendar: Calendar, found: pd.DataFrame) -> list[date]:
    """`found` are rows of `snapshots` that were just read. Gives the dates, from the first of them, that are stale."""
    now = by_slot(calendar, found)
    dates = [day for day in warehouse.dates() if calendar.slot(day) >= min(now)]

    def is_stale(row: Row) -> bool:
        slot = int(calendar.slot(day := row["snapshot_date"]))
        if (read := now.get(slot)) is None:
            return bool(row["stale"])
        if read["snapshot_date"] == day or not row["rows"]:
            return differ(row, read)
        # Of several drops in a month, each is its own date's snapshot, and the last is the past of later dates.
        return bool(row["stale"] or (read["snapshot_date"] > day and slot < calendar.slot(row["as_of_date"])))

    marked = []
    for as_of, rows in warehouse.read_dated("snapshots", dates).groupby("as_of_date"):
        stale = list(map(is_stale, rows.to_dict("records")))
        if stale != rows["stale"].tolist():
            warehouse.attach(as_of, rows["run_id"].iloc[0], "snapshots", rows.assign(stale=stale))
        marked += [as_of] * any(stale)
    return marked

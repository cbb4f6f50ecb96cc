"""Mark the facts that rest on a run or a snapshot which has been replaced, and clear the mark when it is back."""

from datetime import date
from itertools import pairwise
from typing import Any

import pandas as pd

from credit_models.behaviour.calendar import Calendar
from scorehouse.jobs.ingest.snapshots.status import Row, by_slot, differ
from scorehouse.jobs.warehouse.interface import Warehouse, run_record

# What rests on several dates is written under this lock, so that the last writer has seen every date.
ACROSS_DATES = "monitoring"


def mark_migrations(warehouse: Warehouse, dates: list[date], only: date | None = None) -> None:
    """`dates` are all that are published, earliest first. With `only`, the moves into and out of that one."""
    pairs = [pair for pair in pairwise([None, *dates]) if only is None or only in pair]
    runs = warehouse.published_runs(earlier for earlier, _ in pairs if earlier)
    run_before = {later: runs.get(earlier) for earlier, later in pairs if earlier}
    for summary in warehouse.read_dated(
        "migration_summary", (later for _, later in pairs if later)
    ).itertuples():
        stale = summary.from_run_id != run_before.get(summary.as_of_date)
        if stale == summary.stale:
            continue
        # The summary goes last, so that after a crash the next call finds the work still to do.
        for table in ("migration", "migration_summary"):
            rows = warehouse.read_dated(table, [summary.as_of_date])
            rows["stale"] = rows["from_run_id"] != run_before.get(summary.as_of_date)
            if (rows["run_id"] == summary.run_id).all():
                warehouse.attach(summary.as_of_date, summary.run_id, table, rows)


def mark_backtests(warehouse: Warehouse) -> tuple[pd.DataFrame, set[date]]:
    """Gives the `backtests` table as it then stands, and the dates whose marks changed."""
    marked = warehouse.read_runs("backtests")
    runs = warehouse.published_runs(set(marked["as_of_date"]))
    tests = marked.assign(stale=marked["scores_run_id"] != marked["as_of_date"].map(runs))
    changed = tests[tests["stale"] != marked["stale"]]
    for test in changed.itertuples():
        for table in ("backtest_grades", "backtests"):
            warehouse.amend(table, test.run_id, stale=test.stale)
    return tests, set(changed["as_of_date"])


def latest_rolls(warehouse: Warehouse) -> list[dict[str, Any]]:
    """The last row of `roll_summary` for each column, latest first. The vintages in use are the first one's."""
    summaries = warehouse.read_runs("roll_summary").sort_values("measured_at", ascending=False)
    return summaries.drop_duplicates("column_name").to_dict("records")


def mark_rolls(warehouse: Warehouse, dates: list[date]) -> None:
    """Roll rates and vintages are stale once a date has been scored from a snapshot other than they had."""
    if not (summaries := latest_rolls(warehouse)):
        return
    scored = warehouse.read_dated("snapshots", dates).query("rows > 0 and not stale").to_dict("records")
    for summary in summaries:
        if (stale := _is_overtaken(warehouse, summary, scored)) != summary["stale"]:
            for table in (
                "roll_rates",
                "roll_states",
                *["vintages"] * (summary is summaries[0]),
                "roll_summary",
            ):
                warehouse.amend(table, summary["run_id"], stale=stale)


def _is_overtaken(warehouse: Warehouse, summary: Row, scored: list[Row]) -> bool:
    calendar = Calendar.of(summary["every"])
    counted = by_slot(calendar, warehouse.read_runs("roll_snapshots", summary["run_id"]))

    def is_news(row: Row) -> bool:
        if own := counted.get(slot := int(calendar.slot(row["snapshot_date"]))):
            # Of several drops in a month, only the last is counted.
            return row["snapshot_date"] >= own["snapshot_date"] and differ(own, row)
        # One after the last leaves the earlier moves as they are.
        return bool(counted) and slot < max(counted)

    # Where an earlier run had another snapshot, it is the scores that are out of date.
    runs = (run_record(warehouse, each) for each in {row["run_id"] for row in scored if is_news(row)})
    return any(run["started_at"] > summary["measured_at"] for run in runs if run)

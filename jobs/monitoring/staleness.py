"""Mark the facts that rest on a run or a snapshot which has been replaced, and clear the mark when it is back."""

from datetime import date
from itertools import pairwise
from typing import Any

import pandas as pd

from scorehouse.jobs.monitoring.standing import Standing
from scorehouse.jobs.warehouse.interface import Warehouse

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


def _judged(warehouse: Warehouse, standing: Standing, tests: pd.DataFrame) -> pd.DataFrame:
    """These rows of `backtests`, with `stale` as it should be now."""
    runs = warehouse.published_runs(set(tests["as_of_date"]))
    stale = tests["scores_run_id"] != tests["as_of_date"].map(runs)
    if not stale.all() and len(read := warehouse.read_runs("backtest_snapshots")):
        by_run = dict(list(read.groupby("run_id")))
        for test in tests[~stale & tests["run_id"].isin(by_run)].itertuples():
            own = by_run[test.run_id]
            stale[test.Index] = standing.overtakes(
                own, own["every"].iloc[0], test.tested_at, own["snapshot_date"].min()
            )
    return tests.assign(stale=stale)


def current_backtests(warehouse: Warehouse) -> pd.DataFrame:
    """Those that are not stale, even if a crash has left the marks behind."""
    tests = _judged(warehouse, Standing(warehouse), warehouse.read_runs("backtests"))
    return tests[~tests["stale"]]


def mark_backtests(warehouse: Warehouse, standing: Standing) -> tuple[pd.DataFrame, set[date]]:
    """Gives the `backtests` table as it then stands, and the dates whose marks changed."""
    marked = warehouse.read_runs("backtests")
    tests = _judged(warehouse, standing, marked)
    changed = tests[tests["stale"] != marked["stale"]]
    for test in changed.itertuples():
        for table in ("backtest_grades", "backtests"):
            warehouse.amend(table, test.run_id, stale=test.stale)
    return tests, set(changed["as_of_date"])


def latest_rolls(warehouse: Warehouse) -> list[dict[str, Any]]:
    """The last row of `roll_summary` for each column, latest first. The vintages in use are the first one's."""
    summaries = warehouse.read_runs("roll_summary").sort_values("measured_at", ascending=False)
    return summaries.drop_duplicates("column_name").to_dict("records")


def mark_rolls(warehouse: Warehouse, standing: Standing) -> None:
    summaries = latest_rolls(warehouse)
    for summary in summaries:
        counted = warehouse.read_runs("roll_snapshots", summary["run_id"])
        stale = standing.overtakes(counted, summary["every"], summary["measured_at"])
        if stale != summary["stale"]:
            for table in (
                "roll_rates",
                "roll_states",
                *["vintages"] * (summary is summaries[0]),
                "roll_summary",
            ):
                warehouse.amend(table, summary["run_id"], stale=stale)

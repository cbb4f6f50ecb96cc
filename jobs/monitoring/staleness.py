"""Mark the facts that rest on a run which is no longer published, and clear the mark when it is again."""

from datetime import date
from itertools import pairwise

import pandas as pd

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

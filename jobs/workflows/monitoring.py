"""Monitor or back-test a date, and keep the pages that follow the portfolio current."""

from datetime import date
from pathlib import Path

import pandas as pd

from scorehouse.jobs.config.portfolio import Config
from scorehouse.jobs.engines.engine import Engine
from scorehouse.jobs.monitoring.backtest import BacktestRun, backtest_date
from scorehouse.jobs.monitoring.monitor import monitor_date
from scorehouse.jobs.monitoring.staleness import ACROSS_DATES, mark_backtests, mark_migrations, mark_rolls
from scorehouse.jobs.monitoring.standing import Standing
from scorehouse.jobs.reports.backtest import backtest_page
from scorehouse.jobs.reports.monitoring import monitoring_page
from scorehouse.jobs.scoring.score import ScoringRun
from scorehouse.jobs.storage.location import Location
from scorehouse.jobs.warehouse.interface import Warehouse


def monitor_and_draw(
    engine: Engine,
    warehouse: Warehouse,
    config: Config,
    as_of: date,
    scoring: ScoringRun | None = None,
    *,
    draw: bool = True,
) -> tuple[pd.DataFrame, Location | None]:
    """The date's rows of `drift`, and the monitoring page."""
    warehouse.published(as_of)
    try:
        drift = monitor_date(
            engine, warehouse, config, as_of, {scoring.run_id: scoring.counts} if scoring else {}
        )
    finally:
        # Whatever could not be measured must not go on looking current.
        page = refresh_monitoring(warehouse, config, only=None if draw else as_of)
    return drift, page


def backtest_and_draw(
    engine: Engine, warehouse: Warehouse, config: Config, as_of: date, outcomes: Path | None = None
) -> tuple[BacktestRun, Location | None]:
    test = backtest_date(engine, warehouse, config, as_of, outcomes)
    refresh_monitoring(warehouse, config)
    return test, backtest_page(warehouse, config, as_of)


def refresh_monitoring(warehouse: Warehouse, config: Config, *, only: date | None = None) -> Location | None:
    """Mark stale facts and redraw the monitoring page. Gives its path if it could be drawn.

    With `only`, just what rests on that date is marked, and the page is left for later.
    """
    with warehouse.locked(ACROSS_DATES):
        dates, standing = warehouse.dates(), Standing(warehouse)
        mark_migrations(warehouse, dates, only)
        mark_rolls(warehouse, standing)
        backtests, changed = mark_backtests(warehouse, standing)
        for as_of in changed:
            backtest_page(warehouse, config, as_of)
        return None if only else monitoring_page(warehouse, config, dates, backtests)

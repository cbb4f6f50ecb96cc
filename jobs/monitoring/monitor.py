"""Drift and migration of a published date, and the page that follows them over time."""

import logging
from collections.abc import Mapping
from datetime import date
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from jobs.config.portfolio import Config
from jobs.errors import ScorehouseError
from jobs.monitoring.staleness import mark_backtests, mark_migrations
from jobs.reports.backtest import backtest_page
from jobs.reports.monitoring import monitoring_page
from jobs.warehouse.local import disk, facts
from jobs.warehouse.published import PublishedRun
from jobs.warehouse.interface import Warehouse
from jobs.warehouse.tables import SCORE

if TYPE_CHECKING:
    from pyspark.sql import SparkSession

log = logging.getLogger(__name__)
# Facts across dates are written under this lock, so that the last writer has seen every date.
_LOCK = "monitoring"


def monitor_date(spark: "SparkSession", config: Config, as_of: date) -> pd.DataFrame:
    """Measure a date, mend the next date's migration, and redraw the page. Gives the date's rows of `drift`."""
    warehouse = Warehouse(config.warehouse)
    with warehouse.run("monitor", as_of) as run:
        published = PublishedRun.on(warehouse, as_of)
        run.facts.update(model_version=published.model_version)
        try:
            log.info("Measuring drift")
            tables = _measure_drift(spark, config, warehouse, published)
            if not _attach(warehouse, published, tables):
                raise ScorehouseError(f"{as_of} was replaced while it was measured. Monitor it again.")
            with disk.locked(warehouse.layout.lock(_LOCK)):
                following = [each for each in warehouse.dates() if each > as_of][:1]
                for each in (as_of, *following):
                    _update_migration(spark, warehouse, each)
        finally:
            # Whatever could not be measured must not go on looking current.
            refresh_monitoring(config)
    return tables["drift"]


def refresh_monitoring(config: Config) -> Path | None:
    """Mark stale facts and redraw the monitoring page, without Spark. Gives its path if it could be drawn."""
    warehouse = Warehouse(config.warehouse)
    with disk.locked(warehouse.layout.lock(_LOCK)):
        runs = facts.published_runs(warehouse.layout, warehouse.dates())
        mark_migrations(warehouse, runs)
        backtests, changed = mark_backtests(warehouse, runs)
        for as_of in changed:
            backtest_page(warehouse.layout, config, as_of)
        return monitoring_page(warehouse, config, list(runs), backtests)


def _measure_drift(
    spark: "SparkSession", config: Config, warehouse: Warehouse, published: PublishedRun
) -> dict[str, pd.DataFrame]:
    from jobs.monitoring.counting import count_inputs, count_scores
    from jobs.monitoring.drift import drift_tables

    version = warehouse.models.load(published.model_version)
    if published.files["inputs"]:
        by_feature = count_inputs(spark, published.files["inputs"], version)
    else:
        by_feature = _counted_earlier(warehouse, published.as_of)
    by_score = count_scores(spark, published.files["scores"])
    return drift_tables(version, by_score, by_feature, config.monitoring)


def _counted_earlier(warehouse: Warehouse, as_of: date) -> dict[str, np.ndarray]:
    bins = facts.read_dated(warehouse.layout, "drift_bins", [as_of])
    counts = {name: rows.to_numpy() for name, rows in bins.groupby("feature")["accounts"] if name != SCORE}
    if not counts:
        log.warning("The inputs of %s are no longer kept, so only its score is measured.", as_of)
    return counts


def _update_migration(spark: "SparkSession", warehouse: Warehouse, as_of: date) -> None:
    from jobs.monitoring.migration import migration_tables

    earlier = max((each for each in warehouse.dates() if each < as_of), default=None)
    before = PublishedRun.on(warehouse, earlier) if earlier else None
    stored = facts.read_dated(warehouse.layout, "migration_summary", [as_of])
    if stored["from_run_id"].tolist() == ([before.run_id] if before else []):
        return
    log.info("Following accounts into %s", as_of)
    after = PublishedRun.on(warehouse, as_of)
    try:
        _attach(warehouse, after, migration_tables(spark, warehouse, before, after))
    except Exception:
        # If either date was restated meanwhile, the run that did so measures this again.
        if not any(side.replaced for side in (before, after) if side):
            raise


def _attach(warehouse: Warehouse, published: PublishedRun, tables: Mapping[str, pd.DataFrame]) -> bool:
    return all(warehouse.attach(published.as_of, published.run_id, *table) for table in tables.items())

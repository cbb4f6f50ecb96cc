"""Drift and migration of a published date."""

import logging
from collections.abc import Mapping
from datetime import date

import numpy as np
import pandas as pd

from scorehouse.jobs.config.portfolio import Config
from scorehouse.jobs.counts import DateCounts
from scorehouse.jobs.engines.dataset import Dataset
from scorehouse.jobs.engines.engine import Engine
from scorehouse.jobs.errors import ScorehouseError
from scorehouse.jobs.monitoring.drift import drift_tables
from scorehouse.jobs.monitoring.migration import migration_tables
from scorehouse.jobs.monitoring.staleness import ACROSS_DATES
from scorehouse.jobs.warehouse.interface import PublishedRun, Run, Warehouse
from scorehouse.jobs.warehouse.tables import SCORE

log = logging.getLogger(__name__)


def monitor_date(
    engine: Engine,
    warehouse: Warehouse,
    config: Config,
    as_of: date,
    counted: Mapping[str, DateCounts | None] | None = None,
) -> pd.DataFrame:
    """Measure a date, and mend the next date's migration. Gives the date's rows of `drift`.

    `counted` has what a scoring run counted as it wrote, by the run's id.
    """
    with warehouse.run("monitor", as_of) as run:
        published = warehouse.published(as_of)
        run.facts.update(model_version=published.model_version)
        log.info("Measuring drift")
        version = warehouse.models.load(published.model_version)
        scores, inputs = (
            Dataset(engine, published.files[table], run.scratch) for table in ("scores", "inputs")
        )
        bins = [each.bins for each in version.scorer.baseline]
        counts = (counted or {}).get(published.run_id) or DateCounts.of_tables(scores, inputs, bins)
        by_feature = counts.by_feature(bins) or _counted_earlier(warehouse, as_of)
        tables = drift_tables(version, counts.by_score, by_feature, config.monitoring)
        if not _attach(warehouse, published, tables):
            raise ScorehouseError(f"{as_of} was replaced while it was measured. Monitor it again.")
        with warehouse.locked(ACROSS_DATES):
            following = [each for each in warehouse.dates() if each > as_of][:1]
            for each in (as_of, *following):
                _update_migration(engine, warehouse, run, each)
    return tables["drift"]


def _counted_earlier(warehouse: Warehouse, as_of: date) -> dict[str, np.ndarray]:
    bins = warehouse.read_dated("drift_bins", [as_of])
    counts = {name: rows.to_numpy() for name, rows in bins.groupby("feature")["accounts"] if name != SCORE}
    if not counts:
        log.warning("The inputs of %s are no longer kept, so only its score is measured.", as_of)
    return counts


def _update_migration(engine: Engine, warehouse: Warehouse, run: Run, as_of: date) -> None:
    earlier = max((each for each in warehouse.dates() if each < as_of), default=None)
    before = warehouse.published(earlier) if earlier else None
    stored = warehouse.read_dated("migration_summary", [as_of])
    if stored["from_run_id"].tolist() == ([before.run_id] if before else []):
        return
    log.info("Following accounts into %s", as_of)
    after = warehouse.published(as_of)
    try:
        _attach(warehouse, after, migration_tables(engine, warehouse, before, after, run.scratch))
    except Exception:
        # If either date was restated meanwhile, the run that did so measures this again.
        joined = {side.as_of: side.run_id for side in (before, after) if side}
        if warehouse.published_runs(joined) == joined:
            raise


def _attach(warehouse: Warehouse, published: PublishedRun, tables: Mapping[str, pd.DataFrame]) -> bool:
    return warehouse.attach_all(published.as_of, published.run_id, tables)

"""One date from drop to drift."""

import logging
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import date
from pathlib import Path
from typing import TYPE_CHECKING

import pandas as pd

from jobs.config.portfolio import Config
from jobs.warehouse.local.layout import run_in
from jobs.warehouse.local.retention import apply_retention
from jobs.warehouse.interface import Warehouse
from jobs.warehouse.tables import DATED_TABLES

if TYPE_CHECKING:
    from pyspark.sql import SparkSession

    from jobs.scoring.score import ScoringRun

log = logging.getLogger(__name__)


def record_skip(config: Config, as_of: date, model_version: str, note: str) -> None:
    with Warehouse(config.warehouse).run("score", as_of) as run:
        message = f"Left as published: {note or 'its drop is unchanged'}."
        run.facts.update(outcome="skipped", model_version=model_version, message=message)


def publish_night(
    spark: "SparkSession",
    config: Config,
    as_of: date,
    path: Path | None,
    model_version: str | None,
    accept: str | None = None,
) -> "ScoringRun":
    from jobs.scoring.score import score_portfolio

    scoring = score_portfolio(spark, config, as_of, path, model_version, accept)
    with despite_failure(f"{as_of} is published, but tidying up failed"):
        apply_retention(Warehouse(config.warehouse), config.retention)
    return scoring


def lacks_drift(config: Config, as_of: date) -> bool:
    return run_in(Warehouse(config.warehouse).layout.partition("drift", as_of)) is None


def measure_drift(spark: "SparkSession", config: Config, as_of: date) -> pd.DataFrame:
    """The date's drift, or no rows if it could not be measured. The scores stand either way."""
    with despite_failure(f"{as_of} is published, but `scorehouse monitor --date {as_of}` must be run again"):
        from jobs.monitoring.monitor import monitor_date

        return monitor_date(spark, config, as_of)
    return no_drift()


def refresh_after_change(config: Config, as_of: date) -> None:
    """Bring up to date what was worked out from a date's earlier scores. Measuring drift does this too."""
    with despite_failure(f"{as_of} is published, but the monitoring page is out of date"):
        from jobs.monitoring.monitor import refresh_monitoring

        refresh_monitoring(config)


def no_drift() -> pd.DataFrame:
    return DATED_TABLES["drift"].empty_table().to_pandas()


@contextmanager
def despite_failure(consequence: str) -> Iterator[None]:
    """For what follows a publish: its failure is a warning, so that the night does not look unpublished."""
    try:
        yield
    except Exception as error:
        log.warning("%s: %s", consequence, str(error).strip().partition("\n")[0] or repr(error))

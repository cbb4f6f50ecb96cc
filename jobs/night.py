"""One date from drop to drift, and whether it needs scoring at all."""

import hashlib
import logging
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import date
from pathlib import Path
from typing import TYPE_CHECKING

import pandas as pd

from jobs.config.data import dated
from jobs.config.portfolio import Config
from jobs.errors import ScorehouseError
from jobs.sources.files import InputFiles
from jobs.warehouse.layout import run_in
from jobs.warehouse.registry import ModelVersion
from jobs.warehouse.retention import apply_retention
from jobs.warehouse.runs import amend_record, recorded_facts
from jobs.warehouse.store import Warehouse
from jobs.warehouse.tables import DATED_TABLES

if TYPE_CHECKING:
    from pyspark.sql import SparkSession

    from jobs.score import ScoringRun

log = logging.getLogger(__name__)


def config_fingerprint(config: Config, as_of: date) -> str:
    """A hash of what scoring takes from the live config: the file's dialect and the gate."""
    control = config.portfolio.control_count
    files = [config.suite, *([dated(control, as_of)] if control else [])]
    parts = [
        config.portfolio.csv.model_dump(exclude_defaults=True),
        sorted((name, column.type) for name, column in config.columns.items()),
        [file.is_file() and file.read_bytes() for file in files],
    ]
    return hashlib.sha256(repr(parts).encode()).hexdigest()


def reason_to_score(
    config: Config, as_of: date, version: ModelVersion, path: Path | None = None
) -> str | None:
    """How this drop, config and model differ from those behind the published scores, if they do."""
    layout = Warehouse(config.warehouse).layout
    run_id = run_in(layout.partition("scores", as_of))
    if run_id is None:
        return "not published"
    before, manifest = recorded_facts(layout, run_id), version.manifest
    # A registry that was rebuilt uses its versions' names again.
    if before.get("model_version") != manifest.version or before["started_at"] < manifest.created_at:
        return "another model"
    if before.get("config_fingerprint") != config_fingerprint(config, as_of):
        return "config changed" if before.get("config_fingerprint") else "config not recorded"
    try:
        files = InputFiles.at(path or dated(config.portfolio.path, as_of))
    except ScorehouseError:
        return "input changed"
    return None if files.fingerprint == before["input_fingerprint"] else "input changed"


def record_skip(config: Config, as_of: date, model_version: str) -> None:
    with Warehouse(config.warehouse).run("score", as_of) as run:
        run.facts.update(
            outcome="skipped",
            model_version=model_version,
            message="The input, config and model are unchanged.",
        )


def publish_night(
    spark: "SparkSession", config: Config, as_of: date, path: Path | None, model_version: str | None
) -> "ScoringRun":
    from jobs.score import score_portfolio

    fingerprint = config_fingerprint(config, as_of)
    scoring = score_portfolio(spark, config, as_of, path, model_version)
    warehouse = Warehouse(config.warehouse)
    with despite_failure(f"{as_of} is published, but tidying up failed"):
        amend_record(warehouse.layout, scoring.run_id, config_fingerprint=fingerprint)
        apply_retention(warehouse, config.retention)
    return scoring


def lacks_drift(config: Config, as_of: date) -> bool:
    return run_in(Warehouse(config.warehouse).layout.partition("drift", as_of)) is None


def measure_drift(spark: "SparkSession", config: Config, as_of: date) -> pd.DataFrame:
    """The date's drift, or no rows if it could not be measured. The scores stand either way."""
    with despite_failure(f"{as_of} is published, but `scorehouse monitor --date {as_of}` must be run again"):
        from jobs.monitor import monitor_date

        return monitor_date(spark, config, as_of)
    return no_drift()


def refresh_after_change(config: Config, as_of: date) -> None:
    """Bring up to date what was worked out from a date's earlier scores. Measuring drift does this too."""
    with despite_failure(f"{as_of} is published, but the monitoring page is out of date"):
        from jobs.monitor import refresh_monitoring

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

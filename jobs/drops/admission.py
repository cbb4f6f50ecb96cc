"""One date's drop, read as a model version needs it and passed through the gate."""

from datetime import date
from pathlib import Path

from pyspark.sql import SparkSession

from credit_models.binning.bins import MISSING_BIN
from expectations.verdict import Verdict
from jobs.config.data import dated
from jobs.config.portfolio import Config
from jobs.errors import DataRefused
from jobs.gate import Arrival, admit
from jobs.sources.reader import Rows
from jobs.warehouse.registry import ModelVersion
from jobs.warehouse.runs import Run
from jobs.warehouse.store import Warehouse


def admit_drop(
    spark: SparkSession, config: Config, run: Run, version: ModelVersion, as_of: date, path: Path | None
) -> tuple[Rows, Verdict]:
    run.facts.update(model_version=version.manifest.version)
    present_shares = {
        counts.bins.feature.name: 1 - counts.totals[MISSING_BIN] / counts.totals.sum()
        for counts in version.scorer.baseline
    }
    arrival = Arrival(
        path or dated(config.portfolio.path, as_of),
        config.portfolio.csv,
        version.manifest.inputs,
        list(present_shares),
        present_shares=present_shares,
        parameters={
            "control_count": _control_count(config, as_of),
            "published_rows": Warehouse(config.warehouse).rows_published_by(as_of),
        },
    )
    return admit(spark, config, run, arrival, as_of)


def _control_count(config: Config, as_of: date) -> int | None:
    if config.portfolio.control_count is None:
        return None
    path = dated(config.portfolio.control_count, as_of)
    try:
        return int(path.read_text(encoding="utf-8-sig"))
    except (OSError, ValueError) as error:
        raise DataRefused(
            f"The control count {path} must exist and hold one whole number: {error}"
        ) from error

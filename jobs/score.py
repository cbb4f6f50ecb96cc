"""Score one date's drop and publish it."""

import logging
from dataclasses import dataclass
from datetime import date
from pathlib import Path

from pyspark.sql import DataFrame, SparkSession
from pyspark.sql import functions as F

from expectations.verdict import Verdict
from jobs.config.portfolio import Config
from jobs.drop import admit_drop
from jobs.errors import DataRefused, ScorehouseError
from jobs.spark.names import CAUSE, KEY, RAW, SOURCE_FILE, column
from jobs.spark.scoring import apply_model
from jobs.warehouse.staging import stage
from jobs.warehouse.store import Warehouse
from jobs.warehouse.tables import input_column

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class ScoringRun:
    run_id: str
    as_of: date
    model_version: str
    scored: int
    rejected_by_cause: dict[str, int]
    verdict: Verdict


def score_portfolio(
    spark: SparkSession,
    config: Config,
    as_of: date,
    path: Path | None = None,
    model_version: str | None = None,
) -> ScoringRun:
    """Score one day's drop, with that day's champion unless a version is named, and publish the result."""
    warehouse = Warehouse(config.warehouse)
    with warehouse.run("score", as_of) as run:
        version = warehouse.models.choose(as_of, model_version)
        drop, verdict = admit_drop(spark, config, run, version, as_of, path)
        if drop.rejected == drop.count:
            raise DataRefused(
                f"Every row of {drop.files.path} was rejected: {next(iter(drop.rejected_by_cause))}."
            )

        log.info("Scoring %s rows with %s", f"{drop.count - drop.rejected:,}", version.manifest.version)
        features = [feature.name for feature in version.scorer.model.features_]
        scored = stage(run, "scores", apply_model(drop.accepted, version, run.id))
        stage(run, "inputs", _inputs(drop.accepted, features, run.id))
        rejected = stage(run, "rejects", _rejects(drop.rejects, run.id))

        drop.files.require_unchanged()
        if scored + rejected != drop.count:
            raise ScorehouseError(
                f"{drop.count:,} rows came in, but {scored:,} were scored and {rejected:,} rejected. "
                "Nothing was published."
            )
        log.info("Publishing %s", as_of)
        warehouse.publish(run, as_of)
        run.facts.update(rows_scored=scored)
    return ScoringRun(run.id, as_of, version.manifest.version, scored, drop.rejected_by_cause, verdict)


def _inputs(rows: DataFrame, features: list[str], run_id: str) -> DataFrame:
    values = (column(name).alias(input_column(name)) for name in features)
    return rows.select(F.col(KEY).alias("account_id"), F.lit(run_id).alias("run_id"), *values)


def _rejects(rows: DataFrame, run_id: str) -> DataFrame:
    selected = rows.select(KEY, SOURCE_FILE, CAUSE, RAW, F.lit(run_id))
    return selected.toDF("account_id", "source_file", "cause", "raw", "run_id")

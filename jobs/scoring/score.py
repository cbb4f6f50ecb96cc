"""Score one date's drop and publish it."""

import logging
from dataclasses import dataclass
from datetime import date
from pathlib import Path

from pyspark.sql import DataFrame, SparkSession

from expectations.verdict import Verdict
from jobs.config.portfolio import Config
from jobs.scoring.admission import admit_drop
from jobs.scoring.restating import config_fingerprint
from jobs.errors import ScorehouseError
from jobs.ingest.names import CAUSE, KEY, RAW, SOURCE_FILE
from jobs.scoring.batches import apply_model
from jobs.warehouse.staging import Staging, staged_tables
from jobs.warehouse.interface import Warehouse
from jobs.warehouse.tables import DATED_TABLES

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class ScoringRun:
    run_id: str
    as_of: date
    model_version: str
    scored: int
    rejected_by_cause: dict[str, int]
    verdict: Verdict
    restated: bool


def score_portfolio(
    spark: SparkSession,
    config: Config,
    as_of: date,
    path: Path | None = None,
    model_version: str | None = None,
    accept: str | None = None,
) -> ScoringRun:
    """Score one day's drop, with that day's champion unless a version is named, and publish the result."""
    warehouse = Warehouse(config.warehouse)
    with warehouse.run("score", as_of) as run:
        version = warehouse.models.choose(as_of, model_version)
        run.facts.update(config_fingerprint=config_fingerprint(config, as_of))
        admitted = admit_drop(spark, config, run, version, as_of, path, accept)
        drop = admitted.rows

        log.info("Scoring %s rows with %s", f"{drop.count - drop.rejected:,}", version.manifest.version)
        staging = Staging(staged_tables(run), run.id)
        scored = apply_model(drop.accepted, version, staging)
        rejected = _stage_rejects(drop.rejects, staging)
        for table, rows in admitted.tables.items():
            staging.write_small(table, rows)

        drop.files.require_unchanged()
        if scored + rejected != drop.count:
            raise ScorehouseError(
                f"{drop.count:,} rows came in, but {scored:,} were scored and {rejected:,} rejected. "
                "Nothing was published."
            )
        log.info("Publishing %s", as_of)
        restated = as_of in warehouse.dates()
        warehouse.publish(run, as_of)
        run.facts.update(rows_scored=scored)
    return ScoringRun(
        run.id, as_of, version.manifest.version, scored, drop.rejected_by_cause, admitted.verdict, restated
    )


def _stage_rejects(rows: DataFrame, staging: Staging) -> int:
    selected = rows.select(KEY, SOURCE_FILE, CAUSE, RAW).toDF("account_id", "source_file", "cause", "raw")
    schemas = {"rejects": DATED_TABLES["rejects"]}
    return staging.write(selected, schemas, lambda batch: {"rejects": dict(batch.items())})["rejects"]

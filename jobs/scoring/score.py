"""Score one date's drop and publish it."""

import logging
from dataclasses import dataclass
from datetime import date

from scorehouse.expectations.verdict import Verdict
from scorehouse.jobs.config.portfolio import Config
from scorehouse.jobs.counts import DateCounts
from scorehouse.jobs.engines.engine import Engine
from scorehouse.jobs.errors import ScorehouseError
from scorehouse.jobs.ingest.reader import Rows
from scorehouse.jobs.scoring.admission import Drop, admit_drop
from scorehouse.jobs.scoring.batches import Staged, stage_scores
from scorehouse.jobs.scoring.restating import config_fingerprint
from scorehouse.jobs.warehouse.interface import Warehouse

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
    counts: DateCounts | None


def score_portfolio(
    engine: Engine, warehouse: Warehouse, config: Config, drop: Drop, model_version: str | None = None
) -> ScoringRun:
    """Score one day's drop, with that day's champion unless a version is named, and publish the result.

    One scan stages the tables and counts all that the gate needs, which then decides whether they are published.
    """
    as_of = drop.as_of
    with warehouse.run("score", as_of) as run:
        version = warehouse.models.choose(as_of, model_version)
        run.facts.update(config_fingerprint=config_fingerprint(config, as_of))
        name, staged = version.manifest.version, list[Staged]()

        def scan(rows: Rows) -> None:
            log.info("Scoring %s rows with %s", f"{rows.count:,}", name)
            staged.append(stage_scores(rows, version, run))

        rows, verdict = admit_drop(engine, warehouse, config, run, version, drop, scan)
        scored, rejected, counts = staged[0]
        rows.files.require_unchanged()
        if scored + rejected != rows.count:
            raise ScorehouseError(
                f"{rows.count:,} rows came in, but {scored:,} were scored and {rejected:,} rejected. "
                "Nothing was published."
            )
        log.info("Publishing %s", as_of)
        restated = as_of in warehouse.dates()
        warehouse.publish(run, as_of)
        run.facts.update(rows_scored=scored)
    return ScoringRun(run.id, as_of, name, scored, rows.rejected_by_cause, verdict, restated, counts)

"""Score one date's drop and publish it."""

import logging
from dataclasses import dataclass
from datetime import date

from scorehouse.expectations.verdict import Verdict
from scorehouse.jobs.config.portfolio import Config
from scorehouse.jobs.counts import DateCounts
from scorehouse.jobs.engines.engine import Engine
from scorehouse.jobs.errors import ScorehouseError, UsageError, first_line
from scorehouse.jobs.ingest.reader import Rows
from scorehouse.jobs.scoring.admission import Drop, admit_drop
from scorehouse.jobs.scoring.extras import Extras
from scorehouse.jobs.scoring.restating import config_fingerprint
from scorehouse.jobs.scoring.scan import Staged, stage_scores
from scorehouse.jobs.storage.failures import StoreError
from scorehouse.jobs.warehouse.interface import ModelVersion, Run, Warehouse

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class ScoringRun:
    """`flagged` accounts were scored, though the history's filter would have left them out."""

    run_id: str
    as_of: date
    model_version: str
    scored: int
    rejected_by_cause: dict[str, int]
    verdict: Verdict
    restated: bool
    counts: DateCounts | None
    flagged: int
    version: ModelVersion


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
        name, extras = version.manifest.version, Extras.of(warehouse, config, version.manifest)
        rows, verdict, (scored, rejected, counts, flagged) = _stage(
            engine, warehouse, config, run, version, drop, extras
        )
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
    return ScoringRun(
        run.id, as_of, name, scored, rows.rejected_by_cause, verdict, restated, counts, flagged, version
    )


def _stage(
    engine: Engine,
    warehouse: Warehouse,
    config: Config,
    run: Run,
    version: ModelVersion,
    drop: Drop,
    extras: Extras,
) -> tuple[Rows, Verdict, Staged]:
    """A scan that fails may have done so in a column that only the extras read, so it is tried again with fewer."""
    began, staged = list[Rows](), list[Staged]()

    def scan(rows: Rows) -> None:
        log.info("Scoring %s rows with %s", f"{rows.count:,}", version.manifest.version)
        began.append(rows)
        staged.append(stage_scores(rows, version, run, config, extras))

    try:
        return *admit_drop(engine, warehouse, config, run, version, drop, scan, extras.sides), staged[0]
    except Exception as error:
        suspects = extras.without(began[0].unread).sides if began else extras.shadows
        if staged or not suspects or isinstance(error, UsageError | StoreError):
            raise
        why = first_line(error)
    found = _stage(engine, warehouse, config, run, version, drop, extras.fewer(why))
    if not extras.shadows:
        log.warning(
            "No account is checked against the history's filter, nor any protected group watched: %s", why
        )
    return found

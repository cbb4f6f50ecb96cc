"""The scoring sequence: gate, score, publish, tidy up and monitor."""

import logging
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import date

import pandas as pd

from credit_models.behaviour.calendar import Calendar
from scorehouse.jobs.config.portfolio import Config
from scorehouse.jobs.engines.engine import Engine
from scorehouse.jobs.errors import first_line
from scorehouse.jobs.ingest.snapshots.staleness import mark_stale_dates
from scorehouse.jobs.scoring.admission import Drop
from scorehouse.jobs.scoring.restating import plan_run
from scorehouse.jobs.scoring.score import ScoringRun, score_portfolio
from scorehouse.jobs.scoring.snapshots import dated_inputs
from scorehouse.jobs.warehouse.interface import ModelVersion, PublishedRun, Warehouse, run_record
from scorehouse.jobs.workflows.monitoring import monitor_and_draw, refresh_monitoring

log = logging.getLogger(__name__)


def score_and_monitor(
    engine: Engine,
    warehouse: Warehouse,
    config: Config,
    drop: Drop,
    model_version: str | None = None,
    *,
    monitor: bool = True,
    draw: bool = True,
) -> tuple[ScoringRun, pd.DataFrame]:
    """The run, and the date's rows of `drift` if that was measured."""
    scoring = score_portfolio(engine, warehouse, config, drop, model_version)
    with despite_failure(f"{drop.as_of} is published, but tidying up failed"):
        warehouse.apply_retention(config.retention)
    with despite_failure(
        f"{drop.as_of} is published, but the dates that share its snapshots were not checked"
    ):
        _mark_other_dates(warehouse, config, drop.as_of, scoring.version, warn=draw)
    if monitor:
        measure_drift(engine, warehouse, config, drop.as_of, scoring, draw=draw)
    else:
        redraw(warehouse, config, drop.as_of)
    return scoring, warehouse.read_dated("drift", [drop.as_of])


def _mark_other_dates(
    warehouse: Warehouse,
    config: Config,
    as_of: date,
    version: ModelVersion,
    *,
    warn: bool,
    own_only: bool = False,
) -> None:
    if not ((schema := dated_inputs(config, version.manifest)) and schema.snapshots):
        return
    if (found := warehouse.read_dated("snapshots", [as_of])[-1 if own_only else 0 :]).empty:
        return
    if (stale := mark_stale_dates(warehouse, Calendar.of(schema.snapshots.every), found)) and warn:
        log.warning(
            "The scores of %s rest on a snapshot that has since come or changed. "
            "Restate them with `scorehouse backfill --from %s --to %s`.",
            stale[0] if len(stale) == 1 else f"{len(stale)} dates",
            stale[0],
            stale[-1],
        )


def leave_if_unchanged(
    engine: Engine, warehouse: Warehouse, config: Config, drop: Drop, model_version: str | None
) -> str | None:
    """Why the date is left as it is published, or None if it is to be scored."""
    version = warehouse.models.choose(drop.as_of, model_version).manifest.version
    need = plan_run(engine, warehouse, config, drop.as_of, version, drop.path)
    return record_skip(warehouse, drop.as_of, need.scored_by, need.why) if not need.to_score else None


def record_skip(warehouse: Warehouse, as_of: date, model_version: str | None, note: str) -> str:
    message = f"{as_of} is already published, and is left: {note or 'its drop is unchanged'}."
    with warehouse.run("score", as_of) as run:
        run.facts.update(outcome="skipped", model_version=model_version, message=message)
    return message


def measure_drift(
    engine: Engine,
    warehouse: Warehouse,
    config: Config,
    as_of: date,
    scoring: ScoringRun | None = None,
    *,
    draw: bool,
) -> None:
    with despite_failure(f"{as_of} is published, but `scorehouse monitor --date {as_of}` must be run again"):
        monitor_and_draw(engine, warehouse, config, as_of, scoring, draw=draw)


def roll_back(warehouse: Warehouse, config: Config, as_of: date) -> tuple[str, str]:
    """Gives the runs withdrawn and restored."""
    runs = warehouse.roll_back(as_of)
    with despite_failure(f"{as_of} is rolled back, but the dates that rest on its snapshot were not checked"):
        if config.has_snapshots and as_of in warehouse.dates():
            version = warehouse.models.load(warehouse.published(as_of).model_version)
            # What the restored run had for its own past may be long out of date.
            _mark_other_dates(warehouse, config, as_of, version, warn=False, own_only=True)
    redraw(warehouse, config, as_of)
    return runs


def withdraw(warehouse: Warehouse, config: Config, as_of: date) -> PublishedRun:
    withdrawn = warehouse.withdraw(as_of)
    with despite_failure(f"{as_of} is withdrawn, but the monitoring page is out of date"):
        refresh_monitoring(warehouse, config)
    with despite_failure(f"{as_of} is withdrawn, but the dates that rest on its snapshot were not checked"):
        if config.has_snapshots:
            _warn_of_dependants(warehouse, as_of, run_record(warehouse, withdrawn.run_id)["input_path"])
    return withdrawn


def _warn_of_dependants(warehouse: Warehouse, as_of: date, path: str) -> None:
    if str(as_of) not in path:
        return
    log.warning("While %s is there, the gate blocks the dates that look back on %s.", path, as_of)
    used = warehouse.read_dated("snapshots", [day for day in warehouse.dates() if day > as_of])
    if later := sorted(used["as_of_date"][used["source_file"].str.contains(str(as_of), na=False)]):
        log.warning(
            "Later scores rest on it. Once it is mended or moved away, run "
            "`scorehouse backfill --from %s --to %s --force`.",
            as_of,
            later[-1],
        )


def redraw(warehouse: Warehouse, config: Config, as_of: date) -> None:
    with despite_failure(f"{as_of} is published, but the monitoring page is out of date"):
        refresh_monitoring(warehouse, config)


@contextmanager
def despite_failure(consequence: str) -> Iterator[None]:
    """For what follows a publish: its failure is a warning, so that the date does not look unpublished."""
    try:
        yield
    except Exception as error:
        log.warning("%s: %s", consequence, first_line(error))

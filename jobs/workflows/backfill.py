"""Score a range of dates, carrying on past those that fail."""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, replace
from datetime import date
from typing import Literal

from credit_models.errors import DataError
from scorehouse.jobs.config.portfolio import Config
from scorehouse.jobs.engines.engine import Engine
from scorehouse.jobs.errors import DataRefused
from scorehouse.jobs.scoring.admission import Drop
from scorehouse.jobs.scoring.restating import plan_run
from scorehouse.jobs.storage.failures import StoreError
from scorehouse.jobs.storage.location import Location
from scorehouse.jobs.warehouse.interface import Warehouse
from scorehouse.jobs.workflows.backfill_dates import Hindrance
from scorehouse.jobs.workflows.scoring import measure_drift, record_skip, redraw, score_and_monitor

Outcome = Literal[
    "to score",
    "to restate",
    "published",
    "restated",
    "unchanged",
    "too early",
    "missing",
    "refused",
    "failed",
]


@dataclass(frozen=True)
class Day:
    """`path` is the file to score, if that is not the date's drop."""

    as_of: date
    model_version: str
    outcome: Outcome
    detail: str = ""
    path: Location | None = None


def plan_backfill(
    engine: Engine,
    warehouse: Warehouse,
    config: Config,
    dates: Mapping[date, Hindrance | None],
    model_version: str | None = None,
    *,
    force: bool = False,
) -> Iterator[Day]:
    """What each date needs, worked out when its turn comes. It changes no score."""
    for as_of, hindrance in dates.items():
        version = warehouse.models.choose(as_of, model_version).manifest.version
        try:
            need = plan_run(engine, warehouse, config, as_of, version, force=force)
        except (OSError, StoreError) as error:
            yield Day(as_of, version, "failed", str(error))
            continue
        if not need.to_score:
            yield Day(as_of, need.scored_by or version, "unchanged", need.why)
        elif hindrance and need.path is None and not (need.scored_by and hindrance[0] == "too early"):
            yield Day(as_of, version, *hindrance)
        else:
            yield Day(as_of, version, "to restate" if need.scored_by else "to score", need.why, need.path)


def run_backfill(
    engine: Engine, warehouse: Warehouse, config: Config, plan: Iterable[Day], accept: str | None = None
) -> Iterator[Day]:
    """Each date's outcome. The monitoring page is drawn once, at the end, however that comes."""
    try:
        for day in plan:
            yield _backfill_day(engine, warehouse, config, day, accept)
    finally:
        if dates := warehouse.dates():
            redraw(warehouse, config, dates[-1])


def _backfill_day(engine: Engine, warehouse: Warehouse, config: Config, day: Day, accept: str | None) -> Day:
    if day.outcome == "too early":
        return day
    if day.outcome in ("missing", "failed"):
        with warehouse.run("score", day.as_of) as run:
            run.facts.update(outcome=day.outcome, message=day.detail)
        return day
    if day.outcome == "unchanged":
        record_skip(warehouse, day.as_of, day.model_version, day.detail)
        if warehouse.read_dated("drift", [day.as_of]).empty:
            measure_drift(engine, warehouse, config, day.as_of, draw=False)
        return day
    try:
        scoring, drift = score_and_monitor(
            engine, warehouse, config, Drop(day.as_of, day.path, accept), day.model_version, draw=False
        )
    except Exception as error:
        refused = isinstance(error, DataRefused | DataError)
        return replace(day, outcome="refused" if refused else "failed", detail=str(error)[:1000])
    alerts = ", ".join(drift.loc[drift["status"] == "alert", "feature"])
    notes = [
        day.detail * scoring.restated,
        f"{scoring.scored:,} scored, {sum(scoring.rejected_by_cause.values()):,} rejected",
        *(f"accepted despite {check}".rstrip(".") for check in scoring.verdict.blockers),
        alerts and f"drift alert on {alerts}",
    ]
    return replace(
        day, outcome="restated" if scoring.restated else "published", detail="; ".join(filter(None, notes))
    )

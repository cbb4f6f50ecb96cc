"""Score a range of dates, carrying on past those that fail."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from datetime import date, timedelta
from pathlib import Path
from typing import TYPE_CHECKING, Literal

from credit_models.errors import DataError
from jobs import night
from jobs.ingest.arrival import missing_part
from jobs.config.portfolio import Config
from jobs.scoring.restating import need_of
from jobs.errors import DataRefused, UsageError
from jobs.warehouse.interface import Warehouse

if TYPE_CHECKING:
    from pyspark.sql import SparkSession

Outcome = Literal[
    "to score", "to restate", "published", "restated", "unchanged", "missing", "refused", "failed"
]


@dataclass(frozen=True)
class Day:
    """`path` is the file to score, if that is not the date's drop."""

    as_of: date
    model_version: str
    outcome: Outcome
    detail: str = ""
    path: Path | None = None


def plan_backfill(
    config: Config, first: date, last: date, model_version: str | None = None, *, force: bool = False
) -> Iterator[Day]:
    """What each date needs, worked out when its turn comes. It changes nothing and needs no Spark."""
    if last < first:
        raise UsageError(f"--to {last} is before --from {first}.")
    if first < last and "{date}" not in str(config.portfolio.path):
        raise UsageError(
            "portfolio.path has no {date} in it, so every date would get the same file's scores."
        )
    models = Warehouse(config.warehouse).models
    for offset in range((last - first).days + 1):
        as_of = first + timedelta(offset)
        yield _plan(config, as_of, models.choose(as_of, model_version).manifest.version, force)


def _plan(config: Config, as_of: date, version: str, force: bool) -> Day:
    try:
        need = need_of(config, as_of, version, force=force)
        if not need.to_score:
            return Day(as_of, need.scored_by or version, "unchanged", need.why)
        if need.path is None and (missing := missing_part(config, as_of)):
            return Day(as_of, version, "missing", missing)
    except OSError as error:
        return Day(as_of, version, "failed", str(error))
    return Day(as_of, version, "to restate" if need.scored_by else "to score", need.why, need.path)


def carry_out(
    session: Callable[[], "SparkSession"], config: Config, day: Day, accept: str | None = None
) -> Day:
    """`session` is called only when there is work for Spark."""
    if day.outcome in ("missing", "failed"):
        with Warehouse(config.warehouse).run("score", day.as_of) as run:
            run.facts.update(outcome=day.outcome, message=day.detail)
        return day
    if day.outcome == "unchanged":
        night.record_skip(config, day.as_of, day.model_version, day.detail)
        if night.lacks_drift(config, day.as_of):
            night.measure_drift(session(), config, day.as_of)
        return day
    spark = session()
    try:
        scoring = night.publish_night(spark, config, day.as_of, day.path, day.model_version, accept)
    except Exception as error:
        refused = isinstance(error, DataRefused | DataError)
        return replace(day, outcome="refused" if refused else "failed", detail=str(error)[:1000])
    drift = night.measure_drift(spark, config, day.as_of)
    if drift.empty:
        night.refresh_after_change(config, day.as_of)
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

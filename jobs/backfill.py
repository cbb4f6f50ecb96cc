"""Score a range of dates, carrying on past those that fail."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from datetime import date, timedelta
from typing import TYPE_CHECKING, Literal

from credit_models.errors import DataError
from jobs import night
from jobs.arrival import missing_part
from jobs.config.portfolio import Config
from jobs.errors import DataRefused, UsageError
from jobs.warehouse.registry import ModelVersion
from jobs.warehouse.store import Warehouse

if TYPE_CHECKING:
    from pyspark.sql import SparkSession

Outcome = Literal["to score", "published", "unchanged", "missing", "refused", "failed"]


@dataclass(frozen=True)
class Day:
    as_of: date
    model_version: str
    outcome: Outcome
    detail: str = ""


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
        yield _plan(config, as_of, models.choose(as_of, model_version), force)


def _plan(config: Config, as_of: date, version: ModelVersion, force: bool) -> Day:
    name = version.manifest.version
    try:
        if missing := missing_part(config, as_of):
            return Day(as_of, name, "missing", missing)
        reason = "forced" if force else night.reason_to_score(config, as_of, version)
    except OSError as error:
        return Day(as_of, name, "failed", str(error))
    return Day(as_of, name, "to score", reason) if reason else Day(as_of, name, "unchanged")


def carry_out(session: Callable[[], "SparkSession"], config: Config, day: Day) -> Day:
    """`session` is called only when there is work for Spark."""
    if day.outcome in ("missing", "failed"):
        with Warehouse(config.warehouse).run("score", day.as_of) as run:
            run.facts.update(outcome=day.outcome, message=day.detail)
        return day
    if day.outcome == "unchanged":
        night.record_skip(config, day.as_of, day.model_version)
        if night.lacks_drift(config, day.as_of):
            night.measure_drift(session(), config, day.as_of)
        return day
    spark = session()
    try:
        scoring = night.publish_night(spark, config, day.as_of, None, day.model_version)
    except Exception as error:
        refused = isinstance(error, DataRefused | DataError)
        return Day(day.as_of, day.model_version, "refused" if refused else "failed", str(error)[:1000])
    drift = night.measure_drift(spark, config, day.as_of)
    if drift.empty:
        night.refresh_after_change(config, day.as_of)
    counts = f"{scoring.scored:,} scored, {sum(scoring.rejected_by_cause.values()):,} rejected"
    alerts = ", ".join(drift.loc[drift["status"] == "alert", "feature"])
    return Day(day.as_of, day.model_version, "published", counts + (alerts and f"; drift alert on {alerts}"))

"""Which dates of a range a backfill takes."""

from collections.abc import Sequence
from datetime import date, timedelta
from typing import Literal

from credit_models.behaviour.calendar import month_end
from scorehouse.jobs.config.catalog import CatalogTable
from scorehouse.jobs.config.data import is_dated
from scorehouse.jobs.config.portfolio import Config
from scorehouse.jobs.engines.engine import Engine
from scorehouse.jobs.errors import UsageError
from scorehouse.jobs.ingest.arrival import drop_dates, missing_part
from scorehouse.jobs.ingest.catalog import no_rows, rows_by_day
from scorehouse.jobs.ingest.snapshots.finder import SnapshotFinder
from scorehouse.jobs.ingest.snapshots.windows import LookBack
from scorehouse.jobs.scoring.snapshots import dated_inputs
from scorehouse.jobs.storage.failures import StoreError
from scorehouse.jobs.warehouse.interface import Warehouse

Every = Literal["day", "week", "month-end"]
Hindrance = tuple[Literal["missing", "too early", "failed"], str]


def backfill_dates(
    engine: Engine,
    warehouse: Warehouse,
    config: Config,
    first: date,
    last: date,
    every: Every | None,
    model_version: str | None,
) -> dict[date, Hindrance | None]:
    """Each with what keeps it from being scored. Without `every`, they follow the snapshots or the drops."""
    if last < first:
        raise UsageError(f"--to {last} is before --from {first}.")
    schema = dated_inputs(config, warehouse.models.choose(last, model_version).manifest)
    if schema is None:
        path = config.portfolio.path
        is_table = isinstance(path, CatalogTable)
        if first < last and not is_dated(path):
            lack = (
                "portfolio.table has no `date` beside it"
                if is_table
                else "portfolio.path has no {date} in it"
            )
            raise UsageError(f"{lack}, so every date would get the same file's scores.")
        table = path if isinstance(path, CatalogTable) and is_dated(path) else None
        held = list(rows_by_day(engine, table)) if table else [] if every else drop_dates(config)
        days = _every(every, first, last) if every else _like([*held, *warehouse.dates()], first, last)
        return {
            day: ("missing", no_rows(table, day, {})) if table and day not in held else _lacking(config, day)
            for day in days
        }

    with warehouse.run("snapshots") as run:
        finder = SnapshotFinder(engine, warehouse, config, schema, run.scratch)
        held, calendar = finder.dates(), finder.calendar
    back, drops = LookBack.of(calendar, schema), drop_dates(config)

    def hindrance(day: date) -> Hindrance | None:
        has_snapshot = day in held or (day == month_end(day) and calendar.slot(day) in calendar.slot(held))
        if not has_snapshot:
            return "missing", f"There is no snapshot of {day}."
        if back.precedes(held[0], day):
            return "too early", f"its past begins before the first snapshot, that of {held[0]}"
        return _lacking(config, day) if day in drops else None

    days = _every(every, first, last) if every else [day for day in held if first <= day <= last]
    if not days:
        found = f" They run from {held[0]} to {held[-1]}." if held else ""
        raise UsageError(f"No snapshot is dated from {first} to {last}.{found}")
    return {day: hindrance(day) for day in days}


def _lacking(config: Config, day: date) -> Hindrance | None:
    try:
        return ("missing", missing) if (missing := missing_part(config, day)) else None
    except (OSError, StoreError) as error:
        return "failed", str(error)


def _days(first: date, last: date) -> list[date]:
    return [first + timedelta(offset) for offset in range((last - first).days + 1)]


def _every(every: Every, first: date, last: date) -> list[date]:
    days = _days(first, last)
    if every != "month-end":
        return days[:: 7 if every == "week" else 1]
    if not (ends := [day for day in days if day == month_end(day)]):
        raise UsageError(f"No month ends from {first} to {last}.")
    return ends


def _like(known: Sequence[date], first: date, last: date) -> list[date]:
    """Month-ends, or one day of the week, if the portfolio has never had a drop on any other day."""
    days, count = _days(first, last), len(set(known))
    if count > 1 and all(day == month_end(day) for day in known):
        return [day for day in days if day == month_end(day)] or days
    if count > 2 and len({day.weekday() for day in known}) == 1:
        return [day for day in days if day.weekday() == known[0].weekday()] or days
    return days

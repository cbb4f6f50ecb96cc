"""Whether a date's drop has arrived whole. Airflow's sensor asks this, so it imports no Spark."""

import time
from contextlib import suppress
from datetime import date
from math import ceil
from typing import TYPE_CHECKING

from scorehouse.jobs.config.catalog import CatalogTable, Input
from scorehouse.jobs.config.data import dated, is_dated
from scorehouse.jobs.config.portfolio import Config
from scorehouse.jobs.ingest.formats.listing import delta_around, last_change
from scorehouse.jobs.storage.location import Location

if TYPE_CHECKING:
    from scorehouse.jobs.ingest.formats.delta import DeltaLog

# The exit status with which a command tells the sensor to ask again: EX_TEMPFAIL.
NOT_YET = 75


def is_there(path: Input) -> bool:
    """Only Spark could deny it of a catalog's table. A Delta partition's folder says nothing either way."""
    if isinstance(path, CatalogTable):
        return True
    log = _delta_log(path) if "=" in path.name else None
    return len(log.adds) > 0 if log else path.exists()


def drop_dates(config: Config) -> list[date]:
    """The dates that have a drop, earliest first. Those of a catalog's table are not among them."""
    path = config.portfolio.path
    if isinstance(path, CatalogTable) or not is_dated(path):
        return []
    entry = path
    while is_dated(entry.parent):
        entry = entry.parent
    names, found = _names_in(entry.parent), set()
    for name in names:
        with suppress(ValueError):
            found.add(date.fromisoformat(name[entry.name.index("{date}") :][: len("YYYY-MM-DD")]))
    return sorted(
        day
        for day in found
        if (entry == path and dated(path, day).name in names) or is_there(dated(path, day))
    )


def falls_to_history(config: Config, as_of: date) -> bool:
    """A snapshot that has no drop is sought there."""
    drop = dated(config.portfolio.path, as_of)
    return config.has_snapshots and not is_there(drop) and is_there(config.history.path)


def source_of(config: Config, as_of: date) -> Input:
    return config.history.path if falls_to_history(config, as_of) else dated(config.portfolio.path, as_of)


def missing_part(config: Config, as_of: date) -> str | None:
    """Which of the drop, its control count and its marker is not there."""
    paths = filter(None, [config.portfolio.path, config.portfolio.control_count, config.schedule.marker])
    absent = next((dated(path, as_of) for path in paths if not is_there(dated(path, as_of))), None)
    return f"There is no {absent}." if absent else None


def missing_marker(config: Config, as_of: date) -> str | None:
    marker = config.schedule.marker and dated(config.schedule.marker, as_of)
    return f"There is no {marker}." if marker and not marker.exists() else None


def reason_to_wait(config: Config, as_of: date) -> str | None:
    """For a catalog's table that has no marker, ask `reason_table_is_not_ready`."""
    if falls_to_history(config, as_of) and _may_be_in_history(config, as_of):
        return None
    if (missing := missing_part(config, as_of)) or config.schedule.marker:
        return missing
    drop = dated(config.portfolio.path, as_of)
    assert not isinstance(drop, CatalogTable)
    try:
        changed = _last_change(drop)
    except FileNotFoundError:
        return f"Files in {drop} are still being moved."
    if config.has_snapshots and not is_dated(config.portfolio.path) and date.fromtimestamp(changed) < as_of:
        return f"{drop} has not changed since before {as_of}."
    quiet = max(time.time() - changed, 0)
    return f"{drop} changed {quiet:.0f} s ago." if quiet < 60 * config.schedule.quiet_minutes else None


def _may_be_in_history(config: Config, as_of: date) -> bool:
    """Its drop is long overdue, and the history was written after it. `score` finds out, and says so if not."""
    schedule, history = config.schedule, config.history.path
    is_overdue = (schedule.today - as_of).days > schedule.lag_days + ceil(schedule.wait_hours / 24)
    return is_overdue and (
        isinstance(history, CatalogTable) or date.fromtimestamp(_last_change(history)) >= as_of
    )


def _last_change(path: Location) -> float:
    return log.last_change() if (log := _delta_log(path)) else last_change(path)


def _names_in(folder: Location) -> set[str]:
    if log := _delta_log(folder):
        return log.folder_names()
    return {entry.name for entry in folder.iterdir()} if folder.is_dir() else set()


def _delta_log(path: Location) -> "DeltaLog | None":
    if not (around := delta_around(path)):
        return None
    # It imports Arrow, which parsing a DAG should not.
    from scorehouse.jobs.ingest.formats.delta import DeltaLog

    return DeltaLog(*around)

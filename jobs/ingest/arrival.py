"""Whether a date's drop has arrived whole. Airflow's sensor asks this, so it imports no Spark."""

import time
from contextlib import suppress
from datetime import date
from pathlib import Path

from scorehouse.jobs.config.data import dated, is_dated
from scorehouse.jobs.config.portfolio import Config


def drop_dates(config: Config) -> list[date]:
    """The dates that have a drop, earliest first."""
    path = config.portfolio.path
    if not is_dated(path):
        return []
    folder = next(each for each in path.parents if not is_dated(each))
    before = path.parts[len(folder.parts)].partition("{date}")[0]
    found = set()
    for entry in folder.iterdir() if folder.is_dir() else ():
        with suppress(ValueError):
            found.add(date.fromisoformat(entry.name[len(before) :][: len("YYYY-MM-DD")]))
    return sorted(day for day in found if dated(path, day).exists())


def source_of(config: Config, as_of: date) -> Path:
    """The date's drop or, for a snapshot that has none, the history."""
    drop, history = dated(config.portfolio.path, as_of), config.history.path
    return history if config.has_snapshots and not drop.exists() and history.exists() else drop


def missing_part(config: Config, as_of: date) -> str | None:
    """Which of the drop, its control count and its marker is not there."""
    paths = filter(None, [config.portfolio.path, config.portfolio.control_count, config.schedule.marker])
    absent = [dated(path, as_of) for path in paths if not dated(path, as_of).exists()]
    return f"There is no {absent[0]}." if absent else None


def missing_marker(config: Config, as_of: date) -> str | None:
    marker = config.schedule.marker and dated(config.schedule.marker, as_of)
    return f"There is no {marker}." if marker and not marker.exists() else None


def reason_to_wait(config: Config, as_of: date) -> str | None:
    if (missing := missing_part(config, as_of)) or config.schedule.marker:
        return missing
    drop = dated(config.portfolio.path, as_of)
    try:
        # Unlike the time of modification, which copying tools carry over, this one moves with every write.
        changed = max(each.stat().st_ctime for each in [drop, *drop.rglob("*")])
    except FileNotFoundError:
        return f"Files in {drop} are still being moved."
    if config.has_snapshots and not is_dated(config.portfolio.path) and date.fromtimestamp(changed) < as_of:
        return f"{drop} has not changed since before {as_of}."
    quiet = time.time() - changed
    return f"{drop} changed {quiet:.0f} s ago." if quiet < 60 * config.schedule.quiet_minutes else None

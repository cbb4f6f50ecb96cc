"""Whether a date's drop has arrived whole. Airflow's sensor asks this, so it imports no Spark."""

import time
from datetime import date

from scorehouse.jobs.config.data import dated
from scorehouse.jobs.config.portfolio import Config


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
    quiet = time.time() - changed
    return f"{drop} changed {quiet:.0f} s ago." if quiet < 60 * config.schedule.quiet_minutes else None

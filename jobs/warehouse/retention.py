"""Remove what the retention rule no longer keeps. Scores, rejects, models and run records are never removed."""

import shutil
from collections import Counter
from datetime import UTC, date, datetime, timedelta
from pathlib import Path

from jobs.config.operations import Retention
from jobs.warehouse import disk
from jobs.warehouse.layout import Layout, run_in
from jobs.warehouse.publish import JOURNAL, versions_in
from jobs.warehouse.runs import start_of
from jobs.warehouse.store import Warehouse


def apply_retention(warehouse: Warehouse, rule: Retention, now: datetime | None = None) -> Counter[str]:
    """Gives the number removed, by kind."""
    layout, now, removed = warehouse.layout, now or datetime.now(UTC), Counter[str]()
    for as_of in warehouse.dates():
        # A date that is being published is left for the next time, so that dates never wait for each other.
        with disk.locked(layout.lock(as_of), wait=False) as free:
            if free and not layout.pending(as_of).exists():
                for kind, folder in _expired(layout, as_of, rule, now):
                    disk.discard(folder, layout.trash)
                    removed[kind] += 1
    for kind, files, days in (
        ("logs", layout.logs.glob("spark-*.log"), rule.log_days),
        ("partial files", layout.work.glob("*.partial"), 1),
    ):
        for file in (file for file in files if _older(file, days, now)):
            file.unlink(missing_ok=True)
            removed[kind] += 1
    for leftover in layout.trash.glob("*"):
        shutil.rmtree(leftover, ignore_errors=True)
    return removed


def _expired(layout: Layout, as_of: date, rule: Retention, now: datetime) -> list[tuple[str, Path]]:
    expired = []
    for shelf in (layout.replaced(as_of), layout.withdrawn(as_of)):
        kept = versions_in(shelf)
        expired += [
            ("replaced versions", version)
            for version in kept
            if version not in kept[-rule.replaced_versions :]
            or _older(version / JOURNAL, rule.replaced_days, now)
        ]
    inputs = layout.partition("inputs", as_of)
    if (
        rule.inputs_days
        and (run_id := run_in(inputs))
        and now - start_of(run_id) > timedelta(rule.inputs_days)
    ):
        expired.append(("dates of inputs", inputs))
    return expired


def _older(file: Path, days: int, now: datetime) -> bool:
    try:
        return file.stat().st_mtime < (now - timedelta(days)).timestamp()
    except FileNotFoundError:
        return False

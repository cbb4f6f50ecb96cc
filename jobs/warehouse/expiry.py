"""What the retention rule no longer keeps. Published scores, models and run records are never removed."""

import json
from collections.abc import Collection, Sequence
from datetime import datetime, timedelta
from pathlib import Path

import pyarrow as pa

from scorehouse.jobs.config.expressions import name_key
from scorehouse.jobs.config.operations import Retention
from scorehouse.jobs.storage.files import open_parquet
from scorehouse.jobs.storage.location import Location
from scorehouse.jobs.warehouse.interface import Registry
from scorehouse.jobs.warehouse.names import start_of
from scorehouse.jobs.warehouse.small_files import table_bytes
from scorehouse.jobs.warehouse.tables import ROW_NUMBER

# The kinds of thing that are counted as they are removed.
VERSIONS, INPUTS, REJECTED_VALUES = "replaced versions", "dates of inputs", "rejected rows' values"
LOGS, LEFTOVERS = "logs", "partial files"


def limits_dates(rule: Retention) -> bool:
    return bool(rule.replaced_versions or rule.replaced_days or rule.inputs_days)


def outlived(left_at: Sequence[datetime], rule: Retention, now: datetime) -> list[bool]:
    """For each of a date's replaced versions, or of its withdrawn ones, oldest first."""
    too_many = len(left_at) - (rule.replaced_versions or len(left_at))
    return [
        place < too_many or bool(rule.replaced_days and now - moment > timedelta(rule.replaced_days))
        for place, moment in enumerate(left_at)
    ]


def inputs_expired(run_id: str, rule: Retention, now: datetime) -> bool:
    return bool(rule.inputs_days and now - start_of(run_id) > timedelta(rule.inputs_days))


def remove_older(folder: Path, pattern: str, days: int, now: datetime) -> int:
    old = [file for file in folder.glob(pattern) if _older(file, days, now)]
    for file in old:
        file.unlink(missing_ok=True)
    return len(old)


def columns_read(models: Registry, version: str | None) -> set[str]:
    if version is None or version not in models.versions():
        return set()
    inputs = models.load(version).manifest.inputs
    return {name_key(name) for name in [*inputs.read, inputs.key or ""]}


def trimmed_rejects(file: Location, read: Collection[str] | None) -> tuple[int, bytes]:
    """How many rows lose values and, if any do, the new file. With None for the columns read, all values go."""
    with open_parquet(file) as stored:
        table = stored.read()
    before = table["raw"].to_pylist()
    after = [
        raw and _trimmed(raw, cause, read)
        for raw, cause in zip(before, table["cause"].to_pylist(), strict=True)
    ]
    if not (changed := sum(old != new for old, new in zip(before, after, strict=True))):
        return 0, b""
    return changed, table_bytes(
        table.set_column(table.column_names.index("raw"), "raw", pa.array(after, pa.string()))
    )


def _trimmed(raw: str, cause: str, read: Collection[str] | None) -> str:
    """Format 1 kept every column, and no row number."""
    values = json.loads(raw)
    kept = {
        name: value
        for name, value in values.items()
        if name == ROW_NUMBER
        or (
            read is not None
            and (ROW_NUMBER in values or name_key(name) in read or f"{name} is not " in cause)
        )
    }
    return raw if kept == values else json.dumps(kept, ensure_ascii=False, separators=(",", ":"))


def _older(file: Path, days: int, now: datetime) -> bool:
    try:
        return file.stat().st_mtime < (now - timedelta(days)).timestamp()
    except FileNotFoundError:
        return False

"""Remove what the retention rule no longer keeps. Published scores, models and run records are never removed."""

import json
import shutil
from collections import Counter
from collections.abc import Collection, Iterator
from datetime import UTC, date, datetime, timedelta
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq

from scorehouse.jobs.config.operations import Retention
from scorehouse.jobs.config.schema import name_key
from scorehouse.jobs.warehouse.local import disk
from scorehouse.jobs.warehouse.local.layout import Layout, run_in
from scorehouse.jobs.warehouse.local.publish import JOURNAL, versions_in
from scorehouse.jobs.warehouse.local.registry import Registry
from scorehouse.jobs.warehouse.local.runs import recorded_facts, start_of
from scorehouse.jobs.warehouse.tables import ROW_NUMBER


def apply_retention(
    layout: Layout, rule: Retention, now: datetime | None = None, *, thorough: bool = False
) -> Counter[str]:
    """Gives the number removed, by kind. `thorough` also reads every date's rejects for values not to be kept."""
    now, removed = now or datetime.now(UTC), Counter[str]()
    limited = thorough or rule.replaced_versions or rule.replaced_days or rule.inputs_days
    for as_of in layout.dates() if limited else ():
        # A date that is being published is left for the next time, so that dates never wait for each other.
        with disk.locked(layout.lock(as_of), wait=thorough) as free:
            if free and not layout.pending(as_of).exists():
                removed.update(_prune_shelves(layout, as_of, rule, now))
                removed.update(_prune_values(layout, as_of, rule, now, thorough))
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


def _prune_shelves(layout: Layout, as_of: date, rule: Retention, now: datetime) -> Iterator[str]:
    for shelf in (layout.replaced(as_of), layout.withdrawn(as_of)):
        kept = versions_in(shelf)
        for version in kept:
            too_many = version not in kept[-(rule.replaced_versions or len(kept)) :]
            if too_many or (rule.replaced_days and _older(version / JOURNAL, rule.replaced_days, now)):
                disk.discard(version, layout.trash)
                yield "replaced versions"


def _prune_values(
    layout: Layout, as_of: date, rule: Retention, now: datetime, thorough: bool
) -> Iterator[str]:
    """What was read about each account: in the live tables, and in those replaced or withdrawn."""
    shelved = [*versions_in(layout.replaced(as_of)), *versions_in(layout.withdrawn(as_of))]
    tables = ("inputs", "attributes", "rejects")
    live = [layout.partition(table, as_of) for table in tables]
    for inputs, attributes, rejects in [
        live,
        *([version / table for table in tables] for version in shelved),
    ]:
        if not (run_id := run_in(inputs) or run_in(rejects)):
            continue
        expired = bool(rule.inputs_days and now - start_of(run_id) > timedelta(rule.inputs_days))
        if thorough or (expired and inputs.exists()):
            read = None if expired else _columns_read(layout, run_id)
            for file in rejects.glob("*.parquet"):
                yield from ["rejected rows' values"] * _trim_rejects(file, read, layout.work)
        if expired and attributes.exists():
            disk.discard(attributes, layout.trash)
        if expired and inputs.exists():
            disk.discard(inputs, layout.trash)
            yield "dates of inputs"


def _columns_read(layout: Layout, run_id: str) -> set[str]:
    version = recorded_facts(layout, run_id).get("model_version")
    if version not in Registry(layout).versions():
        return set()
    inputs = Registry(layout).load(version).manifest.inputs
    return {name_key(name) for name in [*inputs.read, inputs.key or ""]}


def _trim_rejects(file: Path, read: Collection[str] | None, scratch: Path) -> int:
    """Gives the number of rows that lost values. With None for the columns read, all values go."""
    with pq.ParquetFile(file) as stored:
        table = stored.read()
    before = table["raw"].to_pylist()
    after = [
        raw and _trimmed(raw, cause, read)
        for raw, cause in zip(before, table["cause"].to_pylist(), strict=True)
    ]
    if after != before:
        sink = pa.BufferOutputStream()
        pq.write_table(
            table.set_column(table.column_names.index("raw"), "raw", pa.array(after, pa.string())), sink
        )
        disk.write_whole(file, sink.getvalue().to_pybytes(), scratch)
    return sum(old != new for old, new in zip(before, after, strict=True))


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

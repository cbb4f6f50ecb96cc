"""Remove from a folder what the retention rule no longer keeps."""

import shutil
from collections import Counter
from collections.abc import Iterator
from datetime import UTC, date, datetime

from scorehouse.jobs.config.operations import Retention
from scorehouse.jobs.warehouse import expiry
from scorehouse.jobs.warehouse.local import disk
from scorehouse.jobs.warehouse.local.layout import Layout, run_in
from scorehouse.jobs.warehouse.local.publish import left_at, versions_in
from scorehouse.jobs.warehouse.local.registry import LocalRegistry
from scorehouse.jobs.warehouse.local.runs import recorded_facts


def apply_retention(
    layout: Layout, rule: Retention, now: datetime | None = None, *, thorough: bool = False
) -> Counter[str]:
    """Gives the number removed, by kind. `thorough` also reads every date's rejects for values not to be kept."""
    now, removed = now or datetime.now(UTC), Counter[str]()
    for as_of in layout.dates() if thorough or expiry.limits_dates(rule) else ():
        # A date that is being published is left for the next time, so that dates never wait for each other.
        with disk.locked(layout.lock(as_of), wait=thorough) as free:
            if free and not layout.pending(as_of).exists():
                removed.update(_prune_shelves(layout, as_of, rule, now))
                removed.update(_prune_values(layout, as_of, rule, now, thorough))
    removed[expiry.LOGS] = expiry.remove_older(layout.logs, "spark-*.log", rule.log_days, now)
    removed[expiry.LEFTOVERS] = expiry.remove_older(layout.work, "*.partial", 1, now)
    for leftover in layout.trash.glob("*"):
        shutil.rmtree(leftover, ignore_errors=True)
    return +removed


def _prune_shelves(layout: Layout, as_of: date, rule: Retention, now: datetime) -> Iterator[str]:
    for shelf in (layout.replaced(as_of), layout.withdrawn(as_of)):
        kept = versions_in(shelf)
        for version, outlived in zip(kept, expiry.outlived(list(map(left_at, kept)), rule, now), strict=True):
            if outlived:
                disk.discard(version, layout.trash)
                yield expiry.VERSIONS


def _prune_values(
    layout: Layout, as_of: date, rule: Retention, now: datetime, thorough: bool
) -> Iterator[str]:
    """What was read about each account: in the live tables, and in those replaced or withdrawn."""
    shelved = [*versions_in(layout.replaced(as_of)), *versions_in(layout.withdrawn(as_of))]
    tables = ("inputs", "attributes", "rejects")
    live = [layout.partition(table, as_of) for table in tables]
    for inputs, attributes, rejects in [
        live,
        *([folder / table for table in tables] for folder in shelved),
    ]:
        if not (run_id := run_in(inputs) or run_in(rejects)):
            continue
        expired = expiry.inputs_expired(run_id, rule, now)
        if thorough or (expired and inputs.exists()):
            version = recorded_facts(layout, run_id).get("model_version")
            read = None if expired else expiry.columns_read(LocalRegistry(layout), version)
            for file in rejects.glob("*.parquet"):
                changed, content = expiry.trimmed_rejects(file, read)
                if changed:
                    disk.write_whole(file, content, layout.work)
                yield from [expiry.REJECTED_VALUES] * changed
        if expired and attributes.exists():
            disk.discard(attributes, layout.trash)
        if expired and inputs.exists():
            disk.discard(inputs, layout.trash)
            yield expiry.INPUTS

"""One attempt at a job. Its tasks write into the tables' folders, where no reader looks until the log says so."""

import json
import secrets
import tempfile
from collections import Counter, defaultdict
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from datetime import date
from functools import partial
from pathlib import Path
from typing import Any

import pandas as pd
import pyarrow as pa

from scorehouse.jobs.errors import ScorehouseError
from scorehouse.jobs.storage.failures import StoreError
from scorehouse.jobs.storage.files import at_once, remove_tree
from scorehouse.jobs.storage.location import Location, Url
from scorehouse.jobs.warehouse.delta.dates import Dates
from scorehouse.jobs.warehouse.delta.leases import Holder, Lease, this_machine
from scorehouse.jobs.warehouse.delta.table import File
from scorehouse.jobs.warehouse.interface import Batch
from scorehouse.jobs.warehouse.names import file_name, partition_name, run_of
from scorehouse.jobs.warehouse.part_files import write_files
from scorehouse.jobs.warehouse.recording import new_run, note_interruption, record, recording, warn_unrecorded
from scorehouse.jobs.warehouse.small_files import PER_RUN, parquet_bytes
from scorehouse.jobs.warehouse.tables import DATED_TABLES

_BY_TASK = "task"


def unique_name(run_id: str, kind: str = "") -> str:
    """A file that a Delta log may list is never written twice."""
    return f"part-{kind}{secrets.token_hex(8)}-{run_id}.parquet"


def write_small(
    root: Url, as_of: date, run_id: str, tables: Mapping[str, pd.DataFrame]
) -> dict[str, list[File]]:
    def write(table: str) -> list[File]:
        name, content = unique_name(run_id), parquet_bytes(tables[table], DATED_TABLES[table], run_id)
        (root / table / partition_name(as_of) / name).write_bytes(content)
        return [File(name, len(content), len(tables[table]))]

    return dict(zip(tables, at_once(write, tables), strict=True))


def write_part(
    root: Url, as_of: date, run_id: str, schemas: Mapping[str, pa.Schema], batches: Iterable[Batch]
) -> str:
    """The part's name says all that a commit needs to know of its files."""
    name = unique_name(run_id, _BY_TASK)
    files = {table: root / table / partition_name(as_of) / name for table in schemas}
    return json.dumps([name, write_files(files, run_id, schemas, batches)])


class StoreRun:
    """`in_doubt` is set while a commit may be on its way to the store."""

    def __init__(self, root: Url, run_id: str, facts: dict[str, Any], lease: Lease) -> None:
        self.root, self.id, self.facts, self.lease = root, run_id, facts, lease
        self.staging = root / "_work/staging" / run_id
        self.scratch: Location = lease.holder.scratch or self.staging
        self.small: dict[str, pd.DataFrame] = {}
        self.parts = defaultdict[str, list[File]](list)
        self.written: set[str] = set()
        self.in_doubt = False

    def write(self, table: str, rows: pd.DataFrame) -> None:
        (self.root / table / file_name(self.id)).write_bytes(parquet_bytes(rows, PER_RUN[table], self.id))

    def stage(self, table: str, rows: pd.DataFrame) -> None:
        self.small[table] = rows.copy()

    def part_writer(self, schemas: Mapping[str, pa.Schema]) -> Callable[[Iterable[Batch]], str]:
        if not (as_of := self.lease.holder.as_of):
            raise ValueError("Only a run for a date writes dated tables.")
        self.written.update(schemas)
        return partial(write_part, self.root, as_of, self.id, schemas)

    def stage_parts(self, parts: Sequence[str]) -> dict[str, int]:
        totals = Counter[str]()
        for part in parts:
            name, files = json.loads(part)
            for table, (size, rows) in files.items():
                totals[table] += rows
                # A table with no rows keeps one file, for its schema.
                if rows or (part == parts[-1] and not totals[table]):
                    self.parts[table].append(File(name, size, rows))
        return totals


@contextmanager
def recorded_run(
    root: Url, dates: Dates, job: str, as_of: date | None, on_cluster: bool
) -> Iterator[StoreRun]:
    """Its scratch is in the store only if tasks may run on other machines."""
    run_id, facts = new_run(job, as_of)
    with tempfile.TemporaryDirectory(prefix=f"scorehouse-{run_id}-", ignore_cleanup_errors=True) as scratch:
        lease = Lease(
            dates.leases / f"run-{run_id}", Holder(as_of=as_of, scratch=None if on_cluster else Path(scratch))
        )
        lease.take()
        run = StoreRun(root, run_id, facts, lease)
        with recording(run, partial(_close_own, run, dates)):
            try:
                yield run
            except Exception as error:
                # If it was taken for dead, its files were deleted under it, and that is the cause to give.
                if not isinstance(error, StoreError):
                    with suppress(StoreError):
                        lease.require_held()
                raise


def _close_own(run: StoreRun, dates: Dates) -> None:
    try:
        _close(run, dates)
    except ScorehouseError as error:
        warn_unrecorded(run, error)
    finally:
        run.lease.leave()


def close_abandoned(root: Url, dates: Dates, run_id: str, facts: dict[str, Any], lease: Lease) -> None:
    """Record a run whose process has died, and remove what it had written but not published."""
    run = StoreRun(root, run_id, facts, lease)
    run.in_doubt, run.written = True, set(DATED_TABLES)
    _close(run, dates)
    scratch = lease.holder.scratch
    if (
        scratch
        and lease.holder.machine == this_machine()
        and scratch.name.startswith(f"scorehouse-{run_id}-")
    ):
        remove_tree(scratch)


def _close(run: StoreRun, dates: Dates) -> None:
    as_of, published = run.lease.holder.as_of, False
    if run.in_doubt:
        run.lease.revoke()
        if as_of and any(run.id in (each.run_id, each.restoring) for each in dates.publications.under(as_of)):
            dates.fence(run.id)
    if as_of and run.written:
        published = _sweep(run, dates, as_of)
    note_interruption(run.facts, published=published)
    at_once(
        lambda step: step(),
        [partial(remove_tree, run.staging), *([partial(record, run)] if run.facts else [])],
    )
    run.lease.release()


def _sweep(run: StoreRun, dates: Dates, as_of: date) -> bool:
    """Delete the files that it did not publish, such as those of a task's failed attempt. Gives whether it did any."""
    published = dates.lineage(as_of).all.get(run.id)
    listed = {url for table in run.written for url in dates.files(published, table)} if published else set()
    # Once it is published, other commands may be adding files of their own.
    start = f"part-{_BY_TASK}" if published else "part-"
    files = files_of(run.root, as_of, run.id, run.written)
    at_once(Url.unlink, [url for url in files if url.name.startswith(start) and url not in listed])
    if not published:
        dates.publications.url(as_of, run.id).unlink()
    return bool(published)


def files_of(root: Url, as_of: date, run_id: str, tables: Collection[str]) -> list[Url]:
    """All that bear the run's name."""
    listings = at_once(Url.listing, [root / table / partition_name(as_of) for table in tables])
    return [url for listing in listings for url in listing if run_of(url.name) == run_id]

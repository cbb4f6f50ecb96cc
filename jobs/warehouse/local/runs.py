"""One attempt at a job: its id, its scratch folder and its row in the `runs` table."""

import os
import shutil
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from datetime import date
from functools import partial
from pathlib import Path
from typing import Any

import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq

from scorehouse.jobs.warehouse.interface import Batch
from scorehouse.jobs.warehouse.local import disk
from scorehouse.jobs.warehouse.local.layout import Layout, run_in
from scorehouse.jobs.warehouse.local.parts import write_part
from scorehouse.jobs.warehouse.names import file_name
from scorehouse.jobs.warehouse.recording import new_run, note_interruption, record, recording, warn_unrecorded
from scorehouse.jobs.warehouse.small_files import PER_RUN, parquet_bytes, read_row
from scorehouse.jobs.warehouse.tables import DATED_TABLES

# A backfill looks through all earlier runs for each date, and the record of one that has ended never changes.
_ENDED: dict[tuple[str, int], dict[str, Any]] = {}


class LocalRun:
    def __init__(self, run_id: str, layout: Layout, facts: dict[str, Any]) -> None:
        self.id, self.layout, self.facts, self.scratch = run_id, layout, facts, layout.staging / run_id

    def write(self, table: str, rows: pd.DataFrame) -> None:
        content = parquet_bytes(rows, PER_RUN[table], self.id)
        disk.write_whole(self.layout.root / table / file_name(self.id), content, self.scratch)

    def stage(self, table: str, rows: pd.DataFrame) -> None:
        self._staged(table, 0).write_bytes(parquet_bytes(rows, DATED_TABLES[table], self.id))

    def part_writer(self, schemas: Mapping[str, pa.Schema]) -> Callable[[Iterable[Batch]], str]:
        return partial(write_part, self.scratch, self.id, schemas)

    def stage_parts(self, parts: Sequence[str]) -> dict[str, int]:
        rows = Counter[str]()
        for number, part in enumerate(parts):
            for file in list((self.scratch / part).iterdir()):
                rows[file.name] += (size := pq.read_metadata(file).num_rows)
                # A table with no rows keeps one file, for its schema.
                if size or (part == parts[-1] and not rows[file.name]):
                    file.rename(self._staged(file.name, number))
        return rows

    def _staged(self, table: str, number: int) -> Path:
        (folder := self.layout.staged(self.id) / table).mkdir(parents=True, exist_ok=True)
        return folder / file_name(self.id, number)


@contextmanager
def recorded_run(layout: Layout, job: str, as_of: date | None) -> Iterator[LocalRun]:
    """The run holds a lock for life, so that a killed one is found."""
    run_id, facts = new_run(job, as_of)
    run = LocalRun(run_id, layout, facts)
    with disk.locked(layout.lock(run.id)):
        run.scratch.mkdir(parents=True)
        with recording(run, partial(_close, run)):
            yield run


def recorded_facts(layout: Layout, run_id: str) -> dict[str, Any]:
    """A run's row, or nothing if it has none."""
    return next(iter(run_records(layout, run_id)), {})


def run_records(layout: Layout, run_id: str = "*") -> list[dict[str, Any]]:
    folder = layout.root / "runs"
    if run_id != "*":
        return [read_row(path) for path in folder.glob(file_name(run_id))]
    files = sorted((each.path, each.inode()) for each in os.scandir(folder)) if folder.is_dir() else []
    return [dict(_ENDED.get(file) or _record(*file)) for file in files if file[0].endswith(".parquet")]


def _record(path: str, inode: int) -> dict[str, Any]:
    record = read_row(Path(path))
    if record["outcome"] != "running":
        _ENDED[path, inode] = record
    return record


def close_abandoned_runs(layout: Layout) -> None:
    """Record the runs whose processes have died, and remove what they had staged."""
    for scratch in layout.staging.glob("*_*"):
        with disk.locked(layout.lock(scratch.name), wait=False) as abandoned:
            if not abandoned:
                continue
            run = LocalRun(scratch.name, layout, recorded_facts(layout, scratch.name))
            as_of = run.facts.get("as_of_date")
            published = as_of is not None and run_in(layout.partition("scores", as_of)) == run.id
            note_interruption(run.facts, published=published)
            _close(run)


def _close(run: LocalRun) -> None:
    # The staged files go first: on a full disk, they hold the room that the record needs.
    for path in run.scratch.glob("*"):
        shutil.rmtree(path, ignore_errors=True) if path.is_dir() else path.unlink(missing_ok=True)
    try:
        if run.facts and run.scratch.exists():
            record(run)
    except OSError as error:
        warn_unrecorded(run, error)
        return
    shutil.rmtree(run.scratch, ignore_errors=True)
    run.layout.lock(run.id).unlink(missing_ok=True)

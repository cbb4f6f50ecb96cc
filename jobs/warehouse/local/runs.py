"""One attempt at a job: its id, its scratch folder and its row in the `runs` table."""

import logging
import os
import secrets
import shutil
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from datetime import UTC, date, datetime
from functools import partial
from pathlib import Path
from typing import Any

import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq

from credit_models.errors import DataError
from scorehouse.jobs.errors import DataRefused
from scorehouse.jobs.warehouse.interface import Batch
from scorehouse.jobs.warehouse.local import disk
from scorehouse.jobs.warehouse.local.layout import Layout, file_name, run_in
from scorehouse.jobs.warehouse.local.parts import write_part
from scorehouse.jobs.warehouse.local.small_files import read_row
from scorehouse.jobs.warehouse.tables import DATED_TABLES, RUN_TABLES, RUNS

log = logging.getLogger(__name__)
_STAMP = "%Y%m%dT%H%M%S"
# A backfill looks through all earlier runs for each date, and the record of one that has ended never changes.
_ENDED: dict[tuple[str, int], dict[str, Any]] = {}


def parquet_bytes(rows: pd.DataFrame, schema: pa.Schema, run_id: str) -> bytes:
    """Rows in a table's schema, with nulls in the columns that they lack."""
    given = {**dict(rows.items()), "run_id": [run_id] * len(rows)}
    columns = [
        pa.array(given[each.name], each.type, from_pandas=True)
        if each.name in given and len(rows)
        else pa.nulls(len(rows), each.type)
        for each in schema
    ]
    sink = pa.BufferOutputStream()
    pq.write_table(pa.table(columns, schema=schema), sink)
    return sink.getvalue().to_pybytes()


class LocalRun:
    def __init__(self, run_id: str, layout: Layout, facts: dict[str, Any]) -> None:
        self.id, self.layout, self.facts, self.scratch = run_id, layout, facts, layout.staging / run_id

    def write(self, table: str, rows: pd.DataFrame) -> None:
        content = parquet_bytes(rows, RUNS if table == "runs" else RUN_TABLES[table], self.id)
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

    def record(self) -> None:
        self.write("runs", pd.DataFrame([self.facts]))


@contextmanager
def recorded_run(layout: Layout, job: str, as_of: date | None) -> Iterator[LocalRun]:
    """The row is written at the start too, and the run holds a lock for life, so that a killed one is found."""
    started = datetime.now(UTC)
    run = LocalRun(f"{started:{_STAMP}}_{secrets.token_hex(4)}", layout, {})
    run.facts.update(job=job, as_of_date=as_of, started_at=started, outcome="running")
    with disk.locked(layout.lock(run.id)):
        run.scratch.mkdir(parents=True)
        try:
            run.record()
            yield run
            if run.facts["outcome"] == "running":
                run.facts.update(outcome="succeeded")
        except BaseException as error:
            run.facts.update(outcome=_outcome_of(error), message=str(error)[:2000])
            raise
        finally:
            run.facts.update(seconds=(datetime.now(UTC) - started).total_seconds())
            _close(run)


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


def start_of(run_id: str) -> datetime:
    return datetime.strptime(run_id.partition("_")[0], _STAMP).replace(tzinfo=UTC)


def close_abandoned_runs(layout: Layout) -> None:
    """Record the runs whose processes have died, and remove what they had staged."""
    for scratch in layout.staging.glob("*_*"):
        with disk.locked(layout.lock(scratch.name), wait=False) as abandoned:
            if not abandoned:
                continue
            run = LocalRun(scratch.name, layout, recorded_facts(layout, scratch.name))
            if run.facts.get("outcome") == "running":
                as_of = run.facts["as_of_date"]
                published = as_of and run_in(layout.partition("scores", as_of)) == run.id
                message = (
                    "The process ended after publishing." if published else "The process ended abruptly."
                )
                run.facts.update(outcome="interrupted", message=message)
            _close(run)


def _outcome_of(error: BaseException) -> str:
    if isinstance(error, DataRefused | DataError):
        return "refused"
    return "failed" if isinstance(error, Exception) else "interrupted"


def _close(run: LocalRun) -> None:
    # The staged files go first: on a full disk, they hold the room that the record needs.
    for path in run.scratch.glob("*"):
        shutil.rmtree(path, ignore_errors=True) if path.is_dir() else path.unlink(missing_ok=True)
    try:
        if run.facts and run.scratch.exists():
            run.record()
    except OSError as error:
        log.warning("The end of run %s could not be recorded: %s", run.id, error)
        return
    shutil.rmtree(run.scratch, ignore_errors=True)
    run.layout.lock(run.id).unlink(missing_ok=True)

"""One attempt at a job: its id, its scratch folder and its row in the `runs` table."""

import logging
import secrets
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from datetime import UTC, date, datetime
from functools import lru_cache
from pathlib import Path
from typing import Any

import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq

from credit_models.errors import DataError
from jobs.errors import DataRefused
from jobs.warehouse.local import disk
from jobs.warehouse.local.layout import Layout, file_name, run_in
from jobs.warehouse.tables import RUN_TABLES

log = logging.getLogger(__name__)
_STAMP = "%Y%m%dT%H%M%S"
_TIME = pa.timestamp("us", tz="UTC")
RUNS = pa.schema(
    {
        "job": pa.string(),
        "as_of_date": pa.date32(),
        "started_at": _TIME,
        "seconds": pa.float64(),
        "outcome": pa.string(),
        "message": pa.string(),
        "model_version": pa.string(),
        "input_path": pa.string(),
        "input_fingerprint": pa.string(),
        "config_fingerprint": pa.string(),
        "key_kind": pa.string(),
        "rows_in": pa.int64(),
        "rows_scored": pa.int64(),
        "rows_rejected": pa.int64(),
        "run_id": pa.string(),
    }
)


def parquet_bytes(rows: pd.DataFrame, schema: pa.Schema, run_id: str) -> bytes:
    """Rows in a table's schema, with nulls in the columns that they lack."""
    rows = rows.assign(run_id=run_id)
    columns = [
        pa.array(rows[each.name], each.type, from_pandas=True)
        if each.name in rows and len(rows)
        else pa.nulls(len(rows), each.type)
        for each in schema
    ]
    sink = pa.BufferOutputStream()
    pq.write_table(pa.table(columns, schema=schema), sink)
    return sink.getvalue().to_pybytes()


@dataclass(frozen=True)
class Run:
    """A job adds to `facts` whatever columns of the `runs` table it learns."""

    id: str
    layout: Layout
    facts: dict[str, Any] = field(default_factory=dict)

    @property
    def scratch(self) -> Path:
        return self.layout.staging / self.id

    def write(self, table: str, rows: pd.DataFrame) -> None:
        """Set this run's rows in one of the tables that have a file per run."""
        content = parquet_bytes(rows, RUNS if table == "runs" else RUN_TABLES[table], self.id)
        disk.write_whole(self.layout.root / table / file_name(self.id), content, self.scratch)

    def record(self) -> None:
        self.write("runs", pd.DataFrame([self.facts]))


@contextmanager
def recorded_run(layout: Layout, job: str, as_of: date | None) -> Iterator[Run]:
    """The row is written at the start too, and the run holds a lock for life, so that a killed one is found."""
    started = datetime.now(UTC)
    run = Run(f"{started:{_STAMP}}_{secrets.token_hex(4)}", layout)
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
    path = layout.root / "runs" / file_name(run_id)
    return dict(_row(path.read_bytes())) if path.exists() else {}


def all_recorded_facts(layout: Layout) -> list[dict[str, Any]]:
    return [dict(_row(path.read_bytes())) for path in sorted(layout.root.glob("runs/*.parquet"))]


# A backfill looks through all earlier runs for each date.
@lru_cache(maxsize=20_000)
def _row(content: bytes) -> dict[str, Any]:
    return pq.ParquetFile(pa.BufferReader(content)).read(use_threads=False).to_pylist()[0]


def start_of(run_id: str) -> datetime:
    return datetime.strptime(run_id.partition("_")[0], _STAMP).replace(tzinfo=UTC)


def close_abandoned_runs(layout: Layout) -> None:
    """Record the runs whose processes have died, and remove what they had staged."""
    for scratch in layout.staging.glob("*_*"):
        with disk.locked(layout.lock(scratch.name), wait=False) as abandoned:
            if not abandoned:
                continue
            run = Run(scratch.name, layout, recorded_facts(layout, scratch.name))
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


def _close(run: Run) -> None:
    # The staged files go first: on a full disk, they hold the room that the record needs.
    for folder in run.scratch.glob("*"):
        shutil.rmtree(folder, ignore_errors=True)
    try:
        if run.facts and run.scratch.exists():
            run.record()
    except OSError as error:
        log.warning("The end of run %s could not be recorded: %s", run.id, error)
        return
    shutil.rmtree(run.scratch, ignore_errors=True)
    run.layout.lock(run.id).unlink(missing_ok=True)

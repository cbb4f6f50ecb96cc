"""One attempt at a job: its id, its scratch folder and its row in the `runs` table."""

import secrets
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from datetime import UTC, date, datetime
from pathlib import Path
from typing import Any

import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq

from credit_models.errors import DataError
from jobs.errors import DataRefused
from jobs.warehouse import disk
from jobs.warehouse.layout import Layout, file_name
from jobs.warehouse.tables import RUN_TABLES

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


@contextmanager
def recorded_run(layout: Layout, job: str, as_of: date | None) -> Iterator[Run]:
    started = datetime.now(UTC)
    run = Run(f"{started:%Y%m%dT%H%M%S}_{secrets.token_hex(4)}", layout)
    run.facts.update(job=job, as_of_date=as_of, started_at=started)
    run.scratch.mkdir(parents=True)
    try:
        yield run
        run.facts.update(outcome="succeeded")
    except BaseException as error:
        run.facts.update(
            outcome="refused" if isinstance(error, DataRefused | DataError) else "failed",
            message=str(error)[:2000],
        )
        raise
    finally:
        run.facts.update(seconds=(datetime.now(UTC) - started).total_seconds())
        run.write("runs", pd.DataFrame([run.facts]))
        shutil.rmtree(run.scratch)

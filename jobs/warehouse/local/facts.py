"""Read and amend the small tables, without Spark."""

from collections.abc import Iterable
from datetime import date
from pathlib import Path
from typing import Any

import pandas as pd
import pyarrow as pa
import pyarrow.dataset as ds
import pyarrow.parquet as pq

from jobs.warehouse.local import disk
from jobs.warehouse.local.layout import Layout, file_name, run_in
from jobs.warehouse.local.runs import parquet_bytes
from jobs.warehouse.tables import DATED_TABLES, RUN_TABLES


def published_runs(layout: Layout, dates: Iterable[date]) -> dict[date, str]:
    """The run behind each of these dates that is still published."""
    runs = {}
    for as_of in dates:
        with disk.locked(layout.lock(as_of)):
            if run_id := run_in(layout.partition("scores", as_of)):
                runs[as_of] = run_id
    return runs


def read_dated(layout: Layout, table: str, dates: Iterable[date]) -> pd.DataFrame:
    """These dates' rows, with `as_of_date`."""
    parts, as_of_dates = [DATED_TABLES[table].empty_table()], []
    for as_of in dates:
        with disk.locked(layout.lock(as_of)):
            for path in layout.partition(table, as_of).glob("*.parquet"):
                parts.append(_read(path))
                as_of_dates += [as_of] * len(parts[-1])
    return pa.concat_tables(parts).append_column("as_of_date", pa.array(as_of_dates, pa.date32())).to_pandas()


def read_runs(layout: Layout, table: str) -> pd.DataFrame:
    """Every run's rows in a table that has a file per run."""
    parts = map(_read, sorted((layout.root / table).glob("*.parquet")))
    return pa.concat_tables([RUN_TABLES[table].empty_table(), *parts]).to_pandas()


def read_run(layout: Layout, table: str, run_id: str) -> pd.DataFrame:
    """No rows if the run wrote none."""
    path = layout.root / table / file_name(run_id)
    return (_read(path) if path.exists() else RUN_TABLES[table].empty_table()).to_pandas()


def sample_dated(layout: Layout, table: str, as_of: date, rows: int) -> pd.DataFrame:
    """About this many rows of a large table, evenly spaced."""
    with disk.locked(layout.lock(as_of)):
        files = ds.dataset([str(path) for path in sorted(layout.partition(table, as_of).glob("*.parquet"))])
        step = 1 + files.count_rows() // rows
        return pa.Table.from_batches(
            (batch[::step] for batch in files.to_batches()), files.schema
        ).to_pandas()


def amend_run(layout: Layout, table: str, run_id: str, **values: Any) -> None:
    """Set columns in the rows that a finished run wrote."""
    content = parquet_bytes(read_run(layout, table, run_id).assign(**values), RUN_TABLES[table], run_id)
    disk.write_whole(layout.root / table / file_name(run_id), content, layout.work)


def page_path(layout: Layout, name: str) -> Path:
    return layout.reports / f"{name}.html"


def write_page(layout: Layout, name: str, html: str) -> Path:
    path = page_path(layout, name)
    layout.work.mkdir(parents=True, exist_ok=True)
    disk.write_whole(path, html.encode(), layout.work)
    return path


def _read(path: Path) -> pa.Table:
    with pq.ParquetFile(path) as file:
        return file.read(use_threads=False)

"""A warehouse as it looks to a reader who has no Scorehouse: DuckDB on a folder, and Delta's log on a store."""

from pathlib import Path

import duckdb
import pyarrow as pa
import pyarrow.parquet as pq
from deltalake import DeltaTable
from deltalake.exceptions import TableNotFoundError

from scorehouse.jobs.storage.files import files_under
from tests.jobs.warehouse.crashes import DAY, whole_night


def rows_of(root, table):
    """None if there is no such table."""
    if isinstance(root, Path):
        files = [str(file) for file in root.glob(f"{table}/*/*.parquet")]
        return (
            duckdb.read_parquet(files, hive_partitioning=True, union_by_name=True).to_arrow_table()
            if files
            else None
        )
    try:
        return pa.table(DeltaTable((root / table).as_uri()).scan())
    except TableNotFoundError:
        return None


def night_in(root, table, as_of=DAY):
    """The label of the night that the table shows, which must be whole."""
    rows = [row for row in (rows_of(root, table) or pa.table({})).to_pylist() if row["as_of_date"] == as_of]
    if table == "drift":
        return " ".join(row["feature"] for row in rows) or None
    return whole_night([row["account_id"] for row in rows])


def nights(root, as_of=DAY):
    return {night_in(root, table, as_of) for table in ("scores", "rejects", "inputs")}


def stored_files(root, table):
    """Whether published, replaced, withdrawn or left over."""
    return [file for file in files_under(root) if f"/{table}/" in str(file) and file.name.startswith("part-")]


def stored_runs(root, table):
    return {file.stem.rpartition("-")[2] for file in stored_files(root, table)}


def stored_values(root, table, column):
    return values_in(stored_files(root, table), column)


def values_in(files, column):
    contents = (pq.ParquetFile(pa.BufferReader(file.read_bytes())) for file in files)
    return [value for file in contents for value in file.read()[column].to_pylist()]


def delta_table(root, name):
    return DeltaTable((root / name).as_uri())


def vacuum(root, name):
    assert delta_table(root, name).vacuum(0, dry_run=False, enforce_retention_duration=False)

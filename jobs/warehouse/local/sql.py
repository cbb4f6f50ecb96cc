"""The warehouse's tables as DuckDB views."""

import glob
import tempfile
import uuid
from pathlib import Path

import duckdb
import pyarrow as pa

from scorehouse.jobs.warehouse.local.layout import Layout
from scorehouse.jobs.warehouse.queries import tables_for
from scorehouse.jobs.warehouse.tables import DATED_TABLES, VALUE_TABLES


def connect(layout: Layout, sql: str = "") -> duckdb.DuckDBPyConnection:
    """An in-memory database with a view per table. A table with no files yet is empty, not unknown."""
    spill = Path(tempfile.gettempdir()) / f"scorehouse-{uuid.uuid4().hex}"
    connection = duckdb.connect(config={"autoinstall_known_extensions": False, "temp_directory": str(spill)})
    connection.execute("set TimeZone = 'UTC'; set python_enable_replacements = false")
    # A progress bar would land among the rows.
    connection.execute("set enable_progress_bar = false")
    for table, schema in tables_for(sql).items():
        dated = table in DATED_TABLES
        pattern = "*/*.parquet" if dated else "*.parquet"
        if next((layout.root / table).glob(pattern), None):
            files = f"{glob.escape(str(layout.root / table))}/{pattern}"
            connection.read_parquet(
                files, hive_partitioning=dated, union_by_name=table in VALUE_TABLES
            ).create_view(table)
        else:
            whole = schema.append(pa.field("as_of_date", pa.date32())) if dated else schema
            connection.register(table, whole.empty_table())
    return connection

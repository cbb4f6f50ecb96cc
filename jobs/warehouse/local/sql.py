"""A folder's tables as DuckDB views."""

import glob

import duckdb

from scorehouse.jobs.warehouse.local.layout import Layout
from scorehouse.jobs.warehouse.queries import new_database, tables_for, view_files
from scorehouse.jobs.warehouse.tables import DATED_TABLES


def connect(layout: Layout, sql: str = "") -> duckdb.DuckDBPyConnection:
    connection = new_database()
    for table in tables_for(sql):
        pattern = "*/*.parquet" if table in DATED_TABLES else "*.parquet"
        found = next((layout.root / table).glob(pattern), None)
        view_files(connection, table, [f"{glob.escape(str(layout.root / table))}/{pattern}"] if found else [])
    return connection

"""A folder's tables as DuckDB views."""

import atexit
import glob
import shutil
import tempfile
from pathlib import Path

import duckdb

from scorehouse.jobs.warehouse.local.layout import Layout
from scorehouse.jobs.warehouse.queries import new_database, tables_for, view_files
from scorehouse.jobs.warehouse.tables import DATED_TABLES


def connect(layout: Layout, sql: str = "") -> duckdb.DuckDBPyConnection:
    connection, root = new_database(), _without_partitions(layout.root)
    for table in tables_for(sql):
        pattern = "*/*.parquet" if table in DATED_TABLES else "*.parquet"
        found = next((layout.root / table).glob(pattern), None)
        view_files(connection, table, [f"{glob.escape(str(root / table))}/{pattern}"] if found else [])
    return connection


def _without_partitions(root: Path) -> Path:
    """DuckDB takes every `name=value` in a path for a column, so such a folder is read through a link."""
    if "=" not in str(root):
        return root
    folder = tempfile.mkdtemp(prefix="scorehouse-", dir="/tmp" if "=" in tempfile.gettempdir() else None)
    atexit.register(shutil.rmtree, folder, ignore_errors=True)
    (link := Path(folder) / "warehouse").symlink_to(root)
    return link

"""The warehouse's tables as DuckDB views."""

import glob

import duckdb
import pyarrow as pa

from jobs.warehouse.layout import Layout
from jobs.warehouse.runs import RUNS
from jobs.warehouse.tables import DATED_TABLES, RUN_TABLES


def connect(layout: Layout) -> duckdb.DuckDBPyConnection:
    """An in-memory database with a view per table. A table with no files yet is empty, not unknown."""
    connection = duckdb.connect(config={"autoinstall_known_extensions": False})
    connection.execute("set TimeZone = 'UTC'")
    for table, schema in {**DATED_TABLES, **RUN_TABLES, "runs": RUNS}.items():
        dated = table in DATED_TABLES
        pattern = "*/*.parquet" if dated else "*.parquet"
        if next((layout.root / table).glob(pattern), None):
            files = f"{glob.escape(str(layout.root / table))}/{pattern}"
            connection.read_parquet(
                files, hive_partitioning=dated, union_by_name=table == "inputs"
            ).create_view(table)
        else:
            whole = schema.append(pa.field("as_of_date", pa.date32())) if dated else schema
            connection.register(table, whole.empty_table())
    return connection

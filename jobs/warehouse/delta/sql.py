"""An object store's tables as DuckDB views. Small ones are fetched whole, and large ones by ranges as needed."""

from collections import defaultdict
from collections.abc import Sequence

import duckdb
import pyarrow as pa

from scorehouse.jobs.storage.files import at_once, parquet_schema
from scorehouse.jobs.storage.for_duckdb import duckdb_paths
from scorehouse.jobs.storage.location import Url
from scorehouse.jobs.warehouse.delta.dates import Dates
from scorehouse.jobs.warehouse.delta.small_tables import SmallTables
from scorehouse.jobs.warehouse.queries import new_database, tables_for, view_files
from scorehouse.jobs.warehouse.small_files import PER_RUN
from scorehouse.jobs.warehouse.tables import ACCOUNT_TABLES, DATED_TABLES, VALUE_TABLES

# DuckDB has one request under way for each thread.
_THREADS, _TABLES_AT_ONCE = 16, 8


def connect(dates: Dates, small_tables: SmallTables, sql: str) -> duckdb.DuckDBPyConnection:
    """All dated tables are of one moment."""
    connection, tables = new_database(), set(tables_for(sql))
    connection.execute(f"set threads = {_THREADS}")
    live = list(dates.live().values()) if tables & set(DATED_TABLES) else []

    def whole(table: str) -> pa.Table:
        if table in DATED_TABLES:
            return small_tables.dated(table, live)
        return pa.concat_tables([PER_RUN[table].empty_table(), *small_tables.per_run(table)])

    small = list(tables - set(ACCOUNT_TABLES))
    for table, rows in zip(small, at_once(whole, small, _TABLES_AT_ONCE), strict=True):
        connection.register(table, rows)
    for table in tables & set(ACCOUNT_TABLES):
        by_date = list(filter(None, (dates.files(each, table) for each in live)))
        if by_date and table in VALUE_TABLES:
            _view_by_name(connection, table, by_date)
        else:
            view_files(
                connection, table, duckdb_paths(connection, [url for files in by_date for url in files])
            )
    return connection


def _view_by_name(connection: duckdb.DuckDBPyConnection, table: str, by_date: Sequence[list[Url]]) -> None:
    """With `union_by_name`, DuckDB would open the files on other threads while it holds Python's lock, and hang."""
    alike = defaultdict[str, list[Url]](list)
    for files, schema in zip(by_date, at_once(parquet_schema, [files[0] for files in by_date]), strict=True):
        alike[str((schema.names, schema.types))] += files
    selects = (
        connection.read_parquet(duckdb_paths(connection, files), hive_partitioning=True).sql_query()
        for files in alike.values()
    )
    union = " union all by name ".join(f"({select})" for select in selects)
    connection.execute(f"create view {table} as select * exclude (as_of_date), as_of_date from ({union})")

"""Run a user's SQL on a warehouse's tables."""

import re
import tempfile
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import duckdb
import pyarrow as pa

from scorehouse.jobs.errors import ScorehouseError, UsageError
from scorehouse.jobs.warehouse.published import dated_rows
from scorehouse.jobs.warehouse.small_files import PER_RUN
from scorehouse.jobs.warehouse.tables import DATED_TABLES, VALUE_TABLES

# CREATE, which PIVOT needs, reaches only the database in memory.
_HARMLESS = (duckdb.StatementType.SELECT, duckdb.StatementType.CREATE)
_ABOUT_THE_CATALOG = re.compile(
    r"\b(show|pragma|information_schema|duckdb_|pg_|sqlite_|query)", re.IGNORECASE
)
_FILE_GONE = re.compile(r"(?:No such|No files found|Cannot open).*/(\w+)/as_of_date=([\d-]{10})/")


def tables_for(sql: str) -> dict[str, pa.Schema]:
    """Those that it names, or all if it may be after others. Opening one means listing all its files."""
    tables, words = {**DATED_TABLES, **PER_RUN}, set(re.findall(r"\w+", sql.lower()))
    named = {name: schema for name, schema in tables.items() if name in words}
    return named if named and not _ABOUT_THE_CATALOG.search(sql) else tables


def new_database() -> duckdb.DuckDBPyConnection:
    spill = Path(tempfile.gettempdir()) / f"scorehouse-{uuid.uuid4().hex}"
    connection = duckdb.connect(config={"autoinstall_known_extensions": False, "temp_directory": str(spill)})
    connection.execute("set TimeZone = 'UTC'; set python_enable_replacements = false")
    # A progress bar would land among the rows.
    connection.execute("set enable_progress_bar = false")
    return connection


def view_files(connection: duckdb.DuckDBPyConnection, table: str, files: list[str]) -> None:
    """A table with no files yet is empty, not unknown. Only the date may stand as `name=value` in their paths."""
    dated = table in DATED_TABLES
    if files:
        connection.read_parquet(
            files, hive_partitioning=dated, union_by_name=table in VALUE_TABLES
        ).create_view(table)
    else:
        connection.register(table, dated_rows(table, []) if dated else PER_RUN[table].empty_table())


@contextmanager
def explained_failures() -> Iterator[None]:
    """Around a user's query, from opening its tables to its last row."""
    try:
        yield
    except (duckdb.Error, FileNotFoundError) as error:
        if gone := _FILE_GONE.search(str(error)):
            raise ScorehouseError(
                f"A file of {gone[1]} for {gone[2]} has gone. If that date was being published, run the query "
                "again. Otherwise another program has deleted it, as a short VACUUM does: restore it from a "
                f"backup, or run `scorehouse score --date {gone[2]}`."
            ) from None
        raise UsageError(str(error)) from error


def select(connection: duckdb.DuckDBPyConnection, sql: str) -> duckdb.DuckDBPyRelation:
    """The rows of the last statement. No statement runs if any could write a file, as COPY does."""
    kinds = [statement.type for statement in connection.extract_statements(sql)]
    if refused := [kind.name for kind in kinds if kind not in _HARMLESS]:
        raise UsageError(
            f"`query` only reads, so it does not run {refused[0]}. "
            "To save rows, add `--format csv` and redirect the output to a file."
        )
    if kinds[-1:] != [duckdb.StatementType.SELECT]:
        raise UsageError("The SQL must end with a SELECT. `show tables` lists the tables.")
    return connection.sql(sql)

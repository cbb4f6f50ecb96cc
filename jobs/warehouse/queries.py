"""Run a user's SQL on a warehouse's tables."""

import re

import duckdb
import pyarrow as pa

from scorehouse.jobs.errors import UsageError
from scorehouse.jobs.warehouse.tables import DATED_TABLES, RUN_TABLES, RUNS

# CREATE, which PIVOT needs, reaches only the database in memory.
_HARMLESS = (duckdb.StatementType.SELECT, duckdb.StatementType.CREATE)
_ABOUT_THE_CATALOG = re.compile(
    r"\b(show|pragma|information_schema|duckdb_|pg_|sqlite_|query)", re.IGNORECASE
)


def tables_for(sql: str) -> dict[str, pa.Schema]:
    """Those that it names, or all if it may be after others. Opening one means listing all its files."""
    tables, words = {**DATED_TABLES, **RUN_TABLES, "runs": RUNS}, set(re.findall(r"\w+", sql.lower()))
    named = {name: schema for name, schema in tables.items() if name in words}
    return named if named and not _ABOUT_THE_CATALOG.search(sql) else tables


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

"""Run a user's SQL on a warehouse's tables."""

import duckdb

from scorehouse.jobs.errors import UsageError

# CREATE, which PIVOT needs, reaches only the database in memory.
_HARMLESS = (duckdb.StatementType.SELECT, duckdb.StatementType.CREATE)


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

"""The config's Spark SQL expressions: their parts, and the columns that they read."""

import unicodedata
from collections.abc import Iterator
from functools import cache

import sqlglot
from sqlglot import exp

from scorehouse.jobs.errors import UsageError

# With any of these, a row's value would depend on other rows or on the moment of the run.
_NOT_PER_ROW = (exp.AggFunc, exp.Window, exp.Query, exp.Rand, exp.Randn, exp.Uuid)
_NOT_PER_ROW_NAMES = {
    *("current_date", "current_timestamp", "current_time", "curdate", "now", "localtimestamp"),
    *("monotonically_increasing_id", "spark_partition_id", "input_file_name", "uniform", "random", "shuffle"),
}


def name_key(name: str) -> str:
    """A column's name as it is matched: without regard to letter case or stray spaces."""
    return unicodedata.normalize("NFC", " ".join(name.split()).lower())


def quoted(name: str) -> str:
    """A column's name in Spark SQL."""
    return "`" + name.replace("`", "``") + "`"


@cache
def columns_in(expression: str, setting: str) -> tuple[str, ...]:
    """The columns that a Spark SQL expression reads."""
    try:
        tree = sqlglot.parse_one(expression, read="spark")
    except sqlglot.errors.SqlglotError as error:
        raise UsageError(f"{setting}: {expression!r} is not a Spark SQL expression.") from error
    for node in tree.walk():
        function = (
            (node.name if isinstance(node, exp.Anonymous) else node.sql_name())
            if isinstance(node, exp.Func)
            else ""
        )
        if isinstance(node, _NOT_PER_ROW) or function.lower() in _NOT_PER_ROW_NAMES:
            raise UsageError(
                f"{setting}: {node.sql('spark')} depends on more than the row, so it could not be reproduced."
            )
    return tuple(node.name for node in tree.find_all(exp.Column))


def parts_of(condition: str, *joins: type[exp.Expr]) -> Iterator[str]:
    """What stands between these operators."""

    def split(node: exp.Expr) -> Iterator[str]:
        if isinstance(node := node.unnest(), joins):
            yield from (*split(node.this), *split(node.expression))
        else:
            yield node.sql("spark", comments=False)

    return split(sqlglot.parse_one(condition, read="spark"))

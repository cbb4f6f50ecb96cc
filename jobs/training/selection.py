"""Choose rows of the history by the config's expressions."""

from pyspark.sql import DataFrame
from pyspark.sql import functions as F

from jobs.config.portfolio import Config
from jobs.errors import UsageError
from jobs.sources.schema import name_key
from jobs.sources.typed import with_expression
from jobs.spark.names import KEY


def with_condition(rows: DataFrame, name: str, expression: str, setting: str) -> DataFrame:
    rows = with_expression(rows, name, expression, setting)
    if dict(rows.dtypes)[name] != "boolean":
        raise UsageError(f"{setting}: {expression!r} must be true or false for each row.")
    return rows.withColumn(name, F.coalesce(name, F.lit(False)))


def within_filter(rows: DataFrame, config: Config) -> DataFrame:
    """The rows that `history.filter` keeps, with the key as `account_id` for expressions to read."""
    if "account_id" not in map(name_key, rows.columns):
        rows = rows.withColumn("account_id", F.col(KEY))
    if not config.history.filter:
        return rows
    return (
        with_condition(rows, "__kept", config.history.filter, "history.filter").where("__kept").drop("__kept")
    )

"""The three engines. Each runs SQL over a table named `portfolio`, made from an Arrow table."""

import csv
import io
import json

import duckdb
import pandas as pd
import pyarrow as pa
import pytest

from tests.postgres import postgres_server

POSTGRES_TYPES = {
    pa.string(): "text",
    pa.float64(): "float8",
    pa.float32(): "real",
    pa.int64(): "bigint",
    pa.bool_(): "boolean",
    pa.date32(): "date",
    pa.decimal128(12, 2): "numeric(12, 2)",
}


@pytest.fixture(scope="session")
def psql():
    """A server of our own, reached only through a socket in a private folder."""
    with postgres_server() as run:
        yield run


def on_duckdb(table, sql):
    with duckdb.connect() as connection:
        connection.register("portfolio", table)
        return connection.sql(sql).df()


def on_postgres(psql, table, sql):
    columns = ", ".join(
        '"{}" {}'.format(field.name.replace('"', '""'), POSTGRES_TYPES[field.type]) for field in table.schema
    )
    rows = io.StringIO()
    csv.writer(rows, lineterminator="\n").writerows(
        ["(null)" if value is None else value for value in row.values()] for row in table.to_pylist()
    )
    answer = psql(
        f"create temporary table portfolio ({columns});\n"
        f"copy portfolio from stdin (format csv, null '(null)');\n{rows.getvalue()}\\.\n"
        f"select json_agg(answer) from ({sql}) as answer;"
    )
    return pd.DataFrame(json.loads(answer))


def on_spark(spark, table, sql):
    """With Spark's own defaults, which Scorehouse's session changes, unless the SQL asks otherwise."""
    session = spark.newSession()
    session.conf.set("spark.sql.ansi.enabled", str("spark.sql.ansi.enabled=false" not in sql).lower())
    session.conf.set("spark.sql.variable.substitute", "true")
    try:
        session.createDataFrame(table).createOrReplaceTempView("portfolio")
        return session.sql(sql).toArrow().to_pandas()
    finally:
        # Making a session, or a frame in it, makes it the active one.
        type(spark)._activeSession = type(spark)._instantiatedSession = spark
        spark._jvm.SparkSession.setActiveSession(spark._jsparkSession)


@pytest.fixture(params=["duckdb", "postgres", "spark"])
def dialect(request):
    return request.param


@pytest.fixture
def engine(dialect, request):
    if dialect == "duckdb":
        return on_duckdb
    server = request.getfixturevalue("spark" if dialect == "spark" else "psql")
    return lambda table, sql: (on_spark if dialect == "spark" else on_postgres)(server, table, sql)

"""The three engines. Each runs SQL over a table named `portfolio`, made from an Arrow table."""

import csv
import io
import json
import os
import shutil
import subprocess
import tempfile
from pathlib import Path

import duckdb
import pandas as pd
import pyarrow as pa
import pytest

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
    found = shutil.which("initdb") or max(Path("/usr/lib/postgresql").glob("*/bin/initdb"), default=None)
    if not found:
        (pytest.fail if os.environ.get("CI") else pytest.skip)("PostgreSQL's server is not installed")
    programs = Path(found).resolve().parent
    # PostgreSQL refuses to run as root.
    user = "nobody" if os.geteuid() == 0 else None
    with tempfile.TemporaryDirectory(prefix="scorehouse-postgres-") as folder:
        if user:
            shutil.chown(folder, user)

        def run(program, *arguments, script=""):
            done = subprocess.run(
                [programs / program, *arguments],
                input=script.encode(),
                capture_output=True,
                user=user,
                cwd=folder,
                env={
                    "PGHOST": folder,
                    "PGDATA": f"{folder}/data",
                    "PGUSER": "test",
                    "PGCLIENTENCODING": "UTF8",
                },
            )
            assert done.returncode == 0, done.stderr.decode()
            return done.stdout.decode()

        run("initdb", "--username=test", "--auth=trust", "--encoding=UTF8", "--locale=C", "--no-sync")
        settings = f"-c listen_addresses='' -c unix_socket_directories={folder} -c fsync=off"
        run("pg_ctl", "start", "--wait", "--log=log", "-o", settings)
        try:
            yield lambda script: run("psql", "-XqAt", "-v", "ON_ERROR_STOP=1", "postgres", script=script)
        finally:
            run("pg_ctl", "stop", "--mode=immediate")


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

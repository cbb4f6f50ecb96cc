"""The part of the cluster's test in which workers see none of the driver's folders.

The warehouse is on S3, the history on the driver's disk, and the portfolio in PostgreSQL.
"""

import json
import os
import socket
from contextlib import contextmanager
from pathlib import Path
from typing import Any, NamedTuple

import pyarrow as pa

from scorehouse.jobs.engines.parts import read_batches, write_batches
from scorehouse.jobs.storage.files import files_under, remove_tree
from tests.portfolio import Portfolio, accounts
from tests.postgres import postgres_server

DAY, PASSWORD = "2026-01-31", "correct-horse-17"
DRIVER_JAR = Path("/usr/share/java/postgresql.jar")
_TYPES = {"i": "bigint", "f": "float8", "b": "boolean"}


class Database(NamedTuple):
    port: int
    psql: Any


@contextmanager
def accounts_in_postgres():
    """Those of DAY are stamped with its midnight, and others lie a second before and a day after."""
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    rows, others = accounts(), accounts(20, seed=2)
    columns = ", ".join(f"{name} {_TYPES.get(kind.kind, 'text')}" for name, kind in rows.dtypes.items())
    dated = [(rows, DAY), (others, "2026-01-30 23:59:59"), (others, "2026-02-01")]
    lines = "".join(frame.assign(as_of=day).to_csv(index=False, header=False) for frame, day in dated)
    with postgres_server(port) as psql:
        psql(
            f"create table accounts ({columns}, as_of timestamp);\ncopy accounts from stdin csv;\n{lines}\\.\n"
            f"create role reader login password '{PASSWORD}'; grant select on accounts to reader;"
            "alter role reader set log_statement = 'all';"
        )
        yield Database(port, psql)


def catalogs(database):
    """As lines of spark-defaults.conf. `stale` has a wrong password, within its URL."""
    url, lines = (
        f"jdbc:postgresql://127.0.0.1:{database.port}/postgres?user=reader",
        [f"spark.jars {DRIVER_JAR}"],
    )
    for name, own in {
        "crm": {"url": url, "password": "${env:CRM_PASSWORD}"},
        "stale": {"url": f"{url}&password=old-{PASSWORD}"},
    }.items():
        lines.append(
            f"spark.sql.catalog.{name} org.apache.spark.sql.execution.datasources.v2.jdbc.JDBCTableCatalog"
        )
        lines += [
            f"spark.sql.catalog.{name}.{key} {value}"
            for key, value in (own | {"driver": "org.postgresql.Driver"}).items()
        ]
    return "\n".join(lines)


def environment(folder):
    """The driver's. In its time zone, the day's midnight falls on the day before in UTC."""
    tests = Path(__file__).parents[3]
    return {
        "CRM_PASSWORD": PASSWORD,
        "TZ": "Asia/Tokyo",
        "TMPDIR": str(folder),
        "XDG_STATE_HOME": str(folder),
        "PYTHONPATH": os.pathsep.join(filter(None, [os.environ.get("PYTHONPATH"), str(tests)])),
    }


def portfolio_at(folder, warehouse):
    portfolio = Portfolio.synthetic(folder)
    portfolio.configure(
        warehouse=str(warehouse), portfolio={"path": None, "table": "crm.public.accounts", "date": "as_of"}
    )
    suite = json.loads((folder / "suite.json").read_text())
    on_rows = {"column_A": "loan_amount", "column_B": "enquiries"}
    suite["expectations"].append(
        {
            "type": "expect_column_pair_values_a_to_be_greater_than_b",
            "kwargs": on_rows,
            "meta": {"only_on": "drops"},
        }
    )
    (folder / "suite.json").write_text(json.dumps(suite))
    return portfolio


def work(engine, folder):
    """In the driver, whose session the commands share."""
    portfolio = Portfolio(folder)
    assert not any(engine.map(Path.exists, [folder / "history.csv"] * 4))
    portfolio.succeed("train")
    portfolio.succeed("score", "--date", DAY, "--no-monitor")

    scratch, published = (
        portfolio.config.warehouse / "test",
        portfolio.warehouse.published(portfolio.warehouse.dates()[0]),
    )
    counted = engine.query(
        "select count(*), count(distinct account_id) from t", {"t": published.files["scores"]}, scratch
    )
    assert [each[0].as_py() for each in counted.columns] == [500, 500]
    rows = pa.table({"key": [number % 7 for number in range(70)], "a.b": [float("nan")] * 70})
    groups = engine.regroup([write_batches(scratch, [rows]) for _ in range(2)], "key", 3, scratch)
    tables = [
        pa.concat_tables(each for file in files for each in read_batches(file, None)) for files in groups
    ]
    assert sorted(key for each in tables for key in each["key"].unique().to_pylist()) == list(range(7))
    assert len(tables) > 1 and sum(each["a.b"].is_nan().to_numpy().sum() for each in tables) == 140
    remove_tree(scratch)

    for table, status, cause in (
        ("stale.public.accounts", 1, "password authentication failed"),
        ("crm.public.nothing", 2, "nothing"),
    ):
        portfolio.configure(portfolio={"table": table})
        print(result := portfolio.run("score", "--date", DAY))
        assert result.status == status and cause in " ".join(result.output.split())


def check(portfolio, database, log):
    asked = database.psql("select pg_read_file('../log')")
    assert """("as_of" >= '2026-01-31 00:00:00""" in asked and """("as_of" < '2026-02-01 00:00:00""" in asked
    checks = portfolio.query("select success from validations where expectation like '%a_to_be_greater%'")
    assert len(checks) and checks["success"].all()
    stored = files_under(portfolio.config.warehouse)
    assert not [each for each in stored if "/staging/" in str(each)]
    messages = portfolio.query("select string_agg(message) from runs").iloc[0, 0]
    assert "authentication" in messages and PASSWORD not in log + messages
    assert not any(
        PASSWORD.encode() in each.read_bytes() for each in [*stored, *files_under(portfolio.folder)]
    )

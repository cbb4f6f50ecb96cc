"""`scorehouse copy`, of the warehouse that the release stored, and the commands on the copy."""

import json
import os
from datetime import UTC, datetime, timedelta

import pandas as pd

from scorehouse.jobs.config.operations import Retention
from scorehouse.jobs.storage.files import files_under
from scorehouse.jobs.warehouse import copying
from scorehouse.jobs.warehouse.tables import DATED_TABLES, RUN_TABLES
from tests.jobs.handmade import empty_portfolio
from tests.jobs.warehouse.crashes import publish
from tests.jobs.warehouse.outside import delta_table, nights, rows_of, stored_values, vacuum
from tests.portfolio import accounts


def every_table(portfolio):
    database = portfolio.warehouse.connect()
    return {table: database.sql(f"from {table} order by all").df() for table in (*DATED_TABLES, *RUN_TABLES)}


def assert_same(found, expected):
    for table, rows in expected.items():
        pd.testing.assert_frame_equal(found[table], rows, obj=table)


def move(portfolio, place):
    output = portfolio.succeed("copy", "--to", place)
    portfolio.configure(warehouse=str(place))
    return output


def test_a_warehouse_goes_to_a_store_and_back_with_all_that_rollbacks_need(released, s3, tmp_path):
    at_home = released.copy_to(tmp_path / "at-home")
    assert "Copied 14 model versions, 4 dates and 2 earlier versions" in move(released, s3)
    assert_same(every_table(released), every_table(at_home))
    assert "inside the Delta table" in at_home.run("copy", "--to", s3 / "scores/sub").output
    assert len(rows_of(s3, "inputs")) == len(at_home.query("from inputs"))
    for command in (["models", "list"], ["explain", "000100002", "--date", "2026-02-28"]):
        assert released.succeed(*command) == at_home.succeed(*command)

    for portfolio in (released, at_home):
        portfolio.succeed("rollback", "--date", "2026-02-28")
    assert "rejected rows' values: 6" in released.succeed("clean")
    assert not any("national_id" in raw for raw in stored_values(s3, "rejects", "raw"))
    publish(s3, as_of="2026-02-28")
    move(released, tmp_path / "back")
    released.succeed("rollback", "--date", "2026-02-28")
    for table in ("scores", "inputs", "drift"):
        assert_same(
            {table: released.query(f"from {table} order by all")},
            {table: at_home.query(f"from {table} order by all")},
        )
    secret = os.environ["AWS_SECRET_ACCESS_KEY"].encode()
    assert not any(secret in file.read_bytes() for file in files_under(tmp_path / "back"))


def test_a_night_on_a_store_gives_the_tables_of_one_in_a_folder(scored, s3, tmp_path):
    scored.write_drop("2026-02-28", accounts(seed=2))
    at_home = scored.copy_to(tmp_path / "at-home")
    move(scored, s3)
    for portfolio in (scored, at_home):
        assert "could not" not in portfolio.succeed("score", "--date", "2026-02-28")
    for table in ("scores", "inputs", "drift", "migration"):
        sql = f"select * exclude (run_id) from {table} order by all"
        pd.testing.assert_frame_equal(scored.query(sql), at_home.query(sql))
        assert len(rows_of(s3, table)) == len(at_home.query(sql)) > 0
    assert (s3 / "reports/monitoring.html").exists()

    # Scoring again repairs a date whose files another program has rewritten and deleted.
    for name in ("scores", "deliveries"):
        delta_table(s3, name).update({"run_id": "run_id"}, predicate="as_of_date = '2026-02-28'")
        vacuum(s3, name)
    scored.succeed("score", "--date", "2026-02-28", "--no-monitor")
    assert len(rows_of(s3, "scores")) == len(scored.query("from scores")) == len(at_home.query("from scores"))


def test_clean_takes_undeclared_columns_out_of_old_rejects_and_the_rest_once_inputs_expire(released):
    def stored_rejects():
        return list(map(json.loads, stored_values(released.config.warehouse, "rejects", "raw")))

    listed = "select as_of_date, account_id, cause, run_id from rejects order by all"
    before = released.query(listed)
    assert [row["national_id"] for row in stored_rejects()] == ["ID-000100001"] * 6
    assert "rejected rows' values: 6" in released.succeed("clean")
    for row in stored_rejects():
        assert (row["account_id"], row["income"]) == ("000100001", "plenty")
        assert not {"national_id", "full_name", "sex"} & set(row)
    assert "Removed nothing" in released.succeed("clean")
    released.warehouse.apply_retention(Retention(inputs_days=10), now=datetime.now(UTC) + timedelta(9999))
    assert stored_rejects() == [{}] * 6
    pd.testing.assert_frame_equal(released.query(listed), before)


def test_a_copy_overwrites_nothing_and_one_that_fails_its_check_cannot_be_used(tmp_path, monkeypatch):
    portfolio, target = empty_portfolio(tmp_path / "portfolio"), tmp_path / "copy"
    assert "There is no warehouse" in portfolio.run("copy", "--to", target).output
    publish(portfolio.config.warehouse)
    (tmp_path / "used").mkdir()
    (tmp_path / "used/notes.txt").touch()
    (tmp_path / "table/_delta_log").mkdir(parents=True)
    publish(tmp_path / "other")
    for place, said in (
        (tmp_path / "table/a/b", "inside the Delta table"),
        (tmp_path / "other/scores/sub", "inside the warehouse"),
        ("warehouse/inside", "overlaps"),
        (tmp_path / "used", "is not empty"),
        ("s3://k:hush@b", "must not"),
    ):
        result = portfolio.run("copy", "--to", place)
        assert (result.status, said in result.output, "hush" in result.output) == (2, True, False)
    with portfolio.warehouse.run("train"):
        assert "is still at work" in portfolio.run("copy", "--to", target).output

    with monkeypatch.context() as patch:
        patch.setattr(copying, "copy_file", lambda _, to: to.write_bytes(b"damaged"))
        assert "The copy differs" in portfolio.run("copy", "--to", target).output
    user = empty_portfolio(tmp_path / "user")
    user.configure(warehouse=str(target))
    assert "is an unfinished copy" in user.run("query", "from scores").output
    portfolio.succeed("copy", "--to", target)
    assert (nights(target), len(user.query("from scores"))) == ({"new"}, 30)
    assert "is not empty" in portfolio.run("copy", "--to", target).output

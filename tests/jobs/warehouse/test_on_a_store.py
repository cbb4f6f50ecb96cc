"""What can go wrong only on an object store: lost answers, outages, stalled runs, and other programs."""

import pandas as pd
import pyarrow as pa
import pytest
from deltalake import DeltaTable

from scorehouse.jobs.config.operations import Retention
from scorehouse.jobs.errors import ScorehouseError, UsageError
from scorehouse.jobs.storage.clients import RETRY_VARIABLE
from scorehouse.jobs.storage.failures import Forbidden, StoreError
from scorehouse.jobs.storage.location import Url
from scorehouse.jobs.warehouse.delta import leases
from scorehouse.jobs.warehouse.delta.table import DatedTable
from scorehouse.jobs.warehouse.opening import open_warehouse
from tests.jobs.handmade import empty_portfolio
from tests.jobs.warehouse.crashes import DAY, publish, publish_with_drift, stage_night
from tests.jobs.warehouse.outside import night_in, nights, rows_of, stored_files, stored_runs


@pytest.fixture
def at_the_commit(monkeypatch):
    """Has a function take the place of the next commit to `scores`. It is handed the commit to make."""
    set_files, waiting = DatedTable.set_files, []

    def intercepted(table, *given):
        if table.url.name == "scores" and waiting:
            return waiting.pop()(lambda: set_files(table, *given))
        return set_files(table, *given)

    monkeypatch.setattr(DatedTable, "set_files", intercepted)
    return waiting.append


def open_much_later(root):
    """As a command does that finds no lease renewed in time."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(leases, "RUN_SECONDS", -1)
        return open_warehouse(root)


def test_a_commit_whose_answer_is_lost_is_not_made_again_over_a_later_one(s3, at_the_commit):
    at_the_commit(lambda commit: commit() and publish(s3, "later") and False)
    first = publish(s3, "first")
    assert nights(s3) == {"later"}
    assert (open_warehouse(s3).roll_back(DAY)[1], nights(s3)) == (first, {"first"})


def test_a_stalled_run_that_was_taken_for_dead_cannot_publish_its_deleted_files(s3, at_the_commit):
    old = publish(s3, "old")
    at_the_commit(lambda commit: open_much_later(s3) and commit())
    with pytest.raises(ScorehouseError, match="another command closed it"):
        publish(s3, "stalled")
    assert (nights(s3), stored_runs(s3, "scores")) == ({"old"}, {old})


def test_a_stalled_run_that_misses_its_files_says_that_it_was_taken_for_dead(s3):
    warehouse = open_warehouse(s3)
    with pytest.raises(ScorehouseError, match="taken for dead"), warehouse.run("score", DAY) as run:
        stage_night(run, "stalled", ["scores"])
        open_much_later(s3)
        warehouse.publish(run, DAY)


def test_retention_leaves_the_version_that_a_rollback_is_restoring(s3, at_the_commit):
    rule = Retention(replaced_days=1)
    later = pd.Timestamp.now("UTC") + pd.Timedelta(days=2)
    for label in "ab":
        publish(s3, label)
    at_the_commit(lambda commit: not open_warehouse(s3).apply_retention(rule, now=later) and commit())
    open_warehouse(s3).roll_back(DAY)
    assert nights(s3) == {"a"}


def test_a_store_that_stops_midway_loses_no_date_and_mixes_none(
    s3, s3_server, at_the_commit, monkeypatch, caplog
):
    """One outage strikes two runs: one just before its commit, and the other just after."""
    monkeypatch.setenv(RETRY_VARIABLE, "0")
    eve = DAY.replace(day=30)
    for as_of in (eve, DAY):
        publish_with_drift(s3, "old", as_of)

    def publish_the_other_first(commit):
        at_the_commit(lambda other: other() and not s3_server.stop())
        publish(s3, "new", eve)
        return commit()

    at_the_commit(publish_the_other_first)
    try:
        with pytest.raises(StoreError, match="is down or out of reach"):
            publish(s3, "new")
    finally:
        s3_server.start()
    assert f"{eve} is published, but tidying up is left" in caplog.text
    assert (nights(s3), night_in(s3, "scores", eve), night_in(s3, "inputs", eve)) == ({"old"}, "new", "old")

    with monkeypatch.context() as patch:
        for name, value in s3_server.environment("reader").items():
            patch.setenv(name, value)
        reader = open_much_later(s3)
        assert reader.account_rows(eve, "new 0 0").inputs
        assert reader.read_dated("drift", [eve]).empty
        with pytest.raises(Forbidden, match="denies access"):
            publish(s3)

    records = open_much_later(s3).run_records()
    assert (nights(s3), nights(s3, eve), night_in(s3, "drift", eve)) == ({"old"}, {"new"}, None)
    assert {each["as_of_date"]: each["message"] for each in records if each["outcome"] == "interrupted"} == {
        eve: "The process ended after publishing.",
        DAY: "The process ended abruptly.",
    }
    assert (len(stored_runs(s3, "scores")), (s3 / "_work/leases").listing()) == (3, {})


def test_inputs_keep_one_schema_as_their_columns_come_go_and_change_type(s3):
    warehouse = open_warehouse(s3 / "a b%")
    for day, values in enumerate(
        [{"age": [30.0], "zip": [1.0]}, {"Age": [40.0], "zip": ["AB"], "a, b": [2.0]}], start=1
    ):
        rows = pa.table({"account_id": ["a"], **values, "run_id": [""]})
        with warehouse.run("score", as_of := DAY.replace(day=day)) as run:
            stage_night(run, "a", ["scores"])
            run.stage_parts([run.part_writer({"inputs": rows.schema})([{"inputs": rows.to_pydict()}])])
            warehouse.publish(run, as_of)
    read = rows_of(warehouse.root, "inputs").select(["age", "zip", "zip_string", "a, b"]).to_pylist()
    assert sorted(read, key=lambda row: row["age"]) == [
        {"age": 30, "zip": 1, "zip_string": None, "a, b": None},
        {"age": 40, "zip": None, "zip_string": "AB", "a, b": 2},
    ]
    assert warehouse.account_rows(as_of, "a").inputs["zip"] == "AB"
    warehouse.apply_retention(Retention(inputs_days=1), now=pd.Timestamp.now("UTC") + pd.Timedelta(days=2))
    assert not stored_files(s3, "inputs")


def test_other_programs_upkeep_loses_nothing_and_a_rollback_to_deleted_files_is_refused(s3):
    first, _ = (publish(s3, label) for label in "ab")
    warehouse, scores = open_warehouse(s3), DeltaTable((s3 / "scores").as_uri())
    assert not scores.vacuum(dry_run=False, full=True)
    next(file for file in stored_files(s3, "inputs") if first in file.name).unlink()
    with pytest.raises(ScorehouseError, match="has been deleted, so 2026-01-31 cannot be rolled back"):
        warehouse.roll_back(DAY)


def test_a_store_that_ignores_conditions_is_refused(s3, monkeypatch):
    class Careless:
        def __init__(self, client=s3.client):
            self.get, self.head, self.list, self.delete = client.get, client.head, client.list, client.delete
            self.put = lambda key, content, **_: client.put(key, content)

    monkeypatch.setattr(Url, "client", Careless())
    with pytest.raises(UsageError, match="ignores the conditions on writes"):
        publish(s3)


def test_a_config_whose_url_holds_a_secret_is_refused_without_it(tmp_path):
    portfolio = empty_portfolio(tmp_path)
    portfolio.configure(warehouse="s3://KEY:hush@bucket/scores")
    result = portfolio.run("clean")
    assert (result.status, "must not hold credentials" in result.output, "hush" in result.output) == (
        2,
        True,
        False,
    )


@pytest.mark.parametrize(
    ("name", "form"),
    [
        ("AWS_ENDPOINT_URL", "127.0.0.1:{port}"),
        ("AWS_ENDPOINT_URL", "http://127.0.0.1:{port}\r"),
        ("AWS_ENDPOINT_URL", "http://127.0.0.1:{port}/a hush"),
        ("AWS_ACCESS_KEY_ID", "hush\r"),
        ("AWS_SECRET_ACCESS_KEY", "hush\n"),
        ("AWS_SESSION_TOKEN", "hush\r"),
        ("AWS_REGION", "a hush"),
    ],
)
def test_a_malformed_variable_is_refused_by_its_name_alone(s3, s3_server, monkeypatch, name, form):
    monkeypatch.setenv(name, form.format(port=s3_server.port))
    with pytest.raises(UsageError, match=f"^{name} ") as refusal:
        open_warehouse(s3)
    assert not any(part in str(refusal.value) for part in ("hush", "127.0.0.1"))


def test_keys_may_come_from_a_profile(s3, s3_server, tmp_path, monkeypatch):
    key, secret = s3_server.keys["writer"]
    (tmp_path / "keys").write_text(f"[risk]\naws_access_key_id = {key}\naws_secret_access_key = {secret}\n")
    for name in ("AWS_ACCESS_KEY_ID", "AWS_SECRET_ACCESS_KEY"):
        monkeypatch.delenv(name)
    monkeypatch.setenv("AWS_SHARED_CREDENTIALS_FILE", str(tmp_path / "keys"))
    monkeypatch.setenv("AWS_PROFILE", "risk")
    assert publish(s3) == open_warehouse(s3).published(DAY).run_id
    monkeypatch.setenv("AWS_PROFILE", "other")
    with pytest.raises(UsageError, match="AWS_PROFILE"):
        open_warehouse(s3)

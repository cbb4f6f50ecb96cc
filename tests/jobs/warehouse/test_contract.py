"""What every warehouse promises. Each test runs on a folder and on an S3 server."""

import json
import os
import random
import time
from collections import Counter
from datetime import UTC, date, datetime, timedelta
from itertools import count

import pandas as pd
import pyarrow as pa
import pytest

from scorehouse.jobs.config.operations import Retention
from scorehouse.jobs.errors import DataRefused, ScorehouseError, UsageError
from scorehouse.jobs.warehouse.opening import open_warehouse, warehouse_at
from scorehouse.jobs.warehouse.tables import DATED_TABLES
from tests.jobs.warehouse import crashes
from tests.jobs.warehouse.crashes import (
    DAY,
    FILES,
    ROWS,
    publish,
    publish_with_drift,
    stage_night,
    whole_night,
)
from tests.jobs.warehouse.outside import (
    night_in,
    nights,
    rows_of,
    stored_files,
    stored_runs,
    stored_values,
    values_in,
)

EVE = date(2026, 1, 30)
KILLS = int(os.environ.get("SCOREHOUSE_TEST_KILLS", 3))


@pytest.fixture(params=["folder", "s3"])
def root(request, tmp_path):
    return request.getfixturevalue("s3") if request.param == "s3" else tmp_path / "warehouse"


@pytest.fixture(scope="module")
def start():
    with crashes.process_starter() as starter:
        yield starter


def days_on(days):
    return datetime.now(UTC) + timedelta(days)


def kept_runs(warehouse, as_of=DAY):
    history = warehouse.history(as_of)
    return [each.run_id for each in (*history.replaced, history.live, *history.withdrawn)]


def test_a_published_date_reads_alike_in_every_way(root):
    publish_with_drift(root, "eve", EVE)
    run_id, warehouse = publish_with_drift(root, "day"), open_warehouse(root)
    published = warehouse.published(DAY)
    assert (published.run_id, published.model_version, published.accounts) == (run_id, "v1", FILES * ROWS)
    assert (warehouse.dates(), warehouse.published_runs([DAY, date.min])) == ([EVE, DAY], {DAY: run_id})
    drift = warehouse.read_dated("drift", [DAY, date.min, EVE])
    assert drift[["as_of_date", "feature"]].values.tolist() == [[DAY, "day"], [EVE, "eve"]]
    found = warehouse.account_rows(DAY, "day 1 7")
    assert [row["account_id"] for row in (found.score, found.inputs, *found.rejects)] == ["day 1 7"] * 3
    assert warehouse.account_rows(DAY, "eve 1 7").score is None
    sql = """select as_of_date, feature, job, count(*), (select count(*) from shadow_scores)
        from scores join drift using (as_of_date, run_id) join runs using (as_of_date, run_id)
        group by all order by 1"""
    assert warehouse.connect(sql).sql(sql).fetchall() == [
        (EVE, "eve", "score", 30, 0),
        (DAY, "day", "score", 30, 0),
    ]
    assert rows_of(root, "scores").column_names == [*DATED_TABLES["scores"].names, "as_of_date"]
    assert (nights(root), nights(root, EVE), night_in(root, "drift")) == ({"day"}, {"eve"}, "day")
    with pytest.raises(UsageError, match="Nothing is published for 0001-01-01"):
        warehouse.published(date.min)
    assert warehouse.write_page("a", "é").read_bytes() == "é".encode()


def test_a_query_takes_no_column_from_the_warehouses_path_and_opens_only_the_dates_asked_for(root):
    root = root / "run_id=7/as_of_date=2000-01-01/env=a%3Db"
    run_id, later = (publish(root, "a", as_of) for as_of in (EVE, DAY))
    for file in stored_files(root, "scores"):
        if later in file.name:
            file.write_bytes(b"damaged")
    for table in ("scores", "inputs", "runs"):
        sql = f"from {table} where as_of_date = '{EVE}'"
        rows = open_warehouse(root).connect(sql).sql(sql).to_arrow_table()
        assert "env" not in rows.column_names
        assert {(row["run_id"], row["as_of_date"]) for row in rows.to_pylist()} == {(run_id, EVE)}


def test_only_the_parts_that_are_named_are_published_and_an_empty_table_keeps_its_columns(root):
    schemas = {"inputs": pa.schema({"account_id": pa.string(), "x": pa.float64(), "run_id": pa.string()})}
    schemas["attributes"], warehouse = schemas["inputs"], open_warehouse(root)
    with warehouse.run("score", DAY) as run:
        stage_night(run, "a", ["scores"])
        write = run.part_writer(schemas)
        kept, _ = (write([{"inputs": {"account_id": [key], "x": None}}]) for key in ("007", "lost"))
        assert run.stage_parts([write([]), kept]) == {"inputs": 1, "attributes": 0}
        warehouse.publish(run, DAY)
    assert (
        rows_of(root, "inputs")["account_id"].to_pylist()
        == stored_values(root, "inputs", "account_id")
        == ["007"]
    )
    assert "x" in rows_of(root, "attributes").column_names


def test_a_run_that_is_refused_or_late_changes_nothing_and_leaves_only_its_record(
    root, released, monkeypatch
):
    first, warehouse = publish(root, "old"), open_warehouse(root)
    crashes.register(root, released.config.warehouse)
    with pytest.raises(DataRefused), warehouse.run("score", DAY) as run:
        stage_night(run, "refused")
        assert nights(root) == {"old"}
        raise DataRefused("No.")
    assert [(each["outcome"], each["message"]) for each in warehouse.run_records(run.id)] == [
        ("refused", "No.")
    ]
    monkeypatch.setenv("SCOREHOUSE_DEADLINE", str(time.time()))
    for late in (publish, crashes.register, lambda root: crashes.promote(root, "v1")):
        with pytest.raises(ScorehouseError, match="time limit has passed"):
            late(root)
    assert (warehouse.models.versions(), len(warehouse.models.promotions())) == (["v1"], 1)
    assert (nights(root), stored_runs(root, "inputs")) == ({"old"}, {first})


def test_each_rollback_takes_one_date_one_version_further_back_in_all_its_tables(root):
    first, second = (publish_with_drift(root, label) for label in "ab")
    third, warehouse = publish(root, "c"), open_warehouse(root)
    publish(root, "eve", EVE)
    assert night_in(root, "drift") is None
    assert not warehouse.attach(DAY, second, "drift", pd.DataFrame({"feature": ["late"]}))
    assert [warehouse.roll_back(DAY), warehouse.roll_back(DAY)] == [(third, second), (second, first)]
    for as_of in (DAY, EVE):
        with pytest.raises(UsageError, match=f"No earlier version of {as_of}"):
            warehouse.roll_back(as_of)
    assert (nights(root), night_in(root, "drift"), nights(root, EVE)) == ({"a"}, "a", {"eve"})
    assert kept_runs(warehouse) == [first, third, second]


def test_retention_keeps_the_latest_versions_for_their_days_and_the_scores_for_good(root):
    runs, warehouse = [publish(root, label) for label in "abcd"], open_warehouse(root)
    assert not warehouse.apply_retention(Retention(), now=days_on(9999))
    rule = Retention(replaced_versions=2, replaced_days=35)
    assert warehouse.apply_retention(rule, now=days_on(34)) == {"replaced versions": 1}
    assert (warehouse.roll_back(DAY), nights(root)) == ((runs[3], runs[2]), {"c"})
    assert warehouse.apply_retention(rule, now=days_on(9999)) == {"replaced versions": 2}
    assert (nights(root), stored_runs(root, "scores"), stored_runs(root, "inputs")) == (
        {"c"},
        {runs[2]},
        {runs[2]},
    )


def test_inputs_expire_by_when_they_were_written_in_replaced_versions_too(root):
    long_ago, rule = DAY.replace(year=2001), Retention(inputs_days=10)
    runs, warehouse = [publish(root, label, long_ago) for label in "ab"], open_warehouse(root)
    assert not warehouse.apply_retention(rule, now=days_on(9), thorough=True)
    removed = warehouse.apply_retention(rule, now=days_on(11))
    assert removed == {"dates of inputs": 2, "rejected rows' values": 2 * FILES * ROWS}
    assert not stored_files(root, "inputs")
    assert list(map(json.loads, stored_values(root, "rejects", "raw"))) == [{"__row": 1}] * 2 * FILES * ROWS
    assert warehouse.roll_back(long_ago)[1] == runs[0]
    assert [night_in(root, table, long_ago) for table in ("scores", "rejects", "inputs")] == ["a", "a", None]


def test_runs_at_once_all_publish_and_the_last_of_a_date_stands_whole(root, start):
    """Nothing exists yet, so they also race to make the tables."""
    requests = [{"action": "publish", "root": root, "label": label} for label in "abc"]
    assert start(*requests, {**requests[0], "label": "eve", "as_of": EVE}) == ["untouched"] * 4
    seen, warehouse = [nights(root)], open_warehouse(root)
    for _ in range(2):
        warehouse.roll_back(DAY)
        seen.append(nights(root))
    assert (sorted(map(sorted, seen)), nights(root, EVE)) == ([["a"], ["b"], ["c"]], {"eve"})


def test_trainings_and_promotions_at_once_are_all_kept(root, start, released):
    assert (
        start(*[{"action": "register", "root": root, "like": released.config.warehouse}] * 3)
        == ["untouched"] * 3
    )
    models = open_warehouse(root).models
    assert len({models.load(name).manifest.run_id for name in models.versions()}) == 3
    assert models.load("3").scorer.to_dict() == released.warehouse.models.load("v1").scorer.to_dict()
    (first,) = models.promotions()
    assert (
        start(*({"action": "promote", "root": root, "version": name} for name in "123")) == ["untouched"] * 3
    )
    assert sorted(each.version for each in models.promotions()[1:]) == models.versions() == ["v1", "v2", "v3"]
    assert models.champion_on(EVE).manifest.version == first.version
    assert models.champion_on(DAY).manifest.version == models.promotions()[-1].version
    for name, said in (
        ("promotions.jsonl", "Restore it from its copy"),
        ("promotions.copy.jsonl", "start a new log"),
    ):
        (root / "models" / name).unlink()
        with pytest.raises(ScorehouseError, match=said):
            models.champion_on(DAY)


def test_a_publish_killed_at_a_random_moment_leaves_one_whole_night(root, start):
    publish(root, "eve", EVE)
    request, draw, stood = {"action": "publish", "root": root}, random.Random(0), Counter()
    for night in ("older", "old"):
        began = time.perf_counter()
        start({**request, "label": night})
        seconds = time.perf_counter() - began
    for label in map("n{}".format, count()):
        (ending,) = start({**request, "label": label, "killed_after": draw.uniform(0, seconds)})
        seen = night_in(root, "scores")
        assert seen in (night, label)
        unsettled = warehouse_at(root).account_rows(DAY, f"{seen} 0 0")
        assert unsettled.inputs or not unsettled.score

        warehouse = open_warehouse(root)
        (after,) = nights(root)
        # A commit that was on its way may arrive after the kill.
        assert after in (seen, label)
        assert stored_runs(root, "inputs") == {*kept_runs(warehouse), *kept_runs(warehouse, EVE)}
        assert "running" not in [each["outcome"] for each in warehouse.run_records()]
        if after == label:
            replaced = warehouse.history(DAY).replaced[-1].files["scores"]
            assert whole_night(values_in(replaced, "account_id")) == night
            warehouse.apply_retention(Retention(replaced_versions=1))
        stood["old" if after == night else "new"] += ending == "killed"
        night = after
        if stood.total() == KILLS:
            break
    assert nights(root, EVE) == {"eve"}
    print(f"After {KILLS} kills, there stood: {dict(stood)}")

"""kill -9, or a full disk, at every step of the work on a folder."""

import shutil
from datetime import date
from itertools import count

import duckdb
import pandas as pd
import pyarrow.parquet as pq
import pytest

from scorehouse.jobs.warehouse.local.layout import run_in
from scorehouse.jobs.warehouse.local.runs import recorded_facts
from scorehouse.jobs.warehouse.opening import open_warehouse
from tests.jobs.warehouse import crashes
from tests.jobs.warehouse.crashes import DAY, FILES, whole_night


@pytest.fixture(scope="module")
def start():
    with crashes.process_starter() as starter:
        yield starter


def wrecks(start, template, action, **options):
    """A copy of the warehouse for each step of the action, as a fault at that step left it."""
    for step in count(1):
        root = shutil.copytree(template, template.with_name(f"{template.name}-{step}"))
        (ending,) = start({"action": action, "root": root, "step": step, **options})
        if ending == "untouched":
            assert step > 3
            return
        yield root, ending


def night_read(root, database):
    """What DuckDB and pandas find, with no Scorehouse code run first."""
    if not any(root.glob("scores/**/*.parquet")):
        return None
    found = database.execute(
        "select account_id from read_parquet(?)", [f"{root}/scores/**/*.parquet"]
    ).fetchall()
    label = whole_night([account for (account,) in found])
    assert whole_night(pd.read_parquet(root / "scores")["account_id"].tolist()) == label
    return label


def nights_by_table(root):
    folders = {table: root / table / f"as_of_date={DAY}" for table in ("scores", "rejects", "inputs")}
    return {
        whole_night(
            [each for file in folder.glob("*") for each in pq.ParquetFile(file).read()[0].to_pylist()]
        )
        for folder in folders.values()
    }


def assert_recovered(root, nights):
    """The next command leaves one of these nights in every table, and no debris."""
    layout = open_warehouse(root).layout
    (night,) = nights_by_table(root)
    assert night in nights
    drift = run_in(layout.partition("drift", DAY))
    assert drift == (run_in(layout.partition("scores", DAY)) if night in ("old", "older") else None)
    assert not [*layout.staging.glob("*"), *layout.work.glob("pending/*")]
    assert "running" not in outcomes(layout)
    return night


def outcomes(layout):
    return [recorded_facts(layout, file.stem.split("-")[2])["outcome"] for file in layout.root.glob("runs/*")]


@pytest.fixture
def template(tmp_path):
    (tmp_path / "warehouse").mkdir()
    return tmp_path / "warehouse"


@pytest.mark.parametrize(("before", "exchange"), [("old", True), ("old", False), (None, True)])
def test_a_publish_killed_at_any_step_leaves_one_whole_night(start, template, spark, before, exchange):
    if before:
        crashes.publish_with_drift(template, before)
    database, seen, as_left = duckdb.connect(), {}, template.with_name("as-left")
    for root, ending in wrecks(start, template, "publish", exchange=exchange):
        assert ending == "killed"
        seen[root.name] = read = night_read(root, database)
        # Only between two renames, or before a first publish, may the date be absent.
        assert read in (before, "new") or (read is None and not exchange)
        if read:
            shutil.copytree(root / "scores", as_left / f"wreck={root.name}")
        night = assert_recovered(root, [read] if read or not before else ["new"])
        if night == "new" and before:
            crashes.roll_back(root)
            assert_recovered(root, [before])
        crashes.publish(root, "next")
        assert nights_by_table(root) == {"next"}
    assert set(seen.values()) == {before, "new", *([] if exchange else [None])}
    by_spark = spark.read.parquet(str(as_left)).select("wreck", "account_id").toPandas()
    assert {name: whole_night(rows.tolist()) for name, rows in by_spark.groupby("wreck")["account_id"]} == {
        name: night for name, night in seen.items() if night
    }


def test_a_killed_run_is_recorded_and_says_whether_it_published(start, template):
    messages = set()
    for root, _ in wrecks(start, template, "publish"):
        layout = open_warehouse(root).layout
        if outcomes(layout) == ["interrupted"]:
            (message,) = pd.read_parquet(root / "runs")["message"]
            assert ("after publishing" in message) == (nights_by_table(root) == {"new"})
            messages.add(message)
    assert len(messages) == 2


def test_recovery_may_itself_be_killed_at_any_step(start, template):
    crashes.publish_with_drift(template, "old")
    mixed = [
        root
        for root, _ in wrecks(start, template, "publish", exchange=False)
        if run_in(root / f"rejects/as_of_date={DAY}") != run_in(root / f"scores/as_of_date={DAY}")
    ]
    before_commit = [root for root in mixed if run_in(root / f"scores/as_of_date={DAY}")][-1]
    for wreck, night in ((before_commit, "old"), (mixed[-1], "new")):
        for root, _ in wrecks(start, wreck, "recover", exchange=False):
            assert_recovered(root, [night])


@pytest.mark.parametrize("exchange", [True, False])
def test_a_rollback_killed_at_any_step_loses_no_version(start, template, exchange):
    crashes.publish_with_drift(template, "older")
    crashes.publish_with_drift(template, "old")
    nights = set()
    for root, _ in wrecks(start, template, "roll_back", exchange=exchange):
        nights.add(night := assert_recovered(root, ["old", "older"]))
        if night == "old":
            crashes.roll_back(root)
            assert_recovered(root, ["older"])
        assert len(list(root.glob("_work/withdrawn/*/*/scores/*"))) == FILES
    assert nights == {"old", "older"}


def test_a_disk_that_fills_at_any_step_leaves_the_night_that_the_status_reports(start, template):
    crashes.publish_with_drift(template, "old")
    database, endings = duckdb.connect(), set()
    for root, ending in wrecks(start, template, "publish", fault="full"):
        night = {"disk full": "old", "survived": "new"}[ending]
        assert night_read(root, database) == night
        assert_recovered(root, [night])
        endings.add(ending)
    assert endings == {"disk full", "survived"}


def test_a_registration_killed_at_any_step_leaves_whole_versions(start, trained, template):
    shutil.copytree(trained.config.warehouse / "models", template / "models")
    expected, found = trained.warehouse.models.load("v1").scorer.to_dict(), set()
    for root, _ in wrecks(start, template, "register"):
        models = open_warehouse(root).models
        found.add(before := len(models.versions()))
        crashes.register(root)
        assert [models.load(name).manifest.version for name in models.versions()] == ["v1", "v2", "v3"][
            : before + 1
        ]
        assert models.load("v2").scorer.to_dict() == expected
        assert models.champion_on(DAY).manifest.version == "v1"
    assert found == {1, 2}


def test_a_promotion_killed_at_any_step_leaves_one_champion(start, trained, template):
    shutil.copytree(trained.config.warehouse / "models", template / "models")
    crashes.register(template)
    champions = set()
    for root, _ in wrecks(start, template, "promote"):
        models = open_warehouse(root).models
        champions.add(models.champion_on(DAY).manifest.version)
        assert models.champion_on(date(2026, 1, 30)).manifest.version == "v1"
        crashes.promote(root)
        assert models.champion_on(DAY).manifest.version == "v2"
    assert champions == {"v1", "v2"}


def test_runs_of_one_date_at_once_leave_one_whole_result_where_folders_cannot_be_exchanged(start, template):
    assert start(*[{"action": "publish", "root": template, "exchange": False}] * 6) == ["untouched"] * 6
    assert_recovered(template, ["new"])
    live = {file.stem.split("-")[2] for file in template.glob("*/as_of_date=*/*")}
    kept = [
        {file.stem.split("-")[2] for file in each.glob("*/*")} for each in template.glob("_work/replaced/*/*")
    ]
    assert [len(runs) for runs in (live, *kept)] == [1] * 6
    assert len(live.union(*kept)) == 6


def test_a_date_being_published_neither_blocks_another_nor_is_taken_for_dead(start, template):
    warehouse, other = open_warehouse(template), date(2026, 1, 30)
    with warehouse.run("score", other) as run, warehouse.holding(other):
        crashes.stage_night(run, "slow")
        assert start({"action": "publish", "root": template}) == ["untouched"]
        assert sorted(outcomes(warehouse.layout)) == ["running", "succeeded"]
        assert len(list(run.scratch.glob("tables/scores/*"))) == FILES

"""Airflow runs in other processes, because importing it takes over logging."""

import json
import os
import sqlite3
import subprocess
import sys
import time
from contextlib import closing, suppress
from datetime import UTC, date, datetime
from pathlib import Path

import psutil
import pytest

from scorehouse.jobs.config.operations import Schedule
from scorehouse.jobs.ingest.arrival import reason_to_wait
from tests.jobs.snapshots.cards import Cards
from tests.portfolio import Portfolio, accounts

ROOT, DAY = Path(__file__).parents[2], date(2026, 1, 31)
AIRFLOW, NIGHT = (
    Path(sys.executable).with_name("airflow"),
    ["dags", "test", "portfolio_nightly", "2026-02-01T02:00:00"],
)
FROM_TABLE = {"path": None, "table": "lake.accounts", "date": "as_of"}
ZONES = ["UTC", "America/Los_Angeles", "Asia/Tokyo"]


def environment(home, portfolios, **more):
    inherited = {name: value for name, value in os.environ.items() if not name.startswith("AIRFLOW")}
    return inherited | {
        "AIRFLOW_HOME": str(home),
        "AIRFLOW__CORE__DAGS_FOLDER": str(ROOT / "dags"),
        "AIRFLOW__CORE__LOAD_EXAMPLES": "false",
        "SCOREHOUSE_PORTFOLIOS": str(portfolios),
        **more,
    }


def succeed(*command, **options):
    result = subprocess.run(command, capture_output=True, text=True, timeout=600, check=False, **options)
    assert result.returncode == 0, result.stdout + result.stderr


@pytest.fixture(scope="module")
def seen(tmp_path_factory):
    """What `inspection.py` finds in a folder of sound and broken portfolios."""
    folder, home = tmp_path_factory.mktemp("portfolios"), tmp_path_factory.mktemp("airflow")
    settings = {zone.rpartition("/")[2]: {"schedule": {"timezone": zone}} for zone in ZONES} | {
        "lagged": {"schedule": {"timezone": "Asia/Tokyo", "lag_days": 1}, "spark": {"master": "local[3]"}},
        "bad_cron": {"schedule": {"cron": "at night"}},
        "bad_zone": {"schedule": {"timezone": "Mars"}},
        "twin_a": {"warehouse": "../shared"},
        "twin_b": {"warehouse": "../shared"},
    }
    for name, own in settings.items():
        Portfolio.synthetic(folder / name, rows=50).configure(**own)
    Cards.started(folder / "cards")
    for name, schedule in {"table": {}, "marked": {"marker": "{date}.done"}}.items():
        Portfolio.synthetic(folder / name, rows=50).configure(portfolio=FROM_TABLE, schedule=schedule)
    (folder / "torn.yaml").write_text("key: [")
    # It stands in for spark-submit: it notes its arguments, and ends with the status that it is told.
    (home / "spark-submit").write_text(
        f'#!/bin/sh\nprintf "%s\\n" "$@" > "{home}/arguments"\nexit "$STATUS"\n'
    )
    (home / "spark-submit").chmod(0o755)
    more = {"SCOREHOUSE_ON_FAILURE": "builtins:print", "PATH": f"{home}{os.pathsep}{os.environ['PATH']}"}
    succeed(sys.executable, "-m", "tests.dags.inspection", env=environment(home, folder, **more), cwd=ROOT)
    return json.loads((home / "seen.json").read_text())


def test_a_broken_config_fails_aloud_and_hides_no_other_portfolio(seen):
    broken = {
        name: dag["description"] for name, dag in seen["dags"].items() if "broken config" in dag["tags"]
    }
    assert sorted(broken) == [
        f"{name}_nightly" for name in ("bad_cron", "bad_zone", "torn", "twin_a", "twin_b")
    ]
    assert "schedule.timezone" in broken["bad_zone_nightly"] and "shares" in broken["twin_a_nightly"]
    sound = ("UTC", "Los_Angeles", "Tokyo", "lagged", "cards", "table", "marked")
    assert set(seen["dags"]) - set(broken) == {
        f"{name}_{job}" for name in sound for job in ("nightly", "retraining")
    }


def test_parsing_loads_no_spark_gate_or_model(seen):
    assert not {"pyspark", "great_expectations", "credit_models", "sklearn"} & set(seen["modules"])


def test_every_task_notifies_backs_off_and_times_out(seen):
    for dag in seen["dags"].values():
        for task in dag["tasks"].values():
            assert task["notifies"]
            assert "broken config" in dag["tags"] or (
                task["retries"] and task["backoff"] > 1 and task["timeout"]
            )
    assert seen["dags"]["UTC_nightly"]["tasks"]["wait_for_drop"]["mode"] == "reschedule"


def test_airflows_backfill_from_the_10th_to_the_12th_scores_those_dates_in_any_zone(seen):
    for name in ("UTC", "Los_Angeles", "Tokyo"):
        assert seen["backfills"][name] == [["2026-01-10", "2026-01-11", "2026-01-12"]] * 3


def test_the_command_follows_the_logical_date_or_the_parameters(seen):
    scheduled, manual, undated = (seen["submissions"][name] for name in ("scheduled", "manual", "undated"))
    assert scheduled[:2] == ["--master", "local[3]"] and "client" in scheduled
    # 16:00 UTC on the 10th is the 11th in Tokyo, and the lag is a day.
    assert scheduled[-5:-1] == ["score", "--date=2026-01-10", "--no-monitor", "--skip-unchanged"]
    assert manual[-5:-1] == ["score", "--date=2025-12-31", "--no-monitor", "--model-version=v2; {{ x }}"]
    assert "--date=2026-03-04" in undated
    assert "--accept=A new product; {{ x }}" in seen["submissions"]["accepted"]
    assert seen["submissions"]["by connection"][:2] == ["--master", "local[7]"]


def test_only_a_portfolio_of_snapshots_back_tests_what_has_matured(seen):
    assert seen["submissions"]["matured"][-2] == "backtest"
    assert [name for name, dag in seen["dags"].items() if "backtest" in dag["tasks"]] == ["cards_nightly"]


def test_faults_are_retried_but_refused_data_and_bad_configs_are_not(seen):
    assert seen["failures"] == {
        "1": "AirflowException",
        "2": "AirflowFailException",
        "3": "AirflowFailException",
    }


def test_a_table_with_no_marker_is_asked_through_spark_until_it_is_ready(seen):
    sensors = [seen["dags"][f"{name}_nightly"]["tasks"]["wait_for_drop"] for name in ("table", "marked")]
    assert [(each["mode"], each["submits"]) for each in sensors] == [
        ("reschedule", True),
        ("reschedule", False),
    ]
    assert seen["pokes"] == {"0": True, "75": False, "1": "AirflowException", "2": "AirflowFailException"}
    assert seen["poked with"][-3:-1] == ["arrival", "--date=2026-01-31"]


def test_a_day_keeps_its_date_when_the_clocks_change():
    schedule = Schedule(timezone="Europe/Berlin", lag_days=1)
    assert schedule.date_scored_at(datetime(2026, 3, 29, 22, 30, tzinfo=UTC)) == date(2026, 3, 29)


def test_a_drop_is_complete_once_quiet_or_marked(tmp_path):
    portfolio = Portfolio.synthetic(tmp_path, rows=50)
    assert "There is no" in reason_to_wait(portfolio.config, DAY)
    os.utime(portfolio.write_drop(DAY), (0, 0))
    assert "changed" in reason_to_wait(portfolio.config, DAY)
    portfolio.configure(schedule={"quiet_minutes": 0})
    assert reason_to_wait(portfolio.config, DAY) is None
    portfolio.configure(schedule={"quiet_minutes": 5, "marker": "{date}.done"})
    assert "2026-01-31.done" in reason_to_wait(portfolio.config, DAY)
    (tmp_path / "2026-01-31.done").touch()
    assert reason_to_wait(portfolio.config, DAY) is None


def test_a_growing_file_of_snapshots_is_awaited_until_it_is_written_again(tmp_path):
    cards = Cards.started(tmp_path)
    cards.configure(portfolio={"path": "history.csv"}, schedule={"quiet_minutes": 0})
    assert reason_to_wait(cards.config, date.today()) is None
    assert "has not changed" in reason_to_wait(cards.config, date.max)


@pytest.fixture(scope="module")
def _database(tmp_path_factory):
    home = tmp_path_factory.mktemp("database")
    succeed(AIRFLOW, "db", "migrate", env=environment(home, home))
    return home / "airflow.db"


@pytest.fixture
def home(_database, tmp_path):
    (tmp_path / "airflow").mkdir()
    with (
        closing(sqlite3.connect(_database)) as made,
        closing(sqlite3.connect(tmp_path / "airflow/airflow.db")) as own,
    ):
        made.backup(own)
    return tmp_path / "airflow"


@pytest.mark.deployment
def test_a_task_that_times_out_leaves_no_process_that_could_publish(home, tmp_path):
    portfolio = Portfolio.synthetic(tmp_path / "portfolio", rows=50)
    portfolio.write_drop("2026-02-01")
    portfolio.configure(schedule={"quiet_minutes": 0, "retries": 0, "timeout_hours": 5 / 3600})
    # Like the JVM, it waits for a child that does the work.
    (home / "spark-submit").write_text(
        f'#!/bin/sh\nsleep 100 &\necho $! $SCOREHOUSE_DEADLINE > "{home}/driver"\nwait\n'
    )
    (home / "spark-submit").chmod(0o755)
    started, path = time.time(), f"{home}{os.pathsep}{os.environ['PATH']}"
    result = subprocess.run(
        [AIRFLOW, *NIGHT], env=environment(home, tmp_path, PATH=path), capture_output=True, text=True
    )
    assert "AirflowTaskTimeout" in result.stdout + result.stderr
    driver, deadline = (home / "driver").read_text().split()
    with suppress(psutil.NoSuchProcess):
        assert psutil.Process(int(driver)).status() == psutil.STATUS_ZOMBIE
    assert started + 5 < float(deadline) < time.time() + 1


@pytest.mark.deployment
def test_airflow_runs_a_night_through_spark_submit(scored, home, tmp_path):
    scored.write_drop("2026-02-01", accounts()[::-1])
    scored.configure(schedule={"quiet_minutes": 0, "retries": 0}, spark={"master": "local[2]"})
    succeed(AIRFLOW, *NIGHT, env=environment(home, tmp_path), cwd=tmp_path)

    nights = scored.query("select list(pd order by account_id) as pds from scores group by as_of_date")["pds"]
    assert len(nights) == 2 and list(nights[0]) == list(nights[1])
    assert len(scored.query("select * from drift where as_of_date = '2026-02-01' and feature = 'score'")) == 1
    with closing(sqlite3.connect(home / "airflow.db")) as database:
        states = dict(database.execute("select task_id, state from task_instance"))
        events = database.execute("select extra from asset_event").fetchall()
    assert states == dict.fromkeys(["wait_for_drop", "score", "monitor", "announce"], "success")
    assert [json.loads(extra) for (extra,) in events] == [{"as_of_date": "2026-02-01"}]

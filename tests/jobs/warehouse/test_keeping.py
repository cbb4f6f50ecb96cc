"""Rollback, retention, and the warehouses that are refused."""

import fcntl
import json
import os
import tempfile
import time
from datetime import UTC, datetime, timedelta
from pathlib import Path

import pandas as pd
import pyarrow.parquet as pq
import pytest

from scorehouse.jobs.config.operations import Retention
from scorehouse.jobs.errors import ScorehouseError, UsageError
from scorehouse.jobs.warehouse.local.fitness import mount_fault
from scorehouse.jobs.warehouse.local.retention import apply_retention
from scorehouse.jobs.warehouse.opening import open_warehouse
from tests.jobs.handmade import empty_portfolio
from tests.jobs.warehouse.crashes import DAY, promote, publish, publish_with_drift, register, stage_night
from tests.portfolio import Portfolio


def days_on(days):
    return datetime.now(UTC) + timedelta(days)


def test_each_rollback_goes_one_version_further_back(tmp_path):
    first, second, third = (publish_with_drift(tmp_path, label) for label in "abc")
    warehouse = open_warehouse(tmp_path)
    assert [warehouse.roll_back(DAY), warehouse.roll_back(DAY)] == [(third, second), (second, first)]
    with pytest.raises(UsageError, match="No earlier version of 2026-01-31"):
        warehouse.roll_back(DAY)
    assert pd.read_parquet(tmp_path / "drift")["feature"].tolist() == ["a"]


def test_a_table_staged_without_files_does_not_bring_back_the_old_rows(tmp_path):
    publish(tmp_path, "old")
    warehouse = open_warehouse(tmp_path)
    with warehouse.run("score", DAY) as run:
        stage_night(run, "new", ["scores"])
        (run.layout.staged(run.id) / "rejects").mkdir()
        warehouse.publish(run, DAY)
    assert not [*tmp_path.glob("rejects/*/*"), *tmp_path.glob("inputs/*/*")]


def test_retention_keeps_the_latest_versions_for_their_days_and_the_scores_for_good(tmp_path):
    runs = [publish(tmp_path, label) for label in "abcde"]
    warehouse = open_warehouse(tmp_path)
    warehouse.layout.logs.mkdir()
    (warehouse.layout.logs / "spark-1.log").touch()
    rule = Retention(replaced_versions=3, replaced_days=35)
    assert apply_retention(warehouse.layout, rule, days_on(34)) == {"replaced versions": 1}
    assert warehouse.roll_back(DAY) == (runs[4], runs[3])
    assert apply_retention(warehouse.layout, rule, days_on(9999)) == {"replaced versions": 3, "logs": 1}
    assert {file.parts[-3] for file in tmp_path.rglob(f"as_of_date=*/*{runs[3]}*")} == {
        "scores",
        "rejects",
        "inputs",
    }
    assert not list(warehouse.layout.work.rglob("*.parquet"))


def test_replaced_scores_are_kept_for_good_by_default_but_their_inputs_expire_like_any(tmp_path):
    runs = [publish(tmp_path, label) for label in "abcde"]
    warehouse = open_warehouse(tmp_path)
    assert not apply_retention(warehouse.layout, Retention(), days_on(9999), thorough=True)
    assert apply_retention(warehouse.layout, Retention(inputs_days=10), days_on(11)) == {"dates of inputs": 5}
    assert [warehouse.roll_back(DAY)[1] for _ in range(4)] == runs[-2::-1]


def stored_rejects(portfolio):
    files = portfolio.config.warehouse.rglob("rejects/**/*.parquet")
    return [json.loads(raw) for file in files for raw in pq.ParquetFile(file).read()["raw"].to_pylist()]


def test_clean_takes_undeclared_columns_out_of_old_rejects_and_the_rest_once_inputs_expire(released):
    listed = "select as_of_date, account_id, cause, run_id from rejects order by all"
    before = released.query(listed)
    assert [row["national_id"] for row in stored_rejects(released)] == ["ID-000100001"] * 6
    assert "rejected rows' values: 6" in released.succeed("clean")
    for row in stored_rejects(released):
        assert (row["account_id"], row["income"]) == ("000100001", "plenty")
        assert not {"national_id", "full_name", "sex"} & set(row)
    assert "Removed nothing" in released.succeed("clean")
    apply_retention(released.warehouse.layout, Retention(inputs_days=10), days_on(9999))
    assert stored_rejects(released) == [{}] * 6
    pd.testing.assert_frame_equal(released.query(listed), before)


@pytest.mark.parametrize(("umask", "mode"), [(0o022, 0o750), (0o002, 0o770), (0o077, 0o700)])
@pytest.mark.parametrize("made_for_it", [False, True])
def test_a_new_warehouse_is_closed_to_others_and_its_group_follows_the_umask(
    tmp_path, umask, mode, made_for_it
):
    portfolio, usual = empty_portfolio(tmp_path), os.umask(umask)
    try:
        if made_for_it:
            portfolio.config.warehouse.mkdir()
        portfolio.run("rollback", "--date", DAY)
    finally:
        assert os.umask(usual) == umask
    made = [portfolio.config.warehouse, *portfolio.config.warehouse.rglob("*")]
    assert {(path.is_dir(), path.stat().st_mode & 0o777) for path in made} == {
        (True, mode),
        (False, mode & 0o666),
    }


def test_a_warehouse_in_use_stays_open_to_its_readers(released):
    usual = os.umask(0o022)
    try:
        released.config.warehouse.chmod(0o755)
        (released.config.warehouse / "_work").chmod(0o755)
        released.succeed("rollback", "--date", "2026-02-28")
    finally:
        os.umask(usual)
    latest = max(released.config.warehouse.glob("runs/*"))
    assert (released.config.warehouse.stat().st_mode & 0o777, latest.stat().st_mode & 0o777) == (0o755, 0o644)


def test_nothing_is_published_or_promoted_after_the_schedulers_deadline(released, monkeypatch):
    before, models = released.published(), released.warehouse.models
    monkeypatch.setenv("SCOREHOUSE_DEADLINE", str(time.time()))
    for late in (publish, register, promote):
        with pytest.raises(ScorehouseError, match="time limit has passed"):
            late(released.config.warehouse)
    assert (released.published(), len(models.versions()), len(models.promotions())) == (before, 14, 3)


def test_inputs_expire_by_when_they_were_written_and_not_by_their_date(tmp_path):
    publish(tmp_path, "backfilled", DAY.replace(year=2001))
    warehouse, rule = open_warehouse(tmp_path), Retention(inputs_days=10)
    assert not apply_retention(warehouse.layout, rule, days_on(9))
    assert apply_retention(warehouse.layout, rule, days_on(11)) == {"dates of inputs": 1}
    assert {file.parts[-3] for file in tmp_path.glob("*/as_of_date=*/*")} == {"scores", "rejects"}


MOUNTS = r"""/dev/vda / ext4 rw 0 0
files:/good /mnt/good nfs4 rw,hard,local_lock=none 0 0
files:/bad /mnt/no\040locks nfs rw,nolock,local_lock=all 0 0
s3fs /mnt/bucket fuse.s3fs rw 0 0
/dev/vdb /mnt/bucket/disk xfs rw 0 0
"""


@pytest.mark.parametrize("folder", ["/data", "/mnt/good/w", "/mnt/bucket/disk/w", "/mnt/buckets"])
def test_disks_and_nfs_with_locks_are_accepted(folder):
    assert mount_fault(Path(folder), MOUNTS) is None


def test_object_stores_and_machine_local_locks_are_refused():
    assert "object store" in mount_fault(Path("/mnt/bucket/w"), MOUNTS)
    assert "other machines would not see its locks" in mount_fault(Path("/mnt/no locks/w"), MOUNTS)


def test_a_url_is_refused_and_not_taken_for_a_folder(tmp_path):
    portfolio = Portfolio.synthetic(tmp_path, rows=50)
    portfolio.configure(warehouse="s3://bucket/scores")
    result = portfolio.run("clean")
    assert (result.status, "is a URL" in result.output) == (2, True)


def test_locks_that_do_nothing_are_refused(tmp_path, monkeypatch):
    monkeypatch.setattr(fcntl, "flock", lambda *_: None)
    with pytest.raises(UsageError, match="keep nobody out"):
        publish(tmp_path)


def test_a_table_on_another_file_system_is_refused(tmp_path):
    memory = Path("/dev/shm")
    if not memory.is_dir() or memory.stat().st_dev == tmp_path.stat().st_dev:
        pytest.skip("there is no second file system at hand")
    with tempfile.TemporaryDirectory(dir=memory) as elsewhere:
        (tmp_path / "scores").symlink_to(elsewhere)
        with pytest.raises(UsageError, match="different file systems"):
            publish(tmp_path)

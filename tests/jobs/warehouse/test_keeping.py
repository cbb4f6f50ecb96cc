"""Rollback, retention, and the warehouses that are refused."""

import fcntl
import tempfile
from datetime import UTC, datetime, timedelta
from pathlib import Path

import pandas as pd
import pytest

from jobs.config.operations import Retention
from jobs.errors import UsageError
from jobs.warehouse.fitness import mount_fault
from jobs.warehouse.retention import apply_retention
from jobs.warehouse.staging import staged_tables
from jobs.warehouse.store import Warehouse
from tests.jobs.warehouse.crashes import DAY, publish, publish_with_drift, stage_night
from tests.portfolio import Portfolio


def days_on(days):
    return datetime.now(UTC) + timedelta(days)


def test_each_rollback_goes_one_version_further_back(tmp_path):
    first, second, third = (publish_with_drift(tmp_path, label) for label in "abc")
    warehouse = Warehouse(tmp_path)
    assert [warehouse.roll_back(DAY), warehouse.roll_back(DAY)] == [(third, second), (second, first)]
    with pytest.raises(UsageError, match="No earlier version of 2026-01-31"):
        warehouse.roll_back(DAY)
    assert pd.read_parquet(tmp_path / "drift")["feature"].tolist() == ["a"]


def test_a_table_staged_without_files_does_not_bring_back_the_old_rows(tmp_path):
    publish(tmp_path, "old")
    warehouse = Warehouse(tmp_path)
    with warehouse.run("score", DAY) as run:
        stage_night(run, "new", ["scores"])
        (staged_tables(run) / "rejects").mkdir()
        warehouse.publish(run, DAY)
    assert not [*tmp_path.glob("rejects/*/*"), *tmp_path.glob("inputs/*/*")]


def test_retention_keeps_the_latest_versions_for_their_days_and_the_scores_for_good(tmp_path):
    runs = [publish(tmp_path, label) for label in "abcde"]
    warehouse = Warehouse(tmp_path)
    warehouse.layout.logs.mkdir()
    (warehouse.layout.logs / "spark-1.log").touch()
    assert apply_retention(warehouse, Retention(), days_on(34)) == {"replaced versions": 1}
    assert warehouse.roll_back(DAY) == (runs[4], runs[3])
    assert apply_retention(warehouse, Retention(), days_on(9999)) == {"replaced versions": 3, "logs": 1}
    assert {file.parts[-3] for file in tmp_path.rglob(f"as_of_date=*/*{runs[3]}*")} == {
        "scores",
        "rejects",
        "inputs",
    }
    assert not list(warehouse.layout.work.rglob("*.parquet"))


def test_inputs_expire_by_when_they_were_written_and_not_by_their_date(tmp_path):
    publish(tmp_path, "backfilled", DAY.replace(year=2001))
    warehouse, rule = Warehouse(tmp_path), Retention(inputs_days=10)
    assert not apply_retention(warehouse, rule, days_on(9))
    assert apply_retention(warehouse, rule, days_on(11)) == {"dates of inputs": 1}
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

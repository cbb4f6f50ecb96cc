"""What is particular to a folder: who can read it, and which are refused."""

import fcntl
import os
import tempfile
from datetime import UTC, datetime, timedelta
from pathlib import Path

import pytest

from scorehouse.jobs.config.operations import Retention
from scorehouse.jobs.errors import UsageError
from scorehouse.jobs.warehouse.local.file_system import mount_fault
from scorehouse.jobs.warehouse.opening import open_warehouse
from tests.jobs.handmade import empty_portfolio
from tests.jobs.warehouse.crashes import DAY, publish, stage_night


def days_on(days):
    return datetime.now(UTC) + timedelta(days)


def test_a_table_staged_without_files_does_not_bring_back_the_old_rows(tmp_path):
    publish(tmp_path, "old")
    warehouse = open_warehouse(tmp_path)
    with warehouse.run("score", DAY) as run:
        stage_night(run, "new", ["scores"])
        (run.layout.staged(run.id) / "rejects").mkdir()
        warehouse.publish(run, DAY)
    assert not [*tmp_path.glob("rejects/*/*"), *tmp_path.glob("inputs/*/*")]


def test_sparks_logs_are_kept_for_their_days(tmp_path):
    (tmp_path / "logs").mkdir()
    (tmp_path / "logs/spark-1.log").touch()
    warehouse = open_warehouse(tmp_path)
    assert [warehouse.apply_retention(Retention(), now=days_on(days)) for days in (34, 36)] == [
        {},
        {"logs": 1},
    ]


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

import hashlib
import os
from pathlib import Path

import pytest

from scorehouse.jobs.errors import DataRefused
from scorehouse.jobs.ingest.formats.files import InputFiles
from tests.jobs.ingest.formats.opened import rows_at, saved


def hash_of(*contents):
    return hashlib.sha256(b"".join(hashlib.sha256(each).digest() for each in contents)).hexdigest()


def test_no_file_of_rows_is_passed_over(tmp_path):
    names = ["._a.csv", ".b.csv", ".c/c.csv", "_d.csv", "_e/e.csv", "link/f.csv", "~$g.csv", "~h.csv"]
    (tmp_path / "elsewhere").mkdir()
    saved(tmp_path / "drop/_SUCCESS", '{"committer": "magic"}')
    (tmp_path / "drop/link").symlink_to(tmp_path / "elsewhere")
    for name in names:
        saved(tmp_path / "drop" / name, f"id,n\n{name},1\n")
    for name in (
        ".b.csv.crc",
        "_metadata",
        "_committed_12",
        "~$a.xlsx",
        ".~lock.a.csv#",
        ".DS_Store",
        "a.csv.md5",
    ):
        saved(tmp_path / "drop" / name, b"\1\2")
    saved(tmp_path / "drop/_READY", "")
    saved(tmp_path / "drop/__MACOSX/._b.csv", b"\0\5\x16\7\0\2")
    (tmp_path / "drop/_temporary/0").mkdir(parents=True)
    assert [row[0] for row in rows_at(tmp_path / "drop")] == names


@pytest.mark.parametrize("opened", [".", "table", "table/data/day=1"])
@pytest.mark.parametrize(
    ("kind", "log"),
    [
        ("Delta", "_delta_log/0.json"),
        ("Hudi", ".hoodie/a.properties"),
        ("Iceberg", "metadata/v1.metadata.json"),
    ],
)
def test_a_table_with_a_log_is_refused_from_above_or_inside(tmp_path, kind, log, opened):
    saved(tmp_path / "table" / log, "{}")
    saved(tmp_path / "table/data/day=1/a.parquet", "PAR1")
    with pytest.raises(DataRefused, match=f"table is a table in {kind} format"):
        InputFiles.at(tmp_path / opened)


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda path: path.symlink_to("gone"), "cannot be read"),
        (lambda path: path.symlink_to(path.name), "cannot be read"),
        (lambda path: path.symlink_to("."), "are one folder"),
        (lambda path: path.symlink_to("day"), "are one folder"),
        (os.mkfifo, "not an ordinary file"),
        (lambda path: saved(path / "_temporary/0/a.csv", "id\n"), "unfinished"),
    ],
)
def test_what_cannot_be_read_once_and_whole_is_refused(tmp_path, make, message):
    saved(tmp_path / "day/a.csv", "id\n")
    make(tmp_path / "odd")
    with pytest.raises(DataRefused, match=f"odd.*{message}"):
        InputFiles.at(tmp_path)


def test_an_unreadable_subfolder_is_refused(tmp_path, monkeypatch):
    saved(tmp_path / "a.csv", "id\n")
    saved(tmp_path / "locked/b.csv", "id\n")
    listed = Path.iterdir

    # Permissions do not hold back root, which runs the tests in containers.
    def iterdir(folder):
        if folder.name == "locked":
            raise PermissionError(13, "Permission denied", str(folder))
        return listed(folder)

    monkeypatch.setattr(Path, "iterdir", iterdir)
    with pytest.raises(DataRefused, match="locked cannot be read: Permission denied"):
        InputFiles.at(tmp_path)


def test_a_fingerprint_without_partitions_is_of_the_content_alone(tmp_path):
    for name, content in (("a.csv", "2"), ("a/z.csv", "1"), ("b=c.csv", "3"), ("_SUCCESS", "")):
        saved(tmp_path / "day=1" / name, content)
    folder, file = InputFiles.at(tmp_path / "day=1"), InputFiles.at(saved(tmp_path / "_a.csv", "4"))
    assert folder.fingerprint == folder.plain_fingerprint == hash_of(b"1", b"2", b"3")
    assert file.fingerprint == file.plain_fingerprint == hash_of(b"4")


def test_partitions_and_underscored_files_enter_only_the_new_fingerprint(tmp_path):
    for name in ("a/branch=01/x.csv", "b/branch=02/x.csv", "c/branch=01/x.csv", "c/branch=01/_y.csv"):
        saved(tmp_path / name, "1")
    drops = [InputFiles.at(tmp_path / name) for name in "abc"]
    assert len({drop.fingerprint for drop in drops}) == 3
    assert {drop.plain_fingerprint for drop in drops} == {hash_of(b"1")}


def test_a_file_that_arrives_late_is_noticed(tmp_path):
    files = InputFiles.at(saved(tmp_path / "a.csv", "1").parent)
    saved(tmp_path / "_SUCCESS", "")
    files.require_unchanged()
    saved(tmp_path / "_b.csv", "2")
    with pytest.raises(DataRefused, match="changed while"):
        files.require_unchanged()

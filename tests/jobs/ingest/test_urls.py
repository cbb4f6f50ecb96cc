"""Inputs on a real S3 server, against the same files on a disk."""

import gzip
import io
from datetime import date

import boto3
import pandas as pd
import pyarrow as pa
import pytest
from deltalake import write_deltalake

from scorehouse.jobs.config.data import MISSING_VALUES, CsvSettings
from scorehouse.jobs.config.schema import Schema
from scorehouse.jobs.errors import DataRefused, UsageError
from scorehouse.jobs.ingest.arrival import drop_dates, reason_to_wait
from scorehouse.jobs.ingest.formats import sas, text
from scorehouse.jobs.ingest.formats.files import InputFiles
from scorehouse.jobs.ingest.formats.opening import open_tables
from scorehouse.jobs.ingest.names import CAUSE, KEY
from scorehouse.jobs.ingest.reader import open_rows
from scorehouse.jobs.storage.clients import delta_options
from scorehouse.jobs.storage.failures import StoreError
from scorehouse.jobs.storage.files import at_once, copy_file, files_under
from scorehouse.jobs.storage.streams import RangeReader
from tests.jobs.ingest.formats.opened import saved
from tests.jobs.ingest.formats.test_sas import data_set
from tests.jobs.ingest.test_delta import ODD, actions, commit, deleting, with_features
from tests.object_store import BUCKET
from tests.portfolio import ENGINE, Portfolio, accounts

DAY = date(2026, 2, 1)
FRAME = pd.DataFrame({"id": [f"é{number}" for number in range(59)] + ["é0"], "n": range(60)})
CSV = FRAME.to_csv(index=False)
SCHEMA = Schema(key="id", types={"n": "numeric"}, derived={}, missing_values=MISSING_VALUES)


def as_bytes(write, **options):
    write(content := io.BytesIO(), index=False, **options)
    return content.getvalue()


KINDS = {
    "a b+%41.csv": CSV.encode(),
    "a.csv.gz": gzip.compress(CSV.encode()),
    "wide.txt": CSV.encode("utf-16"),
    "a.parquet": as_bytes(FRAME.to_parquet, row_group_size=7),
    "000000_0": as_bytes(FRAME.to_parquet),
    "a.xlsx": as_bytes(FRAME.to_excel),
    "a.sas7bdat": data_set([(number, 0, str(number % 59)) for number in range(60)]),
}


def opened(path, scratch):
    return open_rows(ENGINE, path, CsvSettings(), SCHEMA, scratch)


def content(rows):
    return rows.all.select([KEY, CAUSE, "n"]).collect().to_pylist(), rows.files.fingerprint


@pytest.fixture
def fetched(monkeypatch):
    """The URL and the bytes of each ranged read."""
    reads, read = [], RangeReader.read

    def noted(reader, size=-1):
        reads.append((str(reader._url), len(found := read(reader, size))))
        return found

    monkeypatch.setattr(RangeReader, "read", noted)
    return reads


@pytest.mark.parametrize("name", KINDS)
def test_each_kind_reads_as_on_a_disk(s3, tmp_path, name, monkeypatch):
    monkeypatch.setattr(text, "BLOCK_BYTES", 150)
    monkeypatch.setattr(sas, "_PIECE_BYTES", 500)
    (s3 / name).write_bytes(KINDS[name])
    expected = content(opened(saved(tmp_path / name, KINDS[name]), tmp_path))
    assert [row["n"] for row in expected[0] if row[CAUSE]] == [0, 59] and len(expected[0]) == 60
    assert content(opened(s3 / name, tmp_path)) == expected
    # As on a cluster, whose tasks get a copy of the driver's file.
    files = InputFiles.at(tmp_path / name).for_tasks(ENGINE, s3 / "scratch")
    (tmp_path / name).write_bytes(bytes(len(KINDS[name])))
    (table,) = open_tables(ENGINE, files, CsvSettings(), ["id", "n"], s3 / "scratch")
    assert sum(len(batch) for piece in table.pieces for batch in piece.read([0])) == 60


def test_a_prefix_is_read_as_a_folder(s3, tmp_path):
    files = {"b=1/z.csv": "id,n\n1,1\n", "b=1.5/a.csv": "id,n\n2,2\n", "b=2/_a.csv": "id,n\n3,3\n"}
    for name, written in (files | {"_SUCCESS": "", "b=1_$folder$": "", "b=2/.a.csv.crc": "x"}).items():
        (s3 / "drop" / name).write_bytes(written.encode())
        saved(tmp_path / "drop" / name, written)
    for folder in ("drop/", "drop/empty/"):
        boto3.client("s3").put_object(Bucket=BUCKET, Key=f"{s3.key}/{folder}")
    (s3 / "drop-2/a.csv").write_bytes(b"id,n\n4,4\n")
    found = content(opened(s3 / "drop", tmp_path))
    assert found == content(opened(tmp_path / "drop", tmp_path)) and [row["n"] for row in found[0]] == [
        1,
        2,
        3,
    ]


def test_a_listing_of_more_than_one_page_is_whole(s3):
    at_once(lambda number: (s3 / f"{number}.csv").write_bytes(b"1"), range(1003))
    assert len(InputFiles.at(s3).stamps) == 1003


@pytest.mark.parametrize(
    ("name", "path", "message"),
    [
        ("t/_temporary/0/a.csv", "t", "unfinished"),
        ("t/_delta_log/0.json", "", "t is a table in Delta"),
        ("t/.hoodie/a", "t/data", "t is a table in Hudi"),
        ("t/metadata/v1.metadata.json", "t", "t is a table in Iceberg"),
        ("t/metadata/v1.metadata.json", "t/data", "t is a table in Iceberg"),
    ],
)
def test_a_prefix_with_stale_or_unfinished_files_is_refused(s3, name, path, message):
    for each in (name, "t/data/a.csv"):
        (s3 / each).write_bytes(b"id\n")
    with pytest.raises(DataRefused, match=message):
        InputFiles.at(s3 / path)
    with pytest.raises(UsageError, match="There is no object or prefix"):
        InputFiles.at(s3 / "none")


@pytest.mark.parametrize("name", ["a b+%41.csv", "a.parquet"])
def test_an_object_that_is_replaced_or_removed_between_scans_is_refused(s3, tmp_path, name):
    (url := s3 / "drop" / name).write_bytes(KINDS[name])
    rows = opened(s3 / "drop", tmp_path)
    (late := s3 / "drop/late.csv").write_bytes(b"id,n\n")
    with pytest.raises(DataRefused, match="changed while"):
        rows.files.require_unchanged()
    late.unlink()
    for change in (lambda: url.write_bytes(KINDS[name].replace(b"58", b"85")), url.unlink):
        change()
        for use in (rows.all.count, rows.files.require_unchanged, lambda: rows.files.fingerprint):
            with pytest.raises(DataRefused, match="changed while"):
                use()


def test_a_store_that_fails_midway_is_no_fault_of_the_file(s3, tmp_path, monkeypatch):
    (s3 / "a.parquet").write_bytes(KINDS["a.parquet"])
    rows = opened(s3 / "a.parquet", tmp_path)
    monkeypatch.setenv("AWS_SECRET_ACCESS_KEY", "another")
    with pytest.raises(StoreError, match="does not accept the credentials"):
        rows.all.count()


def test_a_scan_fetches_only_the_columns_that_it_reads(s3, tmp_path, fetched):
    wide = pd.DataFrame({"id": range(2000), "n": 1.0, "notes": [f"{each:x}" * 500 for each in range(2000)]})
    (s3 / "a.parquet").write_bytes(stored := as_bytes(wide.to_parquet, compression=None))
    rows = opened(s3 / "a.parquet", tmp_path)
    fetched.clear()
    assert rows.all.count() == 2000 and 0 < sum(size for _, size in fetched) < len(stored) / 10


def test_a_night_from_urls_waits_checks_and_is_not_fetched_again(scored, s3, fetched):
    paths = {"path": f"{s3}/in/{{date}}/a.csv", "control_count": f"{s3}/{{date}}.count"}
    scored.configure(portfolio=paths, schedule={"quiet_minutes": 1})
    (s3 / "in/2026-02-01/a.csv").write_bytes(as_bytes(accounts(seed=2).to_csv))
    assert drop_dates(scored.config) == [DAY] and "2026-02-01.count" in reason_to_wait(scored.config, DAY)
    (s3 / "2026-02-01.count").write_bytes(b"499")
    assert "changed" in reason_to_wait(scored.config, DAY)
    scored.configure(schedule={"marker": f"{s3}/{{date}}.done"})
    score = ("score", "--date", DAY, "--skip-unchanged", "--no-monitor")
    assert "2026-02-01.done" in reason_to_wait(scored.config, DAY) and scored.run(*score).status == 3
    (s3 / "2026-02-01.done").write_bytes(b"")
    assert reason_to_wait(scored.config, DAY) is None and "499" in scored.run(*score).output
    (s3 / "2026-02-01.count").write_bytes(b"500")
    assert "500 scored" in scored.succeed(*score)
    fetched.clear()
    assert "its drop is unchanged" in scored.succeed(*score) and not fetched

    # The drop of 31 January was scored from a disk.
    (s3 / "in/2026-02-01/a.csv").write_bytes((scored.folder / "drops/2026-01-31.csv").read_bytes())
    assert "byte for byte, the file of 2026-01-31" in scored.run(*score).output
    (s3 / "named.csv").write_bytes(as_bytes(accounts(seed=3).to_csv))
    scored.succeed(*score, "--input", s3 / "named.csv")
    assert f"it stands on {s3}/named.csv" in scored.succeed(*score)
    outcomes = accounts()[["account_id"]].assign(defaulted=[0, 0, 0, 1] * 125)
    write_deltalake(f"{s3}/outcomes", outcomes, storage_options=delta_options(s3.bucket))
    assert "500 of 500 scores" in scored.succeed("backtest", "--date", DAY, "--outcomes", s3 / "outcomes")
    assert scored.query("select path from run_inputs where version = 0")["path"].tolist() == [
        f"{s3}/outcomes"
    ]


def test_a_delta_table_reads_alike_on_a_store_and_when_sent_through_one(s3, tmp_path):
    root = tmp_path / "a table"
    write_deltalake(root, pa.table({"id": range(6), "n": range(6), "p": [ODD] * 6}), partition_by=["p"])
    commit(root, with_features("deletionVectors"), *deleting(actions(root, "add")[0], [1, 4]))
    for file in files_under(root):
        copy_file(file, s3 / file.relative_to(tmp_path))
    (tmp_path / "link").symlink_to(root)
    found = [content(opened(*each)) for each in ((s3 / root.name, tmp_path), (tmp_path / "link", tmp_path))]
    sent = opened(root, s3 / "scratch")
    assert found[0] == found[1] == content(sent) and sent.files.copies
    assert [row["n"] for row in found[0][0]] == [0, 2, 3, 5]


def test_init_takes_a_url_and_never_repeats_a_secret_in_one(s3, tmp_path):
    (s3 / "h.parquet").write_bytes(as_bytes(accounts().assign(bad=[0, 1] * 250).to_parquet))
    portfolio, target = Portfolio(tmp_path), ("--target", "bad", "--bad", "1")
    refused = portfolio.run("init", "s3://key:hunter2@bucket/h.csv", *target)
    assert refused.status == 2 and "hunter2" not in refused.output
    portfolio.succeed("init", s3 / "h.parquet", *target, "--warehouse", s3 / "w")
    assert (portfolio.config.history.path, portfolio.config.warehouse) == (s3 / "h.parquet", s3 / "w")

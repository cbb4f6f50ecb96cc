"""Paths and URLs as users write them, and objects on a real S3 server."""

import os
import pickle
import socket
import traceback
from pathlib import Path

import duckdb
import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from scorehouse.jobs.storage import conditional
from scorehouse.jobs.storage.clients import RETRY_VARIABLE
from scorehouse.jobs.storage.failures import Conflict, StoreError
from scorehouse.jobs.storage.files import at_once, open_output, open_parquet, remove_tree
from scorehouse.jobs.storage.for_duckdb import duckdb_paths
from scorehouse.jobs.storage.location import Url, locate


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("drops/a:b.csv", Path("drops/a:b.csv")),
        ("S3://bank//risk/{date} a@b/", Url("s3://bank", "risk/{date} a@b")),
        (Path("gs://bank/risk"), Url("gs://bank", "risk")),
        ("abfss://risk@bank.dfs.core.windows.net", Url("abfss://risk@bank.dfs.core.windows.net")),
    ],
)
def test_text_is_a_path_or_a_url(text, expected):
    assert locate(text) == expected


@pytest.mark.parametrize(
    "text",
    [
        *("s3://KEY:hush@bank/a", "s3://KEY:hush/hush@bank/a", "s3://hush@bank/a", "az://bank/a?sig=hush"),
        *("https://me:hush@bank/a", "s3:///hush", "s3://", "s3://bank/../hush"),
    ],
)
def test_a_bad_url_is_refused_and_not_repeated(text):
    with pytest.raises(ValueError, match="URL") as refusal:
        locate(text)
    assert "hush" not in str(refusal.value)


def test_a_url_answers_like_a_path(s3, tmp_path):
    def facts(root):
        for name in ("a/é 1%20#[x].csv", "a/b/2.csv", "ab/3.csv"):
            (root / name).parent.mkdir(parents=True, exist_ok=True)
            (root / name).write_bytes(name.encode())
        with (root / "a/b/2.csv").open("rb") as file:
            read = file.seek(-3, 2), file.read(2), file.read(9), file.read(1)
        with pytest.raises(FileNotFoundError):
            (root / "a/none").read_bytes()
        places = [root / name for name in ("a", "a/b/2.csv", "a/b/2", "none")]
        return [
            read,
            sorted(each.name for each in (root / "a").iterdir()),
            sorted(
                (str(each.relative_to(root)), each.read_bytes(), each.stat().st_size)
                for each in root.glob("*/*.csv")
            ),
            [(each.exists(), each.is_dir(), each.is_file(), each.stem, each.suffix) for each in places],
        ]

    assert facts(s3) == facts(tmp_path)
    assert os.environ["AWS_SECRET_ACCESS_KEY"].encode() not in pickle.dumps(s3)


def test_a_listing_goes_past_its_first_page(s3):
    at_once(lambda number: (s3 / f"{number:04}").write_bytes(b""), range(1005))
    assert [url.name for url in s3.listing()] == [f"{number:04}" for number in range(1005)]


def test_parquet_goes_up_in_parts_and_is_read_by_ranges(s3):
    table, url = pa.table({"x": np.random.default_rng(0).random(1_200_000)}), s3 / "k=1/[a] *.parquet"
    with pytest.raises(KeyError), open_output(url) as sink:
        pq.write_table(table, sink)
        raise KeyError
    assert not url.exists()
    with open_output(url) as sink:
        pq.write_table(table, sink)
    assert url.stat().tag.endswith("-2")
    with open_parquet(url) as file, duckdb.connect() as database:
        assert file.read() == table
        rows = database.read_parquet(duckdb_paths(database, [url]), hive_partitioning=True)
        assert rows.aggregate("max(x), min(k)").fetchone() == (np.max(table["x"]), 1)
        url.write_bytes(bytes(10_000_000))
        with pytest.raises(Conflict):
            file.read_row_group(0)
    remove_tree(s3)
    assert not s3.exists()


def test_conditional_writes_lose_no_update(s3):
    conditional.require_conditions(s3 / "probe")
    assert sum(at_once(lambda letter: conditional.create(s3 / "one", bytes([letter])), b"abc")) == 1
    at_once(lambda letter: conditional.amend(s3 / "all", lambda had: (had or b"") + bytes([letter])), b"abc")
    assert bytes(sorted((s3 / "all").read_bytes())) == b"abc"


@pytest.mark.parametrize(
    ("fault", "said", "status"),
    [
        ({"AWS_ACCESS_KEY_ID": "hush-key"}, "does not accept the credentials", 2),
        ({"AWS_SECRET_ACCESS_KEY": "hush-secret"}, "does not accept the credentials", 2),
        ({"AWS_SECRET_ACCESS_KEY": ""}, "needs both", 2),
        ({"AWS_ACCESS_KEY_ID": "", "AWS_SECRET_ACCESS_KEY": ""}, "There are no credentials", 2),
        ("bucket", "does not exist", 2),
        ("down", "is down or out of reach", 1),
    ],
)
def test_a_failure_names_its_cause_and_no_key(s3, s3_server, monkeypatch, fault, said, status):
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        down = {"AWS_ENDPOINT_URL": f"http://127.0.0.1:{deaf.getsockname()[1]}", RETRY_VARIABLE: "0"}
        for name, value in ({} if fault == "bucket" else down if fault == "down" else fault).items():
            monkeypatch.setenv(name, value)
        url = Url("s3://absent", "a") if fault == "bucket" else s3
        for request in (url.listing, url.read_bytes, url.exists):
            with pytest.raises(StoreError, match=said) as failure:
                request()
            assert failure.value.exit_status == status
            told = "".join(traceback.format_exception(failure.value))
            assert not any(secret in told for secret in ("hush-", *s3_server.keys["writer"]))

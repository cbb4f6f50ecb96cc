from datetime import UTC, date, datetime, time
from uuid import uuid4

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from scorehouse.jobs.errors import DataRefused
from scorehouse.jobs.ingest.formats import parquet
from tests.jobs.ingest.formats.opened import batches_at, rows_at, saved, tables_at


def written(path, columns, **options):
    with saved(path, "").open("wb") as file:
        pq.write_table(pa.table(columns), file, **options)
    return path


def not_utf8(*values):
    return pa.array(values).view(pa.string())


def test_unused_columns_a_colon_and_a_stale_checksum_do_not_matter(tmp_path):
    columns = {
        "at": [time(9)],
        "uuid": pa.array([uuid4().bytes], pa.uuid()),
        "n": [2**53 + 1],
        "half": np.array([0.5], np.float16),
        "nested": [{"a": [1], "b": "x"}],
        "note": not_utf8(b"caf\xe9"),
        "id.1": ["007"],
    }
    written(tmp_path / "drop/2026-01-31T09:00 a+b%20.parquet", columns)
    saved(tmp_path / "drop/.2026-01-31T09:00 a+b%20.parquet.crc", "crc\0stale")
    assert rows_at(tmp_path / "drop", ["id.1", "n"]) == [("007", 2**53 + 1)]
    assert [len(batch) for batch in batches_at(tmp_path / "drop", [])] == [1]


def test_a_timestamp_keeps_its_zone(tmp_path):
    instant = datetime(2026, 1, 31, 15, 30, tzinfo=UTC)
    for name, zone in (("a", "Asia/Tokyo"), ("b", "America/New_York")):
        written(tmp_path / f"drop/{name}.parquet", {"n": pa.array([instant], pa.timestamp("us", zone))})
    assert [value.date() for (value,) in rows_at(tmp_path / "drop", ["n"])] == [
        date(2026, 2, 1),
        date(2026, 1, 31),
    ]


def test_a_far_date_as_spark_writes_it_does_not_overflow(tmp_path):
    options = {"use_deprecated_int96_timestamps": True, "store_schema": False}
    path = written(tmp_path / "a.parquet", {"n": [datetime(9999, 12, 31)]}, **options)
    assert rows_at(path, ["n"]) == [(datetime(9999, 12, 31),)]


def test_pieces_and_batches_are_bounded_and_in_order(tmp_path, monkeypatch):
    monkeypatch.setattr(parquet, "_PIECE_ROWS", 800)
    monkeypatch.setattr(parquet, "_BATCH_BYTES", 100_000)
    path = written(
        tmp_path / "a.parquet",
        {"n": range(3000), "note": [f"{n:1000}" for n in range(3000)]},
        row_group_size=200,
    )
    assert len(tables_at(path)[0].pieces) == 4
    assert max(map(len, batches_at(path, ["n"]))) == 800
    assert max(map(len, batches_at(path, ["note"]))) <= 100
    assert rows_at(path, ["n"]) == [(n,) for n in range(3000)]


def test_the_head_has_each_kind_of_text_and_the_pandas_index_comes_first(tmp_path):
    text = pa.array(["1,5", None])
    columns = {"n": [1, 2], "a": text.dictionary_encode(), "b": text.cast(pa.large_string())}
    columns |= {"c": text.cast(pa.string_view()), "__index_level_0__": [7, 9]}
    written(tmp_path / "drop/0.parquet", pa.table(columns)[:0])
    written(tmp_path / "drop/1.parquet", columns)
    (table,) = tables_at(tmp_path / "drop")
    assert (table.names, table.is_delimited) == (["", "n", "a", "b", "c"], False)
    pd.testing.assert_frame_equal(
        table.head, pd.DataFrame({name: ["1,5", None] for name in ("c2", "c3", "c4")})
    )
    assert rows_at(tmp_path / "drop", ["", "n"]) == [(7, 1), (9, 2)]


@pytest.mark.parametrize("as_dictionary", [False, True])
def test_text_that_is_not_utf8_is_refused_however_far_down(tmp_path, as_dictionary):
    values = not_utf8(*[b"a"] * 400_000, b"caf\xe9")
    path = written(tmp_path / "a.parquet", {"n": values.dictionary_encode() if as_dictionary else values})
    with pytest.raises(DataRefused, match=r"a.parquet holds text that is not UTF-8.*'n'"):
        list(batches_at(path, ["n"]))


def test_a_truncated_file_is_refused(tmp_path):
    path = written(tmp_path / "a.parquet", {"n": [1]})
    with pytest.raises(DataRefused, match="not a whole Parquet file"):
        tables_at(saved(path, path.read_bytes()[:-20]))


def test_partitions_are_text_for_any_kind_of_file(tmp_path):
    written(tmp_path / "year=1/branch=01/a.parquet", {"id": ["a"]})
    written(tmp_path / "year=1/branch=__HIVE_DEFAULT_PARTITION__/a.parquet", {"id": ["c"]})
    saved(tmp_path / "year=1/branch=x%2Fy%3A+%C3%A9/a.csv", "id,n\nd,1\n")
    written(tmp_path / "year=1/branch=1/a.parquet", {"id": ["b"]})
    saved(tmp_path / "year=1/branch=z/a.csv", "id,Branch\ne,z\n")
    rows = [("01", "a"), ("1", "b"), (None, "c"), ("x/y:+é", "d"), ("z", "e")]
    assert rows_at(tmp_path / "year=1", ["branch", "id"]) == rows
    first = tables_at(tmp_path / "year=1")[0]
    assert (first.names, list(first.head["c1"])) == (["id", "branch"], ["01", "1", None])
    assert rows_at(tmp_path / "year=1", ["branch"]) == [row[:1] for row in rows]


def test_parquet_is_known_without_a_suffix_and_text_is_not_taken_for_it(tmp_path):
    written(tmp_path / "drop/000000_0", {"id": ["a"], "n": [1]})
    saved(tmp_path / "drop/000001_0", "PAR1,id,n\n0,b,2\n")
    assert rows_at(tmp_path / "drop") == [("a", 1), ("b", "2")]

"""Delta tables as inputs. What delta-rs cannot write is put in the log by hand, as the protocol describes it."""

import base64
import json
import struct
from datetime import date

import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from deltalake import DeltaTable, write_deltalake

from scorehouse.jobs.config.data import MISSING_VALUES, CsvSettings
from scorehouse.jobs.config.schema import Schema
from scorehouse.jobs.errors import DataRefused, UsageError
from scorehouse.jobs.ingest.arrival import drop_dates, reason_to_wait
from scorehouse.jobs.ingest.formats import parquet
from scorehouse.jobs.ingest.inputs import files_at
from scorehouse.jobs.ingest.names import KEY
from scorehouse.jobs.ingest.reader import read_rows
from tests.portfolio import ENGINE, accounts

ODD = "x/y %20 é:"
ROWS = pa.table({"id": [1, 2, 3, 4], "the branch": [ODD, None, "01", "01"], "n": [1.5, 2.5, None, 4.5]})
TYPES = {"the branch": "category", "n": "numeric"}
SCORES = "select * exclude (run_id, as_of_date) from scores where as_of_date = '{}' order by account_id"
_Z85 = bytes.maketrans(
    b"ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz!#$%&()*+-;<=>?@^_`{|}~",
    b"abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ.-:+=^!/*?&<>()[]{}@%$#",
)


@pytest.fixture
def root(tmp_path):
    return tmp_path / "a table %41#"


def read(path, types=TYPES, scratch=None):
    schema = Schema(key="id", types=types, derived={}, missing_values=MISSING_VALUES)
    if not scratch:
        home = next(
            each for each in path.parents if "=" not in each.name and not (each / "_delta_log").exists()
        )
        (scratch := home / f"scratch-{len(list(home.iterdir()))}").mkdir()
    rows = read_rows(ENGINE, path, CsvSettings(), schema, scratch).all.select([KEY, *types]).collect()
    return sorted((int(key), *values) for key, *values in map(dict.values, rows.to_pylist()))


def actions(root, kind):
    lines = (line for log in sorted(root.glob("_delta_log/*.json")) for line in log.read_text().splitlines())
    return [each[kind] for each in map(json.loads, lines) if kind in each]


def commit(root, *changes):
    version = len(list(root.glob("_delta_log/*.json")))
    (root / f"_delta_log/{version:020}.json").write_text("\n".join(map(json.dumps, changes)))


def with_features(*names):
    return {
        "protocol": {
            "minReaderVersion": 3,
            "minWriterVersion": 7,
            "readerFeatures": names,
            "writerFeatures": names,
        }
    }


def with_fields(root, change):
    about = actions(root, "metaData")[-1]
    change((schema := json.loads(about["schemaString"]))["fields"])
    return {"metaData": about | {"schemaString": json.dumps(schema)}}


def deleting(add, rows):
    """An inline deletion vector: a magic number, and one roaring bitmap with one array."""
    bitmap = struct.pack(f"<IQIIIHHI{len(rows)}H", 1681511377, 1, 0, 12346, 1, 0, len(rows) - 1, 16, *rows)
    inline = base64.b85encode(bitmap, pad=True).translate(_Z85).decode()
    vector = {
        "storageType": "i",
        "pathOrInlineDv": inline,
        "sizeInBytes": len(bitmap),
        "cardinality": len(rows),
    }
    return {"remove": {"path": add["path"], "dataChange": True}}, {"add": add | {"deletionVector": vector}}


@pytest.mark.parametrize("mapping", ["none", "name", "id"])
def test_only_the_present_rows_are_read_with_their_partitions(root, mapping):
    write_deltalake(
        root, ROWS, partition_by=["the branch"], configuration={"delta.columnMapping.mode": mapping}
    )
    DeltaTable(root).delete("id = 4")
    pq.write_table(ROWS, root / "never committed.parquet")
    assert read(root) == [(1, ODD, 1.5), (2, None, 2.5), (3, "01", None)]
    assert read(root / "The Branch=01") == [(3, "01", None)]
    assert read(root / "the branch=__HIVE_DEFAULT_PARTITION__") == [(2, None, 2.5)]
    with pytest.raises(UsageError, match="no such partition"):
        read(root / "the branch=1")
    with pytest.raises(UsageError, match="not partitioned by 'n'"):
        read(root / "n=1")


@pytest.mark.parametrize("mapping", ["name", "id"])
def test_columns_that_swap_names_keep_their_values_and_one_dropped_and_added_is_empty(root, mapping):
    write_deltalake(
        root,
        pa.table({"id": [1], "a": [10], "b": [20], "c": [30]}),
        configuration={"delta.columnMapping.mode": mapping},
    )

    def change(fields):
        fields[1]["name"], fields[2]["name"] = "b", "a"
        fields[3]["metadata"] = {"delta.columnMapping.id": 9, "delta.columnMapping.physicalName": "col-new"}

    commit(root, with_fields(root, change))
    assert read(root, dict.fromkeys("abc", "numeric")) == [(1, 20, 10, None)]


def test_older_files_lack_an_added_column_and_hold_a_narrower_type(root):
    write_deltalake(root, pa.table({"id": [1], "n": pa.array([0.1], pa.float32())}))
    write_deltalake(
        root,
        pa.table({"id": [2], "n": pa.array([0.5], pa.float32()), "the branch": ["b"]}),
        mode="append",
        schema_mode="merge",
    )
    assert read(root) == [(1, None, 0.1), (2, "b", 0.5)]
    commit(
        root, with_features("typeWidening"), with_fields(root, lambda fields: fields[1].update(type="double"))
    )
    assert read(root) == [(1, None, 0.10000000149011612), (2, "b", 0.5)]


def test_deletion_vectors_hold_across_row_groups_and_batches(root, monkeypatch):
    monkeypatch.setattr(parquet, "_PIECE_ROWS", 20)
    monkeypatch.setattr(parquet, "_BATCH_ROWS", 7)
    write_deltalake(
        root, pa.table({"id": range(100), "the branch": [ODD] * 100}), partition_by=["the branch"]
    )
    (file,), (add,) = root.glob("*/*.parquet"), actions(root, "add")
    pq.write_table(pa.table({"id": range(100)}), file, row_group_size=10)
    gone = [0, 6, 7, 19, *range(20, 40), 41, 77]
    commit(root, with_features("deletionVectors"), *deleting(add | {"size": file.stat().st_size}, gone))
    assert read(root, {}) == [(key,) for key in range(100) if key not in gone]


def test_what_cannot_be_read_rightly_is_refused_by_name(root):
    write_deltalake(root, ROWS)
    (add,) = actions(root, "add")
    (root / add["path"]).unlink()
    with pytest.raises(DataRefused, match="parquet is gone"):
        read(root)
    commit(root, {"add": add | {"path": "file:///elsewhere/a.parquet"}})
    with pytest.raises(DataRefused, match="shallow clone"):
        read(root)
    commit(root, with_features("someLaterFeature"))
    with pytest.raises(DataRefused, match="someLaterFeature"):
        read(root)


def test_a_run_keeps_to_the_version_that_it_first_saw(root, tmp_path):
    write_deltalake(root, ROWS)
    first = read(root, scratch=tmp_path)
    write_deltalake(root, ROWS[:1], mode="overwrite")
    assert read(root, scratch=tmp_path) == first and len(first) == 4 and len(read(root)) == 1


def test_a_fingerprint_is_of_the_rows_and_not_of_the_files(root):
    def after(rows, **options):
        write_deltalake(root, rows, **{"mode": "overwrite", "schema_mode": "overwrite", **options})
        return files_at(root).fingerprint

    whole, part = after(ROWS), after(ROWS[2:])
    assert after(ROWS[:2], mode="append", schema_mode=None) == whole != part
    assert after(ROWS.append_column("new", pa.nulls(4, pa.string()))) == whole
    assert after(ROWS.set_column(2, "n", pa.array([2.5, 1.5, None, 4.5]))) != whole


def test_a_partition_is_a_dates_drop_and_the_run_records_the_version(scored):
    root, days = scored.folder / "lake", [date(2026, 2, 1), date(2026, 2, 2), date(2026, 2, 3)]
    for day, rows in zip(days, (accounts(), accounts(seed=2), accounts()), strict=True):
        write_deltalake(root, rows.assign(as_of=day), partition_by=["as_of"], mode="append")
    scored.configure(portfolio={"path": "lake/as_of={date}"})
    assert drop_dates(scored.config) == days and "changed" in reason_to_wait(scored.config, days[0])
    scored.succeed("score", "--date", days[0], "--no-monitor")
    pd.testing.assert_frame_equal(*(scored.query(SCORES.format(day)) for day in (days[0], "2026-01-31")))
    recorded = scored.query("select path, kind, version from run_inputs")
    assert recorded.to_numpy().tolist() == [[f"{root}/as_of=2026-02-01", "delta", 2]]
    assert "value for value, the rows of 2026-02-01" in scored.run("validate", "--date", days[2]).output

    DeltaTable(root).delete("as_of = '2026-02-02'")
    assert "There is no" in reason_to_wait(scored.config, days[1]) and (root / "as_of=2026-02-02").exists()
    again = ("score", "--date", days[0], "--skip-unchanged", "--no-monitor")
    rewritten = accounts()[::-1].assign(as_of=days[0]).reset_index(drop=True)
    write_deltalake(root, rewritten, mode="overwrite", predicate="as_of = '2026-02-01'")
    assert "its drop is unchanged" in scored.succeed(*again)
    DeltaTable(root).delete(f"account_id = {accounts()['account_id'].tolist()[0]!r}")
    assert "499 scored" in scored.succeed(*again)

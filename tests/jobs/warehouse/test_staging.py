import duckdb
import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from scorehouse.jobs.warehouse.local.parts import write_part

SCHEMA = pa.schema(
    {"account_id": pa.string(), "value": pa.float64(), "note": pa.string(), "run_id": pa.string()}
)


def written(folder, batches, tabulate):
    tables = ({"table": {"account_id": ["one"] * len(batch), **tabulate(batch)}} for batch in batches)
    return folder / write_part(folder, "run", {"table": SCHEMA}, tables) / "table"


def test_labels_are_stored_as_plain_text_even_where_two_are_worded_alike(tmp_path):
    def tabulate(batch):
        positions = batch["position"].to_numpy()
        note = pa.DictionaryArray.from_arrays(positions, ["debt", "âge", "debt"], mask=positions < 0)
        return {"value": batch["value"], "note": note}

    batches = [
        pd.DataFrame({"position": [-1, -1], "value": [np.nan, np.inf]}),
        pd.DataFrame({"position": [2, 1, -1, 0], "value": [1.0, 2, 3, 4]}),
    ]
    path = written(tmp_path, batches, tabulate)
    assert pq.read_schema(path) == SCHEMA
    assert duckdb.execute("from read_parquet(?)", [str(path)]).fetchall() == [
        ("one", value, note, "run")
        for value, note in [(None, None), (np.inf, None), (1, "debt"), (2, "âge"), (3, None), (4, "debt")]
    ]


def test_batches_are_gathered_into_row_groups_and_none_is_lost(tmp_path):
    batches = (
        pd.DataFrame({"value": np.arange(start, start + 100_000.0)}) for start in range(0, 700_000, 100_000)
    )
    path = written(tmp_path, batches, lambda batch: {"value": batch["value"], "note": None})
    stored = pq.read_metadata(path)
    assert [stored.row_group(each).num_rows for each in range(stored.num_row_groups)] == [
        300_000,
        300_000,
        100_000,
    ]
    np.testing.assert_array_equal(pq.read_table(path)["value"], np.arange(700_000))


def test_a_reader_can_tell_that_a_stored_value_has_changed(tmp_path):
    path = written(tmp_path, [pd.DataFrame({"value": [0.123]})], lambda batch: {"note": None, **batch})
    path.write_bytes(path.read_bytes().replace(np.float64(0.123).tobytes(), np.float64(0.321).tobytes(), 1))
    with pytest.raises(OSError, match="checksum"):
        pq.read_table(path, page_checksum_verification=True)

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest

from scorehouse.jobs.engines.dataset import Dataset
from scorehouse.jobs.engines.parts import write_batches
from scorehouse.jobs.ingest import repeats
from scorehouse.jobs.ingest.names import KEY, PLACE
from tests.portfolio import ENGINE


def places(keys, folder):
    table = pa.table({KEY: pa.array(keys, pa.string()), PLACE: np.arange(len(keys))})
    files = [write_batches(folder, [table[start : start + 300]]) for start in range(0, len(keys), 300)]
    found = repeats.repeated_places(Dataset(ENGINE, files, folder), [KEY])
    return found and sorted(found.collect()[PLACE].to_pylist())


@pytest.mark.parametrize("settings", [{}, {"_HASHES": 70}, {"_HASHES": 70, "_MOST_SUSPECTS": 2}])
def test_every_row_of_a_repeated_key_is_found_however_the_hashes_are_shared_out(
    tmp_path, monkeypatch, settings
):
    for name, value in settings.items():
        monkeypatch.setattr(repeats, name, value)
    keys = pd.Series(np.random.default_rng(0).integers(5000, size=1000)).astype(str)
    keys[::100] = None
    assert places(keys, tmp_path) == list(np.flatnonzero(keys.duplicated(keep=False) & keys.notna()))
    assert places(keys.drop_duplicates(), tmp_path) is None


def test_keys_that_only_share_a_hash_are_not_repeated(tmp_path, monkeypatch):
    monkeypatch.setattr(repeats, "xxhash64", lambda keys: np.zeros(len(keys), np.uint64))
    assert places(["a", "b", "c"], tmp_path) is None
    assert places(["a", "b", "a"], tmp_path) == [0, 2]

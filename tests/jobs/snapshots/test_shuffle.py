"""Grouping rows by account."""

import pyarrow as pa
import pytest

from scorehouse.jobs.engines.dataset import Dataset
from scorehouse.jobs.ingest.names import KEY
from scorehouse.jobs.ingest.snapshots import shuffle
from tests.portfolio import ENGINE


@pytest.mark.parametrize("place", ["tmp_path", "s3"])
def test_every_row_is_in_the_one_group_of_its_account(place, request, monkeypatch):
    monkeypatch.setattr(shuffle, "_GROUP_VALUES", 100)
    monkeypatch.setattr(shuffle, "_VALUES_AT_ONCE", 50)
    rows = pa.table({KEY: [None, *(f"a{number % 31}" for number in range(199))], "number": range(200)})
    scratch = request.getfixturevalue(place)
    halves = [
        Dataset(ENGINE, [lambda half=half: [half[:0], half[:40], half[40:]]], scratch)
        for half in (rows[:100], rows[100:])
    ]
    grouped = shuffle.shuffled(halves, len(rows), lambda group: iter([group]))
    keys = [set(group[KEY].to_pylist()) for part in grouped.parts for group in part()]
    assert len(keys) == 4 and sum(map(len, keys)) == 32
    assert grouped.collect().sort_by("number").equals(rows)

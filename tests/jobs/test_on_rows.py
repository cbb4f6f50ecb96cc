"""Rows shown to Great Expectations in parts get the verdicts that it gives them whole."""

import numpy as np
import pandas as pd
import pyarrow as pa

from scorehouse.expectations.runner import _judged, _validate
from scorehouse.jobs.engines import embedded
from scorehouse.jobs.engines.dataset import Dataset
from scorehouse.jobs.engines.parts import write_batches
from scorehouse.jobs.gate.on_rows import judge_on_rows
from tests.portfolio import ENGINE

TYPES = {"n": "numeric", "m": "numeric", "word": "text"}
NONE = {"row_condition": {"type": "comparison", "column": {"name": "m"}, "operator": ">", "parameter": 99}}
SOME = {"row_condition": {**NONE["row_condition"], "parameter": 4}}
# Of 60 rows, 50 have a word and 10 of those are `c`.
CASES = [
    *(
        ("column_values_to_match_regex", {"column": "word", "regex": "[ab]", "mostly": at})
        for at in (0.8, 0.81)
    ),
    *(("column_values_to_not_be_null", {"column": "word", "mostly": at, **SOME}) for at in (0.5, 0.99)),
    *(
        ("column_pair_values_a_to_be_greater_than_b", {"column_A": "n", "column_B": "m", "mostly": at})
        for at in (0.5, 0.9)
    ),
    ("multicolumn_sum_to_equal", {"column_list": ["n", "m"], "sum_total": 9}),
    *(("table_row_count_to_be_between", {"min_value": 60, "strict_min": strict}) for strict in (True, False)),
    ("table_row_count_to_be_between", {"min_value": "60", "strict_min": "false"}),
    *(("column_values_to_be_unique", {"column": "n", "mostly": at}) for at in (0.01, 1)),
    *(("column_values_to_be_unique", {"column": "word", **rows}) for rows in (SOME, NONE)),
    *(
        (f"column_{figure}_to_be_between", {"column": "n", "max_value": 9, **SOME})
        for figure in ("min", "max", "sum")
    ),
    *((f"column_{figure}_to_be_between", {"column": "m", "min_value": 4.5}) for figure in ("mean", "median")),
    ("column_mean_to_be_between", {"column": "n", "min_value": 0, **NONE}),
    ("column_unique_value_count_to_be_between", {"column": "word", "min_value": 3, "max_value": 3}),
    *(
        ("column_distinct_values_to_be_in_set", {"column": "word", "value_set": ["a"], **rows})
        for rows in ({}, NONE)
    ),
    ("column_values_to_be_increasing", {"column": "m"}),
]


def test_verdicts_and_counts_are_those_of_the_whole_frame(tmp_path, monkeypatch):
    frame = pd.DataFrame(
        {
            "__key": list(map(str, range(60))),
            "n": [None] * 6 + [3.0, 12.0, 20.0] * 17 + [7.5, 8.5, 9.5],
            "m": np.arange(60.0) % 10,
            "word": ["a", "b"] * 20 + [None] * 10 + ["c"] * 10,
        }
    )
    table = pa.table(frame)
    rows = Dataset(ENGINE, [write_batches(tmp_path, [part]) for part in (table[:50], table[50:])], tmp_path)
    monkeypatch.setattr(embedded, "_FRAME_VALUES", 40 * 8)
    expectations = [{"type": f"expect_{kind}", "kwargs": kwargs} for kind, kwargs in CASES]
    found = judge_on_rows(rows, TYPES, expectations)
    whole = list(map(_judged, expectations, _validate(frame, expectations)))
    assert 0.3 < np.mean([each.success for each in whole]) < 0.7
    for ours, theirs in zip(found, whole, strict=True):
        assert (ours.success, ours.unexpected_rows) == (theirs.success, theirs.unexpected_rows), (
            ours,
            theirs,
        )

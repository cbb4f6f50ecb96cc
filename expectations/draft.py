"""Draft a suite in Great Expectations' own JSON."""

from collections.abc import Mapping, Sequence
from typing import Any

# A column that the gate adds to the rows: the cause of rejection, or null.
REJECTION = "rejection_cause"
# An expectation on this column is applied to each column that the model reads.
EACH_MODEL_COLUMN = "*"
FORMAT_VERSION = 2
USUAL_ROWS: dict[str, Any] = {
    "type": "expect_table_row_count_to_be_between",
    "description": "The rows have fallen by no more than is usual for this portfolio.",
    "severity": "critical",
    "kwargs": {"min_value": {"$PARAMETER": "fewest_rows"}},
}
_USUAL_SHARE = 0.99


def draft_suite(
    ranges: Mapping[str, tuple[float, float]], categories: Mapping[str, Sequence[str]]
) -> dict[str, Any]:
    """Checks that block a broken drop, and warnings for values unlike those in the history."""
    blocking = [
        _expect("table_row_count_to_be_between", "The file has rows.", min_value=1),
        _expect(
            "column_values_to_be_null", "At most 1% of rows are rejected.", column=REJECTION, mostly=0.99
        ),
        _expect(
            "column_values_to_not_be_null",
            "The missing share is at most 20 points above that in training.",
            column=EACH_MODEL_COLUMN,
            mostly={"$PARAMETER": "present_share - 0.2"},
        ),
        _expect(
            "table_row_count_to_equal",
            "The rows match the control count.",
            value={"$PARAMETER": "control_count"},
        ),
        USUAL_ROWS,
    ]
    in_range = [
        _warn("be_between", "Values lie in the history's range.", column=name, min_value=low, max_value=high)
        for name, (low, high) in ranges.items()
    ]
    in_set = [
        _warn("be_in_set", "Categories are those of the history.", column=name, value_set=list(values))
        for name, values in categories.items()
    ]
    return {
        "name": "scorehouse",
        "expectations": [*blocking, *in_range, *in_set],
        "meta": {"format_version": FORMAT_VERSION},
    }


def _expect(what: str, description: str, **kwargs: Any) -> dict[str, Any]:
    return {"type": f"expect_{what}", "description": description, "severity": "critical", "kwargs": kwargs}


def _warn(what: str, description: str, **kwargs: Any) -> dict[str, Any]:
    expectation = _expect(f"column_values_to_{what}", description, **kwargs, mostly=_USUAL_SHARE)
    return {**expectation, "severity": "warning", "meta": {"only_if_model_reads_column": True}}

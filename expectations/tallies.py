"""Count the rows that break a simple expectation, batch by batch, so that no engine need hold them all."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Self

import pyarrow as pa
import pyarrow.compute as pc

from scorehouse.expectations.columns import Expectation
from scorehouse.expectations.frames import folded, folded_column

EXAMPLES = 3
_ARGUMENTS = {"column", "mostly", "min_value", "max_value", "value", "value_set"}


@dataclass(frozen=True)
class Tally:
    """`judged` are the rows that the expectation looks at: those with a value, unless it is about nulls."""

    rows: int = 0
    judged: int = 0
    unexpected: int = 0
    examples: tuple[object, ...] = ()

    def __add__(self, other: Self) -> Self:
        examples = tuple(dict.fromkeys([*self.examples, *other.examples]))[:EXAMPLES]
        counts = (self.rows + other.rows, self.judged + other.judged, self.unexpected + other.unexpected)
        return type(self)(*counts, examples)


def is_countable(expectation: Expectation, types: Mapping[str, str]) -> bool:
    """Whether it has the shape of a drafted check. `types` are by lower-case name."""
    kind, kwargs = expectation["type"].removeprefix("expect_"), expectation["kwargs"]
    column_type = types.get(str(kwargs.get("column")).lower())
    numbers = [kwargs.get(name) for name in ("mostly", "min_value", "max_value", "value")]
    if set(kwargs) - _ARGUMENTS or not all(isinstance(each, int | float | None) for each in numbers):
        return False
    return (
        kind in ("table_row_count_to_be_between", "table_row_count_to_equal")
        or (kind in ("column_values_to_be_null", "column_values_to_not_be_null") and column_type is not None)
        or (kind == "column_values_to_be_between" and column_type == "numeric")
        or (kind == "column_values_to_be_in_set" and column_type not in (None, "numeric", "date"))
    )


def tally(expectations: Sequence[Expectation], batches: Iterable[pa.Table]) -> list[Tally]:
    totals = [Tally()] * len(expectations)
    for batch in batches:
        columns = dict(zip(map(str.lower, batch.column_names), batch.columns, strict=True))
        totals = [
            total + _of(each, columns, len(batch)) for total, each in zip(totals, expectations, strict=True)
        ]
    return totals


def _of(expectation: Expectation, columns: Mapping[str, pa.ChunkedArray], rows: int) -> Tally:
    kind, kwargs = expectation["type"], expectation["kwargs"]
    if "row_count" in kind:
        return Tally(rows)
    values = columns[kwargs["column"].lower()]
    if kind.endswith("_be_null"):
        return Tally(rows, rows, values.null_count if "_not_" in kind else rows - values.null_count)
    if "value_set" in kwargs:
        values = folded_column(values)
        breaks = pc.invert(pc.is_in(values, pa.array(map(folded, kwargs["value_set"] or ()), pa.string())))
    else:
        low, high = (kwargs.get(name) for name in ("min_value", "max_value"))
        breaks = pc.or_(
            pc.less(values, float("-inf" if low is None else low)),
            pc.greater(values, float("inf" if high is None else high)),
        )
    unexpected = values.filter(breaks).drop_null()
    return Tally(
        rows, rows - values.null_count, len(unexpected), tuple(unexpected.unique()[:EXAMPLES].to_pylist())
    )

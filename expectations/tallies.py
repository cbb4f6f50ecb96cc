"""Count the rows that break a simple expectation, batch by batch, so that no engine need hold them all."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Self

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from scorehouse.expectations.columns import Expectation
from scorehouse.expectations.frames import folded, folded_column
from scorehouse.expectations.suite import is_formula

EXAMPLES = 3
_BOUNDS = (("min_value", "-inf"), ("max_value", "inf"))
_NUMBERS = ("mostly", "min_value", "max_value", "value")
_ARGUMENTS = {"column", "value_set", *_NUMBERS}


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
    # Counting comes before formulas are worked out, so only a limit on a count may be one.
    formulas = ("mostly",) if "column" in kwargs else _NUMBERS
    if set(kwargs) - _ARGUMENTS or not all(
        isinstance(value := kwargs.get(name), int | float | None) or (name in formulas and is_formula(value))
        for name in _NUMBERS
    ):
        return False
    return (
        kind in ("table_row_count_to_be_between", "table_row_count_to_equal")
        or (kind in ("column_values_to_be_null", "column_values_to_not_be_null") and column_type is not None)
        or (kind == "column_values_to_be_between" and column_type == "numeric")
        or (kind == "column_values_to_be_in_set" and column_type not in (None, "numeric", "date"))
    )


def tally(expectations: Iterable[Expectation], batch: pa.Table) -> list[Tally]:
    columns = dict(zip(map(str.lower, batch.column_names), batch.columns, strict=True))
    return [_of(each, columns, len(batch)) for each in expectations]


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
        low, high = (
            float(default if (given := kwargs.get(name)) is None else given) for name, default in _BOUNDS
        )
        # Comparing in numpy is several times faster, and a null is then a NaN, which breaks no bound.
        numbers = values.to_numpy()
        breaks = (numbers < low) | (numbers > high)
    unexpected = values.take(np.flatnonzero(breaks)).drop_null()
    return Tally(
        rows, rows - values.null_count, len(unexpected), tuple(unexpected.unique()[:EXAMPLES].to_pylist())
    )

"""The columns that Great Expectations is shown, so that it judges what the suite's author meant."""

import unicodedata
from collections.abc import Mapping

import pyarrow as pa
import pyarrow.compute as pc
from sqlglot import exp

from scorehouse.expectations.columns import COLUMN_ARGUMENTS, Expectation, condition_of, use_of
from scorehouse.expectations.conditions import operands

_PLAIN_NUMBER = r"^[+-]?(\d+\.?\d*|\.\d+)([eE][+-]?\d+)?$"
# Text in lower case; and text as a number, with what is no number as null, or past either end.
_LOWER, _NUMBER, _HIGH, _LOW = "lower", "number", "inf", "-inf"


class ShownColumns:
    """GX trips over dots and backticks in names, so each column gets a plain one, in each form that a check needs.

    `conditions` are SQL over those columns. GX reads each one's truth from a column of its name, as 1 or 0.
    """

    def __init__(self, types: Mapping[str, str]) -> None:
        self._source_types = {name.lower(): kind for name, kind in types.items()}
        self._aliases: dict[tuple[str, str], str] = {}
        self.types: dict[str, str] = {}
        self.conditions: dict[str, str] = {}

    def fitted(self, expectation: Expectation) -> Expectation:
        kwargs, form = dict(expectation["kwargs"]), ""
        if isinstance(kwargs.get("value_set"), list) and self._is_text(kwargs.get("column", "")):
            kwargs["value_set"], form = [folded(value) for value in kwargs["value_set"]], _LOWER
        elif use_of(expectation, self._source_types) == "numeric":
            # What is no number must fail the check, and a null would pass it.
            form = _LOW if kwargs.get("max_value") is None else _HIGH
        for argument in set(COLUMN_ARGUMENTS) & set(kwargs):
            given = kwargs[argument]
            kwargs[argument] = (
                self._alias(given, form)
                if isinstance(given, str)
                else [self._alias(each, form) for each in given]
            )
        if condition := condition_of(expectation):
            self.conditions[name := f"condition_{len(self.conditions)}"] = self._sql(condition)
            kwargs.pop("condition_parser", None)
            kwargs["row_condition"] = {
                "type": "comparison",
                "column": {"name": name},
                "operator": "==",
                "parameter": 1,
            }
        return {**expectation, "kwargs": kwargs}

    def of(self, batch: pa.Table) -> dict[str, pa.ChunkedArray]:
        columns = dict(zip(map(str.lower, batch.column_names), batch.columns, strict=True))
        return {alias: _in_form(columns[name], form) for (name, form), alias in self._aliases.items()}

    def _is_text(self, name: str) -> bool:
        return self._source_types.get(name.lower()) not in ("numeric", "date")

    def _alias(self, name: str, form: str) -> str:
        form = form if self._is_text(name) else ""
        alias = self._aliases.setdefault((name.lower(), form), f"column_{len(self._aliases)}")
        self.types[alias] = self._source_types[name.lower()] if form in ("", _LOWER) else "numeric"
        return alias

    def _sql(self, condition: exp.Expr) -> str:
        """Text is compared in any letter case, as models read it, and with a number as a number."""
        root = exp.paren(condition)
        for column, operation, others in operands(root):
            form = _NUMBER if any(other.is_number for other in others) else ""
            if not form and self._is_text(column.name) and isinstance(operation, exp.EQ | exp.NEQ | exp.In):
                form = _LOWER
                for other in (other for other in others if other.is_string):
                    other.replace(exp.Literal.string(folded(other.name)))
            column.replace(exp.column(self._alias(column.name, form)))
        return root.sql("spark")


def _in_form(values: pa.ChunkedArray, form: str) -> pa.ChunkedArray:
    if form in ("", _LOWER):
        return folded_column(values) if form else values
    otherwise = pa.scalar(None if form == _NUMBER else form, pa.string())
    return pc.if_else(pc.match_substring_regex(values, _PLAIN_NUMBER), values, otherwise).cast(pa.float64())


def folded(value: object) -> str:
    whole = isinstance(value, float) and value.is_integer()
    return unicodedata.normalize("NFKC", str(value)).removesuffix(".0" * whole).strip().lower()


def folded_column(values: pa.ChunkedArray) -> pa.ChunkedArray:
    """Arrow lowers İ and a final Σ otherwise than Python, by which models match categories."""
    if pc.all(pc.string_is_ascii(values), min_count=0).as_py():
        return pc.ascii_lower(values)
    distinct = values.drop_null().unique()
    return pa.array(map(folded, distinct.to_pylist()), pa.string()).take(pc.index_in(values, distinct))

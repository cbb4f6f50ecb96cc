"""Fit a Spark frame and a suite to each other, so that Great Expectations judges what the suite's author meant."""

import re

from pyspark.sql import Column, DataFrame
from pyspark.sql import functions as F
from sqlglot import exp

from expectations.columns import COLUMN_ARGUMENTS, Expectation, condition_of, use_of
from expectations.conditions import operands

_DECLARED = {"double": "numeric", "date": "date"}


class PlainFrame:
    """GX trips over dots and backticks in names, so columns get plain ones. `fitted` adds any that a check needs."""

    def __init__(self, rows: DataFrame) -> None:
        self._aliases = {
            name.lower(): name if re.fullmatch(r"[A-Za-z]\w*", name, re.ASCII) else f"column_{position}_"
            for position, name in enumerate(rows.columns)
        }
        self._rows = rows.toDF(*self._aliases.values())
        self._types = {name.lower(): _DECLARED.get(kind, "text") for name, kind in rows.dtypes}
        self._added: dict[str, Column] = {}

    @property
    def rows(self) -> DataFrame:
        return self._rows.withColumns(self._added)

    def fitted(self, expectation: Expectation) -> Expectation:
        kwargs = dict(expectation["kwargs"])
        for argument in set(COLUMN_ARGUMENTS) & set(kwargs):
            given = kwargs[argument]
            aliases = [
                self._subject(name, expectation) for name in ([given] if isinstance(given, str) else given)
            ]
            kwargs[argument] = aliases[0] if isinstance(given, str) else aliases
        if self._is_set_of_text(expectation):
            kwargs["value_set"] = [_folded(value) for value in kwargs["value_set"]]
        if condition := condition_of(expectation):
            kwargs.pop("condition_parser", None)
            kwargs["row_condition"] = {"type": "pass_through", "pass_through_filter": self._sql(condition)}
        return {**expectation, "kwargs": kwargs}

    def _is_text(self, name: str) -> bool:
        return self._types.get(name.lower()) == "text"

    def _is_set_of_text(self, expectation: Expectation) -> bool:
        kwargs = expectation["kwargs"]
        return isinstance(kwargs.get("value_set"), list) and self._is_text(kwargs.get("column", ""))

    def _subject(self, name: str, expectation: Expectation) -> str:
        alias = self._aliases.get(name.lower(), name)
        if self._is_set_of_text(expectation):
            return self._add(f"{alias}_lower_", F.lower(alias))
        if self._is_text(name) and use_of(expectation, self._types) == "numeric":
            # What is no number must fail the check, and a null would pass it.
            end = "inf" if expectation["kwargs"].get("max_value") is not None else "-inf"
            beyond = F.when(F.col(alias).isNotNull(), float(end))
            return self._add(
                f"{alias}_number{len(end)}_", F.coalesce(F.col(alias).try_cast("double"), beyond)
            )
        return alias

    def _add(self, name: str, values: Column) -> str:
        self._added[name] = values
        return name

    def _sql(self, condition: exp.Expr) -> str:
        """Text is compared in any letter case, as models read it, and with a number as a number."""
        root = exp.paren(condition)
        for column, operation, others in operands(root):
            plain: exp.Expr = exp.column(self._aliases.get(column.name.lower(), column.name), quoted=True)
            if self._is_text(column.name) and any(other.is_number for other in others):
                plain = exp.TryCast(this=plain, to=exp.DataType.build("double"))
            elif self._is_text(column.name) and isinstance(operation, exp.EQ | exp.NEQ | exp.In):
                plain = exp.Lower(this=plain)
                for other in (other for other in others if other.is_string):
                    other.replace(exp.Literal.string(_folded(other.name)))
            column.replace(plain)
        return root.sql("spark")


def _folded(value: object) -> str:
    whole = isinstance(value, float) and value.is_integer()
    return str(value).removesuffix(".0" * whole).strip().lower()

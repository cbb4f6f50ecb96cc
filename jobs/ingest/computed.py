"""Add the value of a Spark SQL expression to rows.

An expression that translates exactly is computed within each task, on either engine. Any other needs Spark.
"""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Self

import pyarrow as pa

from credit_models.scoring.rules import Rule
from scorehouse.jobs.config.data import ColumnType
from scorehouse.jobs.config.expressions import columns_in, name_key
from scorehouse.jobs.config.letter_case import in_any_case
from scorehouse.jobs.config.schema import Schema
from scorehouse.jobs.engines.dataset import Dataset, Step, assigned
from scorehouse.jobs.engines.engine import QueryError
from scorehouse.jobs.errors import UsageError
from scorehouse.jobs.expressions.evaluation import evaluate
from scorehouse.jobs.expressions.terms import Kind, Term, Untranslatable
from scorehouse.jobs.expressions.translation import translate
from scorehouse.jobs.ingest.names import KEY, rule_column
from scorehouse.jobs.ingest.values import Reading, plain

Types = Mapping[str, ColumnType]
KINDS: dict[ColumnType, Kind] = {
    "numeric": "double",
    "category": "text",
    "text": "text",
    "boolean": "flag",
    "date": "date",
}
ARROW_TYPES = dict.fromkeys(KINDS, pa.string()) | {"numeric": pa.float64(), "date": pa.date32()}
_VALUE, _ACCOUNT = "__value", "account_id"


@dataclass(frozen=True)
class Formula:
    """The column `name` from an expression over columns of these `types`. `setting` is where the config holds it."""

    types: Types
    name: str
    expression: str
    setting: str
    kind: ColumnType
    read: Callable[[pa.Array], pa.Array]
    is_condition: bool = False

    @classmethod
    def value(
        cls, types: Types, name: str, expression: str, setting: str, kind: ColumnType = "numeric"
    ) -> Self:
        reading = Reading(kind)
        return cls(types, name, expression, setting, kind, lambda values: reading(plain(values))[0])

    @classmethod
    def condition(cls, types: Types, name: str, expression: str, setting: str, null: bool | None) -> Self:
        """One that is true or false, and `null` where it is neither."""

        def truth(values: pa.Array) -> pa.Array:
            if values.type != pa.bool_():
                raise UsageError(f"{setting}: {expression!r} must be true or false for each row.")
            return values if null is None else values.fill_null(null)

        return cls(types, name, expression, setting, "boolean", truth, is_condition=True)

    def is_like(self, other: Self) -> bool:
        """Whether it gives the same from the same columns. A user's boolean column is text, unlike a condition."""
        first, second = ((each.expression, each.kind, each.is_condition) for each in (self, other))
        return first == second

    @property
    def _used(self) -> dict[str, str]:
        sources = {_ACCOUNT: KEY} | {name_key(each): each for each in self.types}
        keys = map(name_key, columns_in(self.expression, self.setting))
        return {key: sources[key] for key in keys if key in sources}

    def step(self) -> Step:
        """What computes it within a task. Raises `Untranslatable` if only Spark can."""
        used = self._used
        terms = {key: Term(f"c{at}", KINDS[self.types.get(used[key], "text")]) for at, key in enumerate(used)}
        try:
            term = translate(self.expression, terms)
            term = term.truth if self.is_condition and term.kind == "flag" else term
            as_text = self.kind != "numeric" and not self.is_condition
            if term.kind == "logarithm" or (term.kind in ("double", "decimal") and as_text):
                raise Untranslatable("engines differ in its last digits")
        except Untranslatable as error:
            shown = " ".join(self.expression.split())
            raise Untranslatable(f"Only Spark computes {self.setting}, {shown}") from error
        return partial(_evaluated, self.name, term.sql, [*used.values(), KEY], self.read)

    def added_to(self, rows: Dataset) -> Dataset:
        try:
            return rows.then(self.step())
        except Untranslatable as error:
            rows.engine.require_spark(str(error))
        if self._used.get(_ACCOUNT) == KEY:
            rows = rows.then(lambda batch: assigned(batch, {_ACCOUNT: batch[KEY]}))
        try:
            # The line break ends any comment in the expression.
            rows = rows.derive(f"select *, ({self.expression}\n) as {_VALUE} from t")
        except QueryError as error:
            raise UsageError(f"{self.setting}: Spark cannot compute {self.expression!r}. {error}") from error
        name, read = self.name, self.read
        return rows.then(
            lambda batch: assigned(batch, {name: read(batch[_VALUE].combine_chunks())}).drop_columns(_VALUE)
        )


def with_formulas(rows: Dataset, formulas: Sequence[Formula]) -> Dataset:
    for formula in formulas:
        rows = formula.added_to(rows)
    return rows


def with_value(
    rows: Dataset, types: Types, name: str, expression: str, setting: str, kind: ColumnType = "numeric"
) -> Dataset:
    return Formula.value(types, name, in_any_case(types, expression, setting), setting, kind).added_to(rows)


def with_condition(rows: Dataset, types: Types, name: str, expression: str, setting: str) -> Dataset:
    """Where it is null, it is false."""
    condition = in_any_case(types, expression, setting)
    return Formula.condition(types, name, condition, setting, null=False).added_to(rows)


def derived_formulas(schema: Schema) -> list[Formula]:
    return [
        Formula.value(schema.types, name, expression, f"columns.{name}.expression", schema.types[name])
        for name, expression in schema.derived.items()
    ]


def rule_formulas(types: Types, rules: Sequence[Rule]) -> list[Formula]:
    return [
        Formula.condition(types, rule_column(position), rule.when, f"decision.rules.{rule.name}", null=None)
        for position, rule in enumerate(rules)
    ]


def _evaluated(
    name: str, sql: str, columns: list[str], read: Callable[[pa.Array], pa.Array], batch: pa.Table
) -> pa.Table:
    inputs = pa.table({f"c{place}": batch[each] for place, each in enumerate(columns)})
    return assigned(batch, {name: read(evaluate(sql, inputs))})

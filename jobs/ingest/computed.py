"""Add the value of a Spark SQL expression to rows.

An expression that translates exactly is computed within each task, on either engine. Any other needs Spark.
"""

from collections.abc import Callable, Mapping
from functools import partial

import pyarrow as pa

from scorehouse.jobs.config.data import ColumnType
from scorehouse.jobs.config.schema import columns_in, name_key
from scorehouse.jobs.engines.dataset import Dataset, assigned
from scorehouse.jobs.engines.engine import QueryError
from scorehouse.jobs.errors import UsageError
from scorehouse.jobs.expressions.evaluation import evaluate
from scorehouse.jobs.expressions.terms import Kind, Term, Untranslatable
from scorehouse.jobs.expressions.translation import translate
from scorehouse.jobs.ingest.names import KEY
from scorehouse.jobs.ingest.values import Reading, plain

Types = Mapping[str, ColumnType]
KINDS: dict[ColumnType, Kind] = {
    "numeric": "double",
    "category": "text",
    "text": "text",
    "boolean": "flag",
    "date": "date",
}
_VALUE, _ACCOUNT = "__value", "account_id"


def with_value(
    rows: Dataset, types: Types, name: str, expression: str, setting: str, kind: ColumnType = "numeric"
) -> Dataset:
    """`types` are those of the columns that it may read. `setting` is where the config holds it."""
    reading = Reading(kind)
    return _computed(rows, types, name, expression, setting, kind, lambda values: reading(plain(values))[0])


def with_condition(rows: Dataset, types: Types, name: str, expression: str, setting: str) -> Dataset:
    """The same for one that is true or false. Where it is null, it is false."""

    def truth(values: pa.Array) -> pa.Array:
        if values.type != pa.bool_():
            raise UsageError(f"{setting}: {expression!r} must be true or false for each row.")
        return values.fill_null(False)

    return _computed(rows, types, name, expression, setting, "boolean", truth)


def _computed(
    rows: Dataset,
    types: Types,
    name: str,
    expression: str,
    setting: str,
    kind: ColumnType,
    read: Callable[[pa.Array], pa.Array],
) -> Dataset:
    sources = {_ACCOUNT: KEY} | {name_key(each): each for each in types}
    used = {key: sources[key] for key in map(name_key, columns_in(expression, setting)) if key in sources}
    terms = {key: Term(f"c{place}", KINDS[types.get(used[key], "text")]) for place, key in enumerate(used)}
    try:
        term = translate(expression, terms)
        if term.kind == "logarithm" or (term.kind in ("double", "decimal") and kind != "numeric"):
            raise Untranslatable("engines differ in its last digits")
    except Untranslatable:
        rows.engine.require_spark(f"Only Spark computes {setting}, {' '.join(expression.split())}")
    else:
        return rows.then(partial(_evaluated, name, term.sql, [*used.values(), KEY], read))
    if used.get(_ACCOUNT) == KEY:
        rows = rows.then(lambda batch: assigned(batch, {_ACCOUNT: batch[KEY]}))
    try:
        # The line break ends any comment in the expression.
        rows = rows.derive(f"select *, ({expression}\n) as {_VALUE} from t")
    except QueryError as error:
        raise UsageError(f"{setting}: Spark cannot compute {expression!r}. {error}") from error
    return rows.then(
        lambda batch: assigned(batch, {name: read(batch[_VALUE].combine_chunks())}).drop_columns(_VALUE)
    )


def _evaluated(
    name: str, sql: str, columns: list[str], read: Callable[[pa.Array], pa.Array], batch: pa.Table
) -> pa.Table:
    inputs = pa.table({f"c{place}": batch[each] for place, each in enumerate(columns)})
    return assigned(batch, {name: read(evaluate(sql, inputs))})

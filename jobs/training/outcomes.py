"""Label each loan from its target value."""

from pyspark.sql import Column, DataFrame
from pyspark.sql import functions as F

from credit_models.features import category_key
from jobs.config.data import Target
from jobs.errors import DataRefused
from jobs.sources.typed import with_expression
from jobs.sources.values import FALSE_WORDS, TRUE_WORDS
from jobs.spark.names import LABEL, column

MAX_TARGET_VALUES = 100


def _written(name: str, blank_counts: bool) -> Column:
    value = column(name).cast("string")
    return F.coalesce(value, F.lit("")) if blank_counts else value


def target_values(rows: DataFrame, name: str, *, blank_counts: bool = False) -> dict[str, int]:
    """Rows by target value, commonest first, with spellings that differ only in case taken together."""
    value = _written(name, blank_counts)
    counted = rows.where(value.isNotNull()).groupBy(F.lower(value)).agg(F.min(value), F.count("*"))
    found = counted.limit(MAX_TARGET_VALUES + 1).collect()
    if len(found) > MAX_TARGET_VALUES:
        raise DataRefused(
            f"The target {name!r} has over {MAX_TARGET_VALUES} values, so it cannot be an outcome."
        )
    return {label: count for _, label, count in sorted(found, key=lambda row: (-row[2], row[1]))}


def _with_boolean_spellings(keys: dict[int | None, list[str]]) -> dict[int | None, list[str]]:
    """Where the two outcomes are listed as a true and a false, any spelling of each will do."""
    for good, bad in ((FALSE_WORDS, TRUE_WORDS), (TRUE_WORDS, FALSE_WORDS)):
        if keys[0] and set(keys[0]) <= set(good) and set(keys[1]) <= set(bad) and not keys[2] + keys[None]:
            return {**keys, 0: list(good), 1: list(bad)}
    return keys


def with_label(rows: DataFrame, target: Target) -> DataFrame:
    """`rows` with LABEL: the position among the target's states, or null where there is no outcome yet."""
    blank_counts = "" in (*target.good, *target.bad)
    found = target_values(rows, target.column, blank_counts=blank_counts)
    listed = {0: target.good, 1: [*target.bad, *target.low], 2: target.high, None: target.undecided}
    keys = {label: [category_key(value) for value in values] for label, values in listed.items()}
    keys = _with_boolean_spellings(keys)
    others = [value for value in found if not any(category_key(value) in each for each in keys.values())]
    if len(others) == 1 and not target.good:
        keys[0] = [category_key(others.pop())]
    if others:
        counts = ", ".join(f"{value!r} ({found[value]:,} rows)" for value in others)
        raise DataRefused(
            f"The target {target.column!r} has values that the config does not explain: {counts}. "
            "List each under `target.good`, `target.bad` or, to leave its rows out, `target.undecided`."
        )
    value = F.lower(_written(target.column, blank_counts))
    label = F.when(value.isin(keys[0]), 0).when(value.isin(keys[1]), 1).when(value.isin(keys[2]), 2)
    if not target.loss_rate:
        return rows.withColumn(LABEL, label)
    rows = with_expression(rows, "__loss", target.loss_rate, "target.loss_rate")
    loss = F.nanvl(F.col("__loss").cast("double"), F.lit(None))
    if unknown := rows.where((label == 1) & loss.isNull()).count():
        raise DataRefused(
            f"target.loss_rate is missing for {unknown:,} defaults, so they are neither low nor high."
        )
    return rows.withColumn(LABEL, F.when((label == 1) & (loss > target.loss_cut), 2).otherwise(label)).drop(
        "__loss"
    )

"""Label each loan from its target value."""

from collections import Counter

from pyspark.sql import Column, DataFrame
from pyspark.sql import functions as F

from credit_models.features import category_key
from jobs.config.data import Target
from jobs.errors import DataRefused
from jobs.sources.typed import with_expression
from credit_models.features import FALSE_WORDS, TRUE_WORDS
from jobs.ingest.names import LABEL, column
from jobs.ingest.outcome_words import may_be_bad

MAX_TARGET_VALUES = 100


def _written(name: str, blank_counts: bool) -> Column:
    value = column(name).cast("string")
    return F.coalesce(value, F.lit("")) if blank_counts else value


def _spellings(rows: DataFrame, name: str, blank_counts: bool) -> dict[str, int]:
    value = _written(name, blank_counts)
    found = rows.where(value.isNotNull()).groupBy(value).count().limit(MAX_TARGET_VALUES + 1).collect()
    if len(found) > MAX_TARGET_VALUES:
        raise DataRefused(
            f"The target {name!r} has over {MAX_TARGET_VALUES} values, so it cannot be an outcome."
        )
    return dict(found)


def _ignoring_case(spellings: dict[str, int]) -> dict[str, int]:
    first: dict[str, str] = {}
    counts: Counter[str] = Counter()
    for spelling, count in sorted(spellings.items()):
        counts[first.setdefault(spelling.lower(), spelling)] += count
    return dict(counts.most_common())


def target_values(rows: DataFrame, name: str, *, blank_counts: bool = False) -> dict[str, int]:
    """Rows by target value, commonest first, with spellings that differ only in case taken together."""
    return _ignoring_case(_spellings(rows, name, blank_counts))


def _with_boolean_spellings(keys: dict[int | None, list[str]]) -> dict[int | None, list[str]]:
    """Where the two outcomes are listed as a true and a false, any spelling of each will do."""
    for good, bad in ((FALSE_WORDS, TRUE_WORDS), (TRUE_WORDS, FALSE_WORDS)):
        if keys[0] and set(keys[0]) <= set(good) and set(keys[1]) <= set(bad) and not keys[2] + keys[None]:
            return {**keys, 0: list(good), 1: list(bad)}
    return keys


def with_label(rows: DataFrame, target: Target) -> DataFrame:
    """`rows` with LABEL: the position among the target's states, or null where there is no outcome yet."""
    blank_counts = "" in (*target.good, *target.bad)
    spellings = _spellings(rows, target.column, blank_counts)
    found = _ignoring_case(spellings)
    listed = {0: target.good, 1: [*target.bad, *target.low], 2: target.high, None: target.undecided}
    keys = {label: [category_key(value) for value in values] for label, values in listed.items()}
    keys = _with_boolean_spellings(keys)
    others = [value for value in found if not any(category_key(value) in each for each in keys.values())]
    defaults = [*target.bad, *target.low, *target.high]
    if len(others) == 1 and not target.good and not may_be_bad(others[0], defaults):
        keys[0] = [category_key(others.pop())]
    if others:
        counts = ", ".join(
            f"{value!r} ({found[value]:,} rows{', reads like a default' * may_be_bad(value, defaults)})"
            for value in others
        )
        as_default = "`target.low` or `target.high`" if target.high else "`target.bad`"
        raise DataRefused(
            f"The target {target.column!r} has values that the config does not explain: {counts}. "
            f"List each under {as_default}, `target.good` or, to leave its rows out, `target.undecided`."
        )
    # Every later scan works out the label, so it is matched against just the spellings that occur.
    value = _written(target.column, blank_counts)
    good, bad, high = (
        value.isin([each for each in spellings if category_key(each) in keys[state]]) for state in range(3)
    )
    label = F.when(good, 0).when(bad, 1).when(high, 2)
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

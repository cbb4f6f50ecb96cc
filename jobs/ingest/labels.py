"""Label each loan from its target value."""

from collections import Counter
from collections.abc import Sized

import pyarrow as pa
import pyarrow.compute as pc

from credit_models.features import FALSE_WORDS, TRUE_WORDS, category_key
from scorehouse.jobs.config.data import Target
from scorehouse.jobs.engines.dataset import Dataset, assigned
from scorehouse.jobs.errors import DataRefused
from scorehouse.jobs.ingest.computed import Types, with_value
from scorehouse.jobs.ingest.names import LABEL
from scorehouse.jobs.ingest.outcome_words import may_be_bad
from scorehouse.jobs.ingest.values import as_text

MAX_TARGET_VALUES = 100
_LOSS = "__loss"


def _written(batch: pa.Table, name: str, blank_counts: bool) -> pa.Array:
    values = as_text(batch[name].combine_chunks())
    return values.fill_null("") if blank_counts else values


def _spellings(rows: Dataset, name: str, blank_counts: bool) -> dict[str, int]:
    def require_few(values: Sized) -> None:
        if len(values) > MAX_TARGET_VALUES:
            raise DataRefused(
                f"The target {name!r} has over {MAX_TARGET_VALUES} values, so it cannot be an outcome."
            )

    def written(batch: pa.Table) -> pa.Table:
        values = _written(batch, name, blank_counts).drop_null()
        require_few(values.unique())
        return pa.table({"value": values})

    found = rows.select([name]).then(written).totals(["value"])
    require_few(found)
    return dict(zip(*found.to_pydict().values(), strict=True))


def _ignoring_case(spellings: dict[str, int]) -> dict[str, int]:
    first: dict[str, str] = {}
    counts: Counter[str] = Counter()
    for spelling, count in sorted(spellings.items()):
        counts[first.setdefault(spelling.lower(), spelling)] += count
    return dict(counts.most_common())


def target_values(rows: Dataset, name: str, *, blank_counts: bool = False) -> dict[str, int]:
    """Rows by target value, commonest first, with spellings that differ only in case taken together."""
    return _ignoring_case(_spellings(rows, name, blank_counts))


def _with_boolean_spellings(keys: dict[int | None, list[str]]) -> dict[int | None, list[str]]:
    """Where the two outcomes are listed as a true and a false, any spelling of each will do."""
    for good, bad in ((FALSE_WORDS, TRUE_WORDS), (TRUE_WORDS, FALSE_WORDS)):
        if keys[0] and set(keys[0]) <= set(good) and set(keys[1]) <= set(bad) and not keys[2] + keys[None]:
            return {**keys, 0: list(good), 1: list(bad)}
    return keys


def with_label(rows: Dataset, types: Types, target: Target) -> Dataset:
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
    labels = {each: state for each in spellings for state in range(3) if category_key(each) in keys[state]}

    def labelled(batch: pa.Table) -> pa.Table:
        places = pc.index_in(
            _written(batch, target.column, blank_counts), pa.array(labels.keys(), pa.string())
        )
        return assigned(batch, {LABEL: pa.array(labels.values(), pa.int32()).take(places)})

    rows = rows.then(labelled)
    return _split_by_loss(rows, types, target.loss_rate, target.loss_cut) if target.loss_rate else rows


def _split_by_loss(rows: Dataset, types: Types, loss_rate: str, cut: float) -> Dataset:
    rows = with_value(rows, types, _LOSS, loss_rate, "target.loss_rate")
    unknown = rows.where(lambda batch: pc.and_(pc.equal(batch[LABEL], 1), batch[_LOSS].is_null()))
    if count := unknown.count():
        raise DataRefused(
            f"target.loss_rate is missing for {count:,} defaults, so they are neither low nor high."
        )

    def split(batch: pa.Table) -> pa.Table:
        high = pc.and_(pc.equal(batch[LABEL], 1), pc.greater(batch[_LOSS], cut)).fill_null(False)
        return assigned(batch, {LABEL: pc.if_else(high, pa.scalar(2, pa.int32()), batch[LABEL])})

    return rows.then(split)

"""Show rows to Great Expectations, never more at once than an expectation needs."""

import re
from collections.abc import Mapping, Sequence
from typing import cast

import pyarrow as pa

from scorehouse.expectations.aside import aside
from scorehouse.expectations.columns import Expectation, query_of, subjects_of
from scorehouse.expectations.frames import ShownColumns
from scorehouse.expectations.runner import judge_frame, judge_frames, judge_tallies, limits_of
from scorehouse.expectations.tallies import EXAMPLES, Tally
from scorehouse.expectations.verdict import Check
from scorehouse.jobs.engines.dataset import Dataset, assigned
from scorehouse.jobs.ingest.computed import Types, with_condition
from scorehouse.jobs.ingest.names import KEY

# These judge each row by itself.
_ROW_BY_ROW = re.compile(
    r"_column_(pair_values_|value_lengths_|values_to_(not_)?(match_|be_(between|in_set|null|\w+_parseable)$))"
    r"|_multicolumn_|_within_record$|_row_count_to_(be_between|equal)$"
)
# A query whose few rows give these the figure that all rows would.
_STAND_INS = {
    "expect_column_min_to_be_between": "min({})",
    "expect_column_max_to_be_between": "max({})",
    "expect_column_sum_to_be_between": "sum({})",
    "expect_column_mean_to_be_between": "avg({})",
    "expect_column_unique_value_count_to_be_between": "distinct {}",
    "expect_column_distinct_values_to_be_in_set": "distinct {}",
    "expect_column_distinct_values_to_contain_set": "distinct {}",
    "expect_column_distinct_values_to_equal_set": "distinct {}",
}
# A frame with no column would have no rows to count.
_FILLER = "keyed"


def judge_on_rows(
    rows: Dataset, types: Mapping[str, str], expectations: Sequence[Expectation]
) -> list[Check]:
    aside(limits_of, expectations)
    for each in expectations:
        if why := _why_only_spark(each):
            rows.engine.require_spark(f"The suite's {each['type']} {why}")
    checks = {
        place: _by_query(rows, types, each) for place, each in enumerate(expectations) if query_of(each)
    }
    shown = ShownColumns(types)
    pairs = [(each, shown.fitted(each)) for each in expectations]
    rows = _as_shown(rows, shown)

    by_row = {place: pair for place, pair in enumerate(pairs) if _ROW_BY_ROW.search(pair[0]["type"])}
    frames = rows.engine.frames(rows.files()) if by_row else ()
    checks |= zip(by_row, judge_frames(frames, list(by_row.values())), strict=True)
    return [checks.get(place) or _across_rows(rows, shown.types, *pair) for place, pair in enumerate(pairs)]


def _why_only_spark(expectation: Expectation) -> str | None:
    kwargs = expectation["kwargs"]
    try:
        for pattern in [kwargs.get("regex", ""), *kwargs.get("regex_list", ())]:
            re.compile(pattern)
    except re.error:
        return "has a regular expression that Python cannot read"
    if expectation["type"].endswith(("_of_type", "_in_type_list")):
        return "names Spark's types"
    return "is Spark SQL" if query_of(expectation) else None


def _by_query(rows: Dataset, types: Mapping[str, str], expectation: Expectation) -> Check:
    """It sees the columns under their own names."""
    named = rows.then(
        lambda batch: pa.table({"account_id": batch[KEY]} | {name: batch[name] for name in types})
    )
    return judge_frame(rows.engine.frame(named.stored().files()), expectation, expectation)


def _as_shown(rows: Dataset, shown: ShownColumns) -> Dataset:
    rows = rows.then(lambda batch: pa.table({KEY: batch[KEY], **shown.of(batch)}))
    for name, sql in shown.conditions.items():
        rows = with_condition(rows, cast(Types, shown.types), name, sql, "a row_condition of the suite")

    def for_gx(batch: pa.Table) -> pa.Table:
        truths = {name: batch[name].cast(pa.int32()) for name in shown.conditions}
        return assigned(batch, truths | {_FILLER: batch[KEY].is_valid()}).drop_columns(KEY)

    return rows.then(for_gx).stored()


def _across_rows(
    rows: Dataset, types: Mapping[str, str], expectation: Expectation, fitted: Expectation
) -> Check:
    kind, kwargs = fitted["type"], dict(fitted["kwargs"])
    condition = kwargs.pop("row_condition", None)
    conditions = [condition["column"]["name"]] if condition else []
    column, chosen = kwargs.get("column", ""), "t" + "".join(f" where {name} = 1" for name in conditions)
    if kind == "expect_column_values_to_be_unique":
        return judge_tallies([(expectation, _repeats(rows, column, chosen))])[0]
    if kind in _STAND_INS and (types[column] == "numeric" or not _STAND_INS[kind].startswith(("sum", "avg"))):
        needed = rows.derive(f"select {_STAND_INS[kind].format(column)} as {column} from {chosen}")
        fitted = {**fitted, "kwargs": kwargs}
    else:
        needed = rows.select([_FILLER, *subjects_of(fitted), *conditions])
    return judge_frame(rows.engine.frame(needed.files()), expectation, fitted)


def _repeats(rows: Dataset, column: str, chosen: str) -> Tally:
    twice = rows.derive(
        f"select {column} as repeated, count(*) as copies from {chosen} group by 1 having count({column}) > 1"
    )
    counts = rows.query(
        f"select count(*) as size, count({column}) as judged, (select sum(copies) from twice) as twice from {chosen}",
        twice=twice,
    ).to_pylist()[0]
    examples = twice.query(f"select repeated from t order by 1 limit {EXAMPLES}")[0].to_pylist()
    return Tally(counts["size"], counts["judged"], int(counts["twice"] or 0), tuple(examples))

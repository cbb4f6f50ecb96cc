"""Run a suite on rows, on any engine."""

from collections.abc import Mapping
from functools import partial
from typing import cast

import pyarrow as pa

from scorehouse.expectations.columns import Expectation, is_about_header
from scorehouse.expectations.draft import REJECTION
from scorehouse.expectations.frames import ShownColumns
from scorehouse.expectations.runner import Header, judge_header, judge_rows, judge_tallies
from scorehouse.expectations.tallies import Tally, is_countable, tally
from scorehouse.expectations.verdict import Check
from scorehouse.jobs.engines.dataset import Dataset, assigned
from scorehouse.jobs.ingest.computed import Types, with_condition
from scorehouse.jobs.ingest.names import CAUSE, KEY
from scorehouse.jobs.ingest.reader import Rows


def run_suite(rows: Rows, suite: list[Expectation], target: str) -> list[Check]:
    """Checks of the drafted shapes are judged from counts. Great Expectations sees the rows for all others."""
    types = {**rows.schema.types, REJECTION: "text"}
    by_lower = {name.lower(): kind for name, kind in types.items()}
    data = rows.all.then(lambda batch: assigned(batch, {REJECTION: batch[CAUSE]}))
    headers = [Header(names, list(rows.schema.derived), target) for names in rows.headers]
    checks = {place: judge_header(headers, each) for place, each in enumerate(suite) if is_about_header(each)}

    counted = {place: each for place, each in enumerate(suite) if is_countable(each, by_lower)}
    parts = data.map(partial(tally, list(counted.values())))
    tallies = [sum(each, Tally()) for each in zip(*parts, strict=True)]
    checks |= zip(counted, judge_tallies(list(counted.values()), tallies), strict=True)

    if others := {place: each for place, each in enumerate(suite) if place not in checks}:
        checks |= zip(others, _on_rows(data, types, list(others.values())), strict=True)
    return [checks[place] for place in range(len(suite))]


def _on_rows(data: Dataset, types: Mapping[str, str], expectations: list[Expectation]) -> list[Check]:
    shown = ShownColumns(types)
    fitted = list(map(shown.fitted, expectations))
    for kind in (
        each["type"] for each in expectations if each["type"].endswith(("_of_type", "_in_type_list"))
    ):
        data.engine.require_spark(f"The suite's {kind} names Spark's types")
    data = data.then(lambda batch: pa.table({KEY: batch[KEY], **shown.of(batch)}))
    for name, sql in shown.conditions.items():
        data = with_condition(data, cast(Types, shown.types), name, sql, "a row_condition of the suite")

    def for_gx(batch: pa.Table) -> pa.Table:
        truths = {name: batch[name].cast(pa.int32()) for name in shown.conditions}
        # A frame with no column would have no rows to count.
        return assigned(batch, truths | {"keyed": batch[KEY].is_valid()}).drop_columns(KEY)

    return judge_rows(data.engine.frame(data.then(for_gx).stored().files), expectations, fitted)

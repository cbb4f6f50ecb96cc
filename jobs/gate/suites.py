"""Run a suite on rows, on any engine."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Self

import pyarrow as pa

from scorehouse.expectations.aside import aside
from scorehouse.expectations.columns import Expectation, is_about_header
from scorehouse.expectations.draft import REJECTION
from scorehouse.expectations.runner import Header, judge_header, judge_tallies
from scorehouse.expectations.suite import with_parameters
from scorehouse.expectations.tallies import Tally, is_countable, tally
from scorehouse.expectations.verdict import Check
from scorehouse.jobs.engines.dataset import Total, add_each, assigned
from scorehouse.jobs.gate.on_rows import judge_on_rows
from scorehouse.jobs.ingest.names import CAUSE
from scorehouse.jobs.ingest.reader import Rows
from scorehouse.jobs.ingest.scope import is_in_scope


@dataclass(frozen=True)
class Suite:
    """Checks of the drafted shapes are judged from counts. Great Expectations sees the rows for all others.

    `counted` are the places of the former, and `tallies` has one for each. Of `scoped` rows, those out of scope
    count towards the file's size and are judged by nothing else.
    """

    expectations: Sequence[Expectation]
    types: Mapping[str, str]
    counted: Sequence[int]
    tallies: Total[list[Tally]]
    scoped: bool

    @classmethod
    def of(
        cls, expectations: Sequence[Expectation], column_types: Mapping[str, str], *, scoped: bool = False
    ) -> Self:
        types = {**column_types, REJECTION: "text"}
        by_lower = {name.lower(): kind for name, kind in types.items()}
        counted = {place: each for place, each in enumerate(expectations) if is_countable(each, by_lower)}
        tallies = Total(partial(_tallies, list(counted.values()), scoped), add_each)
        return cls(expectations, types, list(counted), tallies, scoped)

    def run(
        self,
        rows: Rows,
        parameters: Mapping[str, float | None],
        present_shares: Mapping[str, float],
        target: str,
    ) -> list[Check]:
        suite = aside(with_parameters, self.expectations, parameters, present_shares)
        headers = [Header(names, list(rows.schema.computed), target) for names in rows.headers]
        checks = {
            place: judge_header(headers, each) for place, each in suite.items() if is_about_header(each)
        }
        tallies = dict(zip(self.counted, rows.all.total(self.tallies), strict=True))
        counted = {place: (each, tallies[place]) for place, each in suite.items() if place in tallies}
        checks |= zip(counted, judge_tallies(list(counted.values())), strict=True)
        for in_scope in (False, True):
            others = {
                place: each
                for place, each in suite.items()
                if place not in checks and in_scope == (self.scoped and not _is_about_size(each))
            }
            if others:
                shown = (rows.all.where(is_in_scope) if in_scope else rows.all).then(_with_rejection)
                checks |= zip(others, judge_on_rows(shown, self.types, list(others.values())), strict=True)
        return [checks[place] for place in suite]


def _is_about_size(expectation: Expectation) -> bool:
    return "_row_count_" in expectation["type"]


def _tallies(expectations: Sequence[Expectation], scoped: bool, batch: pa.Table) -> list[Tally]:
    found = tally(expectations, _with_rejection(batch.filter(is_in_scope(batch)) if scoped else batch))
    return [
        Tally(len(batch)) if _is_about_size(each) else own
        for each, own in zip(expectations, found, strict=True)
    ]


def _with_rejection(batch: pa.Table) -> pa.Table:
    return assigned(batch, {REJECTION: batch[CAUSE]})

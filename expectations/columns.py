"""Which columns an expectation reads, and whether it takes them for numbers, dates or text."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from typing import Any, Literal

from sqlglot import exp

from scorehouse.expectations.conditions import operands, parse_condition
from scorehouse.expectations.draft import REJECTION

Expectation = dict[str, Any]
Use = Literal["numeric", "date", "category", "text"]
COLUMN_ARGUMENTS = ("column", "column_A", "column_B", "column_list")
_BY_ORDER_OR_SIZE = re.compile(
    r"_(values|min|max|mean|median|stdev|sum)_to_be_(between|increasing|decreasing)$|greater_than_b|z_scores|sum_to_equal"
)
_BY_SPELLING = re.compile(r"regex|like_pattern|lengths|strftime|json|parseable")
_ISO_DATE = re.compile(r"\d{4}-\d\d-\d\d")
_ARITHMETIC = (exp.LT, exp.LTE, exp.GT, exp.GTE, exp.Between, exp.Add, exp.Sub, exp.Mul, exp.Div)


def is_about_header(expectation: Expectation) -> bool:
    return expectation["type"].startswith(("expect_table_column", "expect_column_to_exist"))


def subjects_of(expectation: Expectation) -> list[str]:
    """The columns whose values it judges."""
    named = [expectation["kwargs"].get(argument) or [] for argument in COLUMN_ARGUMENTS]
    names = [name for each in named for name in ([each] if isinstance(each, str) else each)]
    return [] if is_about_header(expectation) else [name for name in names if name != REJECTION]


def query_of(expectation: Expectation) -> str:
    """The Spark SQL of an `unexpected_rows_expectation`."""
    return str(expectation["kwargs"].get("unexpected_rows_query", ""))


def condition_of(expectation: Expectation) -> exp.Expr | None:
    given = expectation["kwargs"].get("row_condition")
    return parse_condition(given) if given else None


def use_of(expectation: Expectation, declared: Mapping[str, str]) -> Use | None:
    """What it takes its subjects for. `declared` has the known types, by lower-case name."""
    kind, kwargs = expectation["type"], expectation["kwargs"]
    if _BY_ORDER_OR_SIZE.search(kind) or kind.endswith("pair_values_to_be_equal"):
        bounds = [kwargs.get("min_value"), kwargs.get("max_value")]
        partners = {declared.get(name.lower()) for name in subjects_of(expectation)}
        if "date" in partners or any(_ISO_DATE.match(str(bound)) for bound in bounds):
            return "date"
        if kind.endswith("equal") and "sum" not in kind and "numeric" not in partners:
            return "category"
        return "text" if any(isinstance(bound, str) for bound in bounds) else "numeric"
    return "text" if _BY_SPELLING.search(kind) else "category" if "value_set" in kwargs else None


def _uses_in(condition: exp.Expr, declared: Mapping[str, str]) -> Iterator[tuple[str, Use | None]]:
    for column, operation, others in operands(condition):
        literals = [each for other in others for each in other.find_all(exp.Literal)]
        partners = {declared.get(other.name.lower()) for other in others if isinstance(other, exp.Column)}
        use: Use | None = None
        if "date" in partners or any(_ISO_DATE.match(each.name) for each in literals):
            use = "date"
        elif isinstance(operation, _ARITHMETIC) and not any(each.is_string for each in literals):
            use = "numeric"
        elif isinstance(operation, exp.EQ | exp.NEQ | exp.In):
            use = (
                "numeric" if "numeric" in partners or any(each.is_number for each in literals) else "category"
            )
        yield column.name, use


def types_to_read(suite: Iterable[Expectation], declared: Mapping[str, str]) -> dict[str, str]:
    """Each column that the suite reads, with its declared type or else the one that its checks take it for."""
    spelling: dict[str, str] = {}
    uses = defaultdict[str, set[Use | None]](set)
    for each in suite:
        condition = condition_of(each)
        subjects = [(name, use_of(each, declared)) for name in subjects_of(each)]
        subjects += [
            (name, None) for name in declared if re.search(rf"\b{re.escape(name)}\b", query_of(each), re.I)
        ]
        for name, use in [*subjects, *(_uses_in(condition, declared) if condition else ())]:
            if name != REJECTION:
                uses[spelling.setdefault(name.lower(), name)].add(use)
    in_order = ("text", "date", "numeric", "category")
    return {
        name: declared.get(name.lower()) or next((kind for kind in in_order if kind in found), "text")
        for name, found in uses.items()
    }

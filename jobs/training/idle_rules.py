"""Warn of a rule that looks for what the history never had, as a misspelt category or another unit makes it."""

import logging
import re
from collections.abc import Callable, Iterator
from operator import eq, ge, gt, le, lt
from typing import Any

import sqlglot
from sqlglot import exp

from credit_models.binning.bins import number_label
from credit_models.features import category_key
from credit_models.integrity.distribution import RARE, Distribution
from scorehouse.jobs.config.expressions import name_key
from scorehouse.jobs.config.portfolio import Config
from scorehouse.jobs.config.section import nearest
from scorehouse.jobs.gate.distributions import in_history
from scorehouse.jobs.warehouse.interface import ModelVersion, Warehouse

log = logging.getLogger(__name__)
_SIGNS = {exp.EQ: eq, exp.NEQ: eq, exp.In: eq, exp.GT: gt, exp.GTE: ge, exp.LT: lt, exp.LTE: le}
_MIRRORED = {gt: lt, ge: le, lt: gt, le: ge}
# A ceiling this many times the highest value is in another unit.
_OTHER_UNIT = 10
Sign = Callable[[Any, Any], bool]


def warn_of_idle_rules(warehouse: Warehouse, config: Config, version: ModelVersion) -> None:
    """It is no error, since a knock-out rule may well have kept such applicants out of the history."""
    parts = in_history(warehouse, version) if config.decision.rules else []
    for rule in config.decision.rules:
        for column, sign, constant in _comparisons(rule.when):
            own = [
                each for part in parts for name, each in part.items() if name_key(name) == name_key(column)
            ]
            if own and (finding := _never_met(own, sign, constant)):
                log.warning("The rule %s may be mistaken: in the history, %s %s", rule.name, column, finding)


def _comparisons(condition: str) -> Iterator[tuple[str, Sign, exp.Expr]]:
    """Of a column with a constant, unless the value that stands in for a blank meets it."""
    for value, sign, constant in _tests(sqlglot.parse_one(condition, read="spark")):
        stand_ins: list[exp.Expr] = []
        while isinstance(value, exp.Paren | exp.Coalesce | exp.Lower | exp.Upper):
            value, stand_ins = value.this, stand_ins + value.expressions
        if not (isinstance(value, exp.Column) and (constant.is_string or constant.is_number)):
            continue
        if any(each.find(exp.Column) for each in stand_ins):
            continue
        alike = (
            each
            for each in stand_ins
            if (each.is_string, each.is_number) == (constant.is_string, constant.is_number)
        )
        if not any(sign(_value_of(each), _value_of(constant)) for each in alike):
            yield value.name, sign, constant


def _tests(tree: exp.Expr) -> Iterator[tuple[exp.Expr, Sign, exp.Expr]]:
    for test in tree.find_all(exp.Between, exp.Like, *_SIGNS):
        first, *others = test.iter_expressions()
        if isinstance(test, exp.Between):
            # Its top may stand for no limit at all.
            yield first, ge, test.args["low"]
        elif isinstance(test, exp.Like):
            if not isinstance(test.parent, exp.Escape) and "\\" not in others[0].name:
                yield first, _like, others[0]
        elif first.is_string or first.is_number:
            if len(others) == 1:
                yield others[0], _MIRRORED.get(_SIGNS[type(test)], eq), first
        # A number that is ruled out is mostly a guard, as on a divisor.
        elif not (isinstance(test, exp.NEQ) and others[0].is_number):
            yield from ((first, _SIGNS[type(test)], each) for each in others)


def _value_of(constant: exp.Expr) -> str | float:
    return category_key(constant.name) if constant.is_string else float(constant.to_py())


def _like(text: str, pattern: str) -> bool:
    return bool(re.fullmatch(re.escape(pattern).replace("%", ".*").replace("_", "."), text))


def _never_met(parts: list[Distribution], sign: Sign, constant: exp.Expr) -> str | None:
    sought = _value_of(constant)
    if categories := {key for each in parts for key in each.categories}:
        if constant.is_number or RARE in categories or any(sign(each, sought) for each in categories):
            return None
        how = {eq: "", _like: "like "}.get(sign)
        return (
            None if how is None else f"is never {how}{constant.name!r}.{nearest(constant.name, categories)}"
        )
    values = [end for each in parts for end in (*each.lowest, *each.highest)]
    if not values or isinstance(sought, str) or sign is _like:
        return None
    low, high = min(values), max(values)
    is_met = low <= sought <= high if sign is eq else sign(low, sought) or sign(high, sought)
    if is_met and not sought > _OTHER_UNIT * high > 0:
        return None
    end = "reaches" if not low <= sought <= high else "goes beyond"
    return f"runs from {number_label(low)} to {number_label(high)}, and never {end} {constant.sql()}."

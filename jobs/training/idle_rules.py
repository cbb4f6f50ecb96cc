"""Warn of a rule that looks for what the history never had, as a misspelt category or another unit makes it."""

import logging
from collections.abc import Iterator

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


def warn_of_idle_rules(warehouse: Warehouse, config: Config, version: ModelVersion) -> None:
    """It is no error, since a knock-out rule may well have kept such applicants out of the history."""
    parts = in_history(warehouse, version) if config.decision.rules else []
    for rule in config.decision.rules:
        for column, test, constant in _comparisons(rule.when):
            own = [
                each for part in parts for name, each in part.items() if name_key(name) == name_key(column)
            ]
            if own and (finding := _never_met(own, test, constant)):
                log.warning("The rule %s may be mistaken: in the history, %s %s", rule.name, column, finding)


def _comparisons(condition: str) -> Iterator[tuple[str, exp.Expr, exp.Expr]]:
    tree = sqlglot.parse_one(condition, read="spark")
    for test in tree.find_all(exp.EQ, exp.NEQ, exp.In, exp.GT, exp.GTE, exp.LT, exp.LTE):
        column, *constants = test.iter_expressions()
        if isinstance(column := column.this if isinstance(column, exp.Coalesce) else column, exp.Column):
            yield from ((column.name, test, each) for each in constants if each.is_string or each.is_number)


def _never_met(parts: list[Distribution], test: exp.Expr, constant: exp.Expr) -> str | None:
    if categories := {key for each in parts for key in each.categories}:
        if constant.is_number or RARE in categories or category_key(constant.name) in categories:
            return None
        return f"is never {constant.name!r}.{nearest(constant.name, categories)}"
    values = [end for each in parts for end in (*each.lowest, *each.highest)]
    if not (values and constant.is_number and isinstance(test, exp.GT | exp.GTE | exp.LT | exp.LTE)):
        return None
    if min(values) <= float(constant.to_py()) <= max(values):
        return None
    return f"runs from {number_label(min(values))} to {number_label(max(values))}, and never reaches {constant.sql()}."

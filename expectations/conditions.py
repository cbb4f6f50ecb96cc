"""A `row_condition` as one SQL expression, in whichever of Great Expectations' forms it was written."""

import re
from typing import Any

import sqlglot
from sqlglot import exp

_OPERATORS = {"==": exp.EQ, "!=": exp.NEQ, "<": exp.LT, "<=": exp.LTE, ">": exp.GT, ">=": exp.GTE}


def parse_condition(given: Any) -> exp.Expr:
    """From Spark SQL, from `col("age") > 18`, or from the JSON of a `Condition`. Raises ValueError."""
    try:
        if isinstance(given, str):
            return sqlglot.parse_one(given, read="spark").transform(_without_col).transform(_unquoted)
        return _from_json(given).transform(_unquoted)
    except (sqlglot.errors.SqlglotError, KeyError, TypeError) as error:
        raise ValueError(f"the row_condition {given!r} is neither Spark SQL nor a GX condition") from error


def _without_col(node: exp.Expr) -> exp.Expr:
    if isinstance(node, exp.Dot) and node.expression.name.lower() == "notnull":
        return exp.not_(_without_col(node.this).is_(exp.null()))
    if isinstance(node, exp.Anonymous) and node.name == "col" and len(node.expressions) == 1:
        return exp.column(node.expressions[0].name, quoted=True)
    return node


def _unquoted(node: exp.Expr) -> exp.Expr:
    """A bound is a number even in quotes: as text, 900 would be over "1000"."""
    is_bound = isinstance(node.parent, exp.LT | exp.LTE | exp.GT | exp.GTE | exp.Between)
    if is_bound and node.is_string and re.fullmatch(r"-?\d+(\.\d+)?", node.name):
        return exp.Literal.number(node.name)
    return node


def _from_json(given: dict[str, Any]) -> exp.Expr:
    kind = given["type"]
    if kind in ("and", "or"):
        return (exp.and_ if kind == "and" else exp.or_)(*map(_from_json, given["conditions"]))
    if kind == "pass_through":
        return parse_condition(given["pass_through_filter"])
    column = exp.column(given["column"]["name"], quoted=True)
    if kind == "nullity":
        return column.is_(exp.null()) if given["is_null"] else exp.not_(column.is_(exp.null()))
    if kind == "column_comparison":
        other = exp.column(given["other_column"]["name"], quoted=True)
        return _OPERATORS[given["operator"]](this=column, expression=other)
    if given["operator"] in ("IN", "NOT_IN"):
        member = column.isin(*given["parameter"])
        return member if given["operator"] == "IN" else exp.not_(member)
    return _OPERATORS[given["operator"]](this=column, expression=exp.convert(given["parameter"]))


def operands(condition: exp.Expr) -> list[tuple[exp.Column, exp.Expr, list[exp.Expr]]]:
    """Each column in a condition, with the operation that it is part of and that operation's other operands."""
    return [
        (column, parent, [other for other in parent.iter_expressions() if other is not column])
        for column in condition.find_all(exp.Column)
        for parent in [column.parent or column]
    ]

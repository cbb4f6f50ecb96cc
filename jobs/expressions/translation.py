"""Translate a derived column's Spark SQL.

A general transpiler keeps the syntax but not always the result: engines differ on division by zero, casts,
rounding, collation and nulls. So only what is known to come out the same is translated.
"""

import math
import re
from collections.abc import Mapping
from dataclasses import dataclass

import sqlglot
from sqlglot import exp

from scorehouse.jobs.config.expressions import name_key
from scorehouse.jobs.expressions import functions
from scorehouse.jobs.expressions.dialects import double, number, string
from scorehouse.jobs.expressions.terms import NUMBERS, TEXTS, Term, Untranslatable, common_kind

_ARITHMETIC: dict[type, str] = {exp.Add: "+", exp.Sub: "-", exp.Mul: "*", exp.Div: "/", exp.SafeDivide: "/"}
_EQUALITY: dict[type, str] = {exp.EQ: "=", exp.NEQ: "<>", exp.NullSafeEQ: "IS NOT DISTINCT FROM"}
_ORDER: dict[type, str] = {exp.LT: "<", exp.LTE: "<=", exp.GT: ">", exp.GTE: ">="}
_TYPE = exp.DataType.Type


def translate(expression: str, columns: Mapping[str, Term]) -> Term:
    """`columns` are by `name_key`."""
    return _Translator(columns).term(sqlglot.parse_one(expression, read="spark"))


@dataclass(frozen=True)
class _Translator:
    columns: Mapping[str, Term]

    def term(self, node: exp.Expr) -> Term:
        for family in (self._value, self._number, self._condition, self._choice, self._text, self._date):
            if found := family(node):
                return found
        raise Untranslatable(f"{node.sql('spark')} has no exact counterpart")

    def _value(self, node: exp.Expr) -> Term | None:
        match node:
            case exp.Paren():
                return self.term(node.this)
            case exp.Column() if not node.table and name_key(node.name) in self.columns:
                return self.columns[name_key(node.name)]
            case exp.Null():
                return Term("NULL", "null")
            case exp.Boolean():
                return Term(node.sql(), "boolean")
            case exp.Literal() if node.is_string:
                # SQLGlot and Spark read some escapes differently.
                return None if "\\" in node.name else Term(string(node.name), "text")
            case exp.Literal():
                sql = double(number(float(node.name)))
                if "e" in node.name.lower():
                    return Term(sql, "double")
                return Term(sql, "decimal" if "." in node.name else "integer")
        return None

    def _number(self, node: exp.Expr) -> Term | None:
        if type(node) in _ARITHMETIC:
            left, right, sign = self.term(node.this), self.term(node.expression), _ARITHMETIC[type(node)]
            by_literal = sign == "/" and isinstance(node.expression, exp.Literal)
            if by_literal and (left.kind, right.kind) == ("integer", "decimal"):
                return functions.divided_by_decimal(left, node.expression.name)
            return functions.arithmetic(left, sign, right)
        match node:
            case exp.Neg() | exp.Abs():
                value = self.term(node.this).of(*NUMBERS)
                return Term(f"(-{value})" if isinstance(node, exp.Neg) else f"ABS({value})", value.kind)
            case exp.Sqrt():
                return functions.square_root(self.term(node.this))
            case exp.Pow() if node.expression.is_number and node.expression.to_py() == 2:
                value = self.term(node.this).of(*NUMBERS)
                return Term(f"({value} * {value})", "double")
            case exp.Ln():
                return functions.logarithm(self.term(node.this))
            case exp.Log() if node.expression and node.this.is_number and 1 < node.this.to_py() < math.inf:
                return functions.logarithm(self.term(node.expression), float(node.this.to_py()))
            case exp.Anonymous() if node.name.lower() == "log1p":
                return functions.logarithm(
                    Term(f"(1 + {self.term(node.expressions[0]).of(*NUMBERS)})", "double")
                )
            case exp.Floor() | exp.Ceil() if not node.args.get("decimals"):
                return functions.whole(self.term(node.this), node.sql_name(), 64)
            case exp.Round() if (places := node.args.get("decimals") or exp.Literal.number(0)).is_int:
                return functions.rounded(self.term(node.this), int(places.to_py()))
            case exp.Cast() if node.to.is_type(_TYPE.DOUBLE, _TYPE.INT, _TYPE.BIGINT):
                value = self.term(node.this).of(*NUMBERS, "boolean")
                if value.kind == "boolean":
                    value = Term(double(f"CAST({value} AS INT)"), "integer")
                if node.to.is_type(_TYPE.DOUBLE):
                    return Term(double(value.sql), "double")
                return functions.whole(value, None, 32 if node.to.is_type(_TYPE.INT) else 64)
        return None

    def _condition(self, node: exp.Expr) -> Term | None:
        if sign := (_EQUALITY | _ORDER).get(type(node)):
            return Term(self._compare(node.this, sign, node.expression), "boolean")
        match node:
            case exp.And() | exp.Or():
                left, right = (self.term(side).truth for side in (node.this, node.expression))
                sql = f"{left} {node.key.upper()} {right}"
            case exp.Not():
                sql = f"NOT {self.term(node.this).truth}"
            case exp.Is() if isinstance(node.expression, exp.Null):
                sql = f"{self.term(node.this)} IS NULL"
            case exp.Anonymous() if node.name.lower() in ("isnull", "isnotnull"):
                sql = f"{self.term(node.expressions[0])} IS {'NOT ' * (node.name.lower() != 'isnull')}NULL"
            case exp.Between():
                ends = ((">=", node.args["low"]), ("<=", node.args["high"]))
                sql = " AND ".join(self._compare(node.this, sign, end) for sign, end in ends)
            case exp.In() if node.expressions:
                sql = " OR ".join(self._compare(node.this, "=", each) for each in node.expressions)
            case exp.Like() if node.expression.is_string:
                sql = f"{self.term(node.this).of(*TEXTS)} LIKE {self.term(node.expression)}"
            case _:
                return None
        return Term(f"(NOT ({sql}))" if node.args.get("negate") else f"({sql})", "boolean")

    def _compare(self, first: exp.Expr, sign: str, second: exp.Expr) -> str:
        left, right = self.term(first), self.term(second)
        kinds = {left.kind, right.kind}
        if kinds == {"flag", "boolean"}:
            left, right = (Term(f"CAST({side} AS BOOLEAN)", "boolean") for side in (left, right))
        elif kinds == {"date", "text"}:
            left, right = self._day(first), self._day(second)
        if common_kind(left, right) in TEXTS and sign in _ORDER.values():
            raise Untranslatable("it orders text, which each engine does in its own way")
        return f"({left} {sign} {right})"

    def _choice(self, node: exp.Expr) -> Term | None:
        match node:
            case exp.If() | exp.Case():
                branches = node.args["ifs"] if isinstance(node, exp.Case) else [node]
                subject = node.this if isinstance(node, exp.Case) else None
                tests = [
                    self._compare(subject, "=", each.this) if subject else self.term(each.this).truth
                    for each in branches
                ]
                results = [self.term(each.args["true"]) for each in branches]
                otherwise = self.term(node.args.get("default") or node.args.get("false") or exp.Null())
                cases = " ".join(
                    f"WHEN {test} THEN {result}" for test, result in zip(tests, results, strict=True)
                )
                return Term(f"CASE {cases} ELSE {otherwise} END", common_kind(*results, otherwise))
            case exp.Nullif():
                value, equal = self.term(node.this), self._compare(node.this, "=", node.expression)
                return Term(f"CASE WHEN {equal} THEN NULL ELSE {value} END", value.kind)
            case exp.Coalesce() | exp.Greatest() | exp.Least():
                values = [self.term(each) for each in (node.this, *node.expressions)]
                result = Term(f"{node.sql_name()}({', '.join(map(str, values))})", common_kind(*values))
                return result if isinstance(node, exp.Coalesce) else result.of(*NUMBERS, "date")
        return None

    def _text(self, node: exp.Expr) -> Term | None:
        match node:
            case exp.Concat() | exp.DPipe():
                parts = node.expressions or [node.this, node.expression]
                return Term(f"({' || '.join(self.term(part).of(*TEXTS).sql for part in parts)})", "text")
            # Beyond ASCII, letter case depends on the engine and its locale.
            case exp.Lower() | exp.Upper() if all(
                each.name.isascii()
                for each in (node.find_ancestor(exp.Predicate) or node.root()).find_all(exp.Literal)
            ):
                text = self.term(node.this).of(*TEXTS).sql
                if isinstance(node, exp.Lower):
                    # Spark keeps the dot of a Turkish capital I, where others make it a plain `i`.
                    text = f"REPLACE({text}, CHR(304), 'i' || CHR(775))"
                return Term(f"{node.sql_name()}({text})", "text")
            case exp.Length():
                return Term(double(f"LENGTH({self.term(node.this).of(*TEXTS)})"), "integer")
            case exp.Left() | exp.Substring():
                start = node.args.get("start") or exp.Literal.number(1)
                limits = list(filter(None, [start, node.args.get("length") or node.args.get("expression")]))
                if all(each.is_int and int(each.to_py()) > 0 for each in limits):
                    text = self.term(node.this).of(*TEXTS).sql
                    return Term(f"SUBSTRING({text}, {', '.join(each.name for each in limits)})", "text")
        return None

    def _date(self, node: exp.Expr) -> Term | None:
        match node:
            case exp.TsOrDsToDate() if not node.args.get("format"):
                return self._day(node.this)
            case exp.Cast() if node.to.is_type(_TYPE.DATE):
                return self._day(node.this)
            case exp.Year() | exp.Quarter() | exp.Month() | exp.Day():
                return functions.date_part(node.sql_name(), self._day(node.this))
            case exp.DateDiff() if not node.args.get("unit"):
                return functions.days_between(self._day(node.this), self._day(node.expression))
            case exp.MonthsBetween() if not node.args.get("roundoff"):
                return functions.months_between(self._day(node.this), self._day(node.expression))
        return None

    def _day(self, node: exp.Expr) -> Term:
        if node.is_string and re.fullmatch(r"\d{4}-\d\d-\d\d", node.name):
            return Term(f"CAST('{node.name}' AS DATE)", "date")
        return self.term(node).of("date")

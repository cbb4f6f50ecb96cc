"""Expressions match categories as a model does, so that `BANKRUPT` cannot get past `= 'Bankrupt'`."""

from collections.abc import Collection, Mapping

import sqlglot
from sqlglot import exp

from scorehouse.jobs.config.expressions import columns_in, name_key

_EQUALITIES = (exp.EQ, exp.NEQ, exp.In)
_TESTS = (
    *(*_EQUALITIES, exp.NullSafeEQ, exp.NullSafeNEQ, exp.LT, exp.LTE, exp.GT, exp.GTE, exp.Between),
    *(exp.Like, exp.RegexpLike, exp.StartsWith, exp.EndsWith, exp.Contains),
)
# These give a part of their first argument, and the others pass on any of theirs.
_CUTTING = (exp.Paren, exp.Trim, exp.Left, exp.Right, exp.Substring, exp.SplitPart, exp.SubstringIndex)
_PASSING = (exp.Coalesce, exp.Concat, exp.ConcatWs, exp.DPipe)
_SPELLINGS = (str, str.lower, str.upper, str.capitalize, str.title)


def in_any_case(types: Mapping[str, str], expression: str, setting: str) -> str:
    """The expression as it was written, unless it compares a category with letters or with another."""
    categories = {name_key(name) for name, kind in types.items() if kind == "category"}
    if categories.isdisjoint(map(name_key, columns_in(expression, setting))):
        return expression
    # The brackets give the outermost part a parent, so that it can be replaced like any other.
    tree = exp.Paren(this=sqlglot.parse_one(expression, read="spark"))
    # The innermost go first, since a rewrite copies what it holds.
    for choice in reversed(list(tree.find_all(exp.Case, exp.Nullif, exp.DecodeCase))):
        _spell_out(choice, categories)
    changed = [_fold(test, categories) for test in reversed(list(tree.find_all(*_TESTS)))]
    return tree.this.sql("spark", comments=False) if any(changed) else expression


def _is_category(node: exp.Expr | None, categories: Collection[str]) -> bool:
    """Whether its letters, in whichever case the sender wrote them, come from one."""
    if isinstance(node, _CUTTING):
        sources = [node.this]
    elif isinstance(node, _PASSING):
        sources = list(node.iter_expressions())
    elif isinstance(node, exp.If):
        sources = [node.args["true"], node.args.get("false")]
    elif isinstance(node, exp.Case):
        sources = [*node.args["ifs"], node.args.get("default")]
    else:
        return isinstance(node, exp.Column) and name_key(node.name) in categories
    return any(_is_category(each, categories) for each in sources)


def _fold(test: exp.Expr, categories: Collection[str]) -> bool:
    sides = [each.unnest() for each in test.iter_expressions()]
    values = [each for each in sides if not isinstance(each, exp.Literal | exp.Null | exp.Boolean)]
    words = [each for each in sides if each.is_string]
    if not values or not all(_is_category(each, categories) for each in values):
        return False
    if len(values) == 1 and not any(each.name.lower() != each.name.upper() for each in words):
        return False
    if isinstance(test, exp.RegexpLike):
        if is_literal := test.expression.is_string:
            test.expression.set("this", f"(?iu){test.expression.name}")
        return bool(is_literal)
    if isinstance(test.parent, exp.Escape) and test.parent.expression.name.isalpha():
        return False
    if all(each.name.isascii() for each in test.find_all(exp.Literal)):
        for each in values:
            each.replace(exp.Lower(this=each.copy()))
        for each in words:
            each.set("this", each.name.lower())
        return True
    if len(values) > 1 or not isinstance(test, _EQUALITIES):
        return False
    # Engines differ on the case of other letters, so the usual spellings are listed.
    spellings = dict.fromkeys(form(each.name) for each in words for form in _SPELLINGS)
    among = values[0].isin(*spellings, *(each for each in sides if not each.is_string and each not in values))
    test.replace(exp.not_(among) if isinstance(test, exp.NEQ) else among)
    return True


def _spell_out(choice: exp.Expr, categories: Collection[str]) -> None:
    """Write the comparisons that `case x when ...`, `nullif` and `decode` imply."""
    value, *rest = choice.expressions or [choice.this]
    if not _is_category(value, categories):
        return
    if isinstance(choice, exp.Nullif):
        choice.replace(exp.If(this=value.eq(choice.expression), true=exp.Null(), false=value.copy()))
    elif isinstance(choice, exp.DecodeCase):
        branches = [
            exp.If(this=exp.NullSafeEQ(this=value.copy(), expression=sought), true=result)
            for sought, result in zip(rest[::2], rest[1::2], strict=False)
        ]
        choice.replace(exp.Case(ifs=branches, default=rest[-1] if len(rest) % 2 else None))
    else:
        for branch in choice.args["ifs"]:
            branch.set("this", value.eq(branch.this))
        choice.set("this", None)

"""Expressions match categories as a model does, so that `BANKRUPT` cannot get past `= 'Bankrupt'`."""

from collections.abc import Iterator, Mapping

import sqlglot
from sqlglot import exp

from scorehouse.jobs.config.expressions import columns_in, name_key

_EQUALITIES = (exp.EQ, exp.NEQ, exp.In)
_TESTS = (
    *(*_EQUALITIES, exp.NullSafeEQ, exp.NullSafeNEQ, exp.LT, exp.LTE, exp.GT, exp.GTE, exp.Between),
    *(exp.Like, exp.RegexpLike, exp.StartsWith, exp.EndsWith, exp.Contains, exp.ArrayContains),
)
# These give a part of their first argument, and the next pass on any of theirs.
_CUTTING = (
    *(exp.Paren, exp.Trim, exp.Left, exp.Right, exp.Substring),
    *(exp.SplitPart, exp.SubstringIndex, exp.RegexpSplit, exp.Bracket),
)
_PASSING = (exp.Coalesce, exp.Concat, exp.ConcatWs, exp.DPipe, exp.Greatest, exp.Least)
_LISTS = (exp.Paren, exp.Any, exp.All, exp.Tuple, exp.Array)
_SPELLINGS = (str, str.lower, str.upper, str.capitalize, str.title)


def in_any_case(types: Mapping[str, str], expression: str, setting: str) -> str:
    """The expression as it was written, unless it compares a category with letters."""
    types = {name_key(name): kind for name, kind in types.items()}
    if all(types.get(name_key(name)) != "category" for name in columns_in(expression, setting)):
        return expression
    # The brackets give the outermost part a parent, so that it can be replaced like any other.
    tree = exp.Paren(this=sqlglot.parse_one(expression, read="spark"))
    # The innermost go first, since a rewrite copies what it holds.
    for choice in reversed(list(tree.find_all(exp.Case, exp.Nullif, exp.DecodeCase))):
        _spell_out(choice, types)
    changed = [_fold(test, types) for test in reversed(list(tree.find_all(*_TESTS)))]
    return tree.this.sql("spark", comments=False) if any(changed) else expression


def _is_word(node: exp.Expr) -> bool:
    return node.is_string or isinstance(node, exp.RawString)


def _kinds_in(node: exp.Expr | None, types: Mapping[str, str]) -> set[str | None]:
    """The types of what it takes its letters from. `upper` and `lower` settle their case, and so give text."""
    match node:
        case exp.Column():
            return {types.get(name_key(node.name))}
        case exp.If():
            sources = [node.args["true"], node.args.get("false")]
        case exp.Case():
            sources = [*node.args["ifs"], node.args.get("default")]
        case exp.Cast() if node.to.is_type(*exp.DataType.TEXT_TYPES):
            sources = [node.this]
        case exp.Anonymous() if node.name.lower() == "btrim":
            sources = node.expressions[:1]
        case _ if isinstance(node, _CUTTING):
            sources = [node.this]
        case _ if isinstance(node, _PASSING):
            sources = list(node.iter_expressions())
        case _:
            return {"text"} if node and (_is_word(node) or isinstance(node, exp.Upper | exp.Lower)) else set()
    return {kind for each in sources for kind in _kinds_in(each, types)}


def _sides(node: exp.Expr) -> Iterator[exp.Expr]:
    for each in node.iter_expressions():
        yield from _sides(each) if isinstance(each, _LISTS) else [each]


def _fold(test: exp.Expr, types: Mapping[str, str]) -> bool:
    sides = list(_sides(test))
    values = [
        each for each in sides if not isinstance(each, exp.Literal | exp.RawString | exp.Null | exp.Boolean)
    ]
    words, kinds = list(filter(_is_word, sides)), [_kinds_in(each, types) for each in values]
    if not (any("category" in each for each in kinds) and all(each & {"category", "text"} for each in kinds)):
        return False
    if len(values) == 1 and not any(each.name.lower() != each.name.upper() for each in words):
        return False
    if isinstance(test, exp.RegexpLike):
        if is_word := _is_word(test.expression):
            test.expression.set("this", f"(?iu){test.expression.name}")
        return is_word
    if isinstance(test.parent, exp.Escape) and test.parent.expression.name.isalpha():
        return False
    if isinstance(test, exp.ArrayContains) and not isinstance(test.this, exp.Array):
        return False
    if all(each.name.isascii() for each in test.find_all(exp.Literal, exp.RawString)):
        for each in values:
            each.replace(exp.Lower(this=each.copy()))
        for each in words:
            each.set("this", each.name.lower())
        return True
    if len(values) > 1 or not isinstance(test, _EQUALITIES):
        return False
    # Engines differ on the case of other letters, so the usual spellings are listed.
    spellings = dict.fromkeys(form(each.name) for each in words for form in _SPELLINGS)
    among = values[0].isin(*spellings, *(each for each in sides if each not in (*words, *values)))
    test.replace(exp.not_(among) if isinstance(test, exp.NEQ) else among)
    return True


def _spell_out(choice: exp.Expr, types: Mapping[str, str]) -> None:
    """Write the comparisons that `case x when ...`, `nullif` and `decode` imply."""
    value, *rest = choice.expressions or [choice.this]
    sought = [*rest[:-1:2], choice.expression, *(each.this for each in choice.args.get("ifs", ()))]
    if not value or all("category" not in _kinds_in(each, types) for each in (value, *sought)):
        return
    if isinstance(choice, exp.Nullif):
        choice.replace(exp.If(this=value.eq(choice.expression), true=exp.Null(), false=value.copy()))
    elif isinstance(choice, exp.DecodeCase):
        branches = [
            exp.If(this=exp.NullSafeEQ(this=value.copy(), expression=each), true=result)
            for each, result in zip(rest[::2], rest[1::2], strict=False)
        ]
        choice.replace(exp.Case(ifs=branches, default=rest[-1] if len(rest) % 2 else None))
    else:
        for branch in choice.args["ifs"]:
            branch.set("this", value.eq(branch.this))
        choice.set("this", None)

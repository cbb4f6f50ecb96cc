"""The config's Spark SQL expressions: the columns that they read, and how they match categories."""

import unicodedata
from collections.abc import Iterator, Mapping
from functools import cache

import sqlglot
from sqlglot import exp

from scorehouse.jobs.errors import UsageError

# With any of these, a row's value would depend on other rows or on the moment of the run.
_NOT_PER_ROW = (exp.AggFunc, exp.Window, exp.Query, exp.Rand, exp.Randn, exp.Uuid)
_NOT_PER_ROW_NAMES = {
    *("current_date", "current_timestamp", "current_time", "curdate", "now", "localtimestamp"),
    *("monotonically_increasing_id", "spark_partition_id", "input_file_name", "uniform", "random", "shuffle"),
}


def name_key(name: str) -> str:
    """A column's name as it is matched: without regard to letter case or stray spaces."""
    return unicodedata.normalize("NFC", " ".join(name.split()).lower())


def quoted(name: str) -> str:
    """A column's name in Spark SQL."""
    return "`" + name.replace("`", "``") + "`"


@cache
def columns_in(expression: str, setting: str) -> tuple[str, ...]:
    """The columns that a Spark SQL expression reads."""
    try:
        tree = sqlglot.parse_one(expression, read="spark")
    except sqlglot.errors.SqlglotError as error:
        raise UsageError(f"{setting}: {expression!r} is not a Spark SQL expression.") from error
    for node in tree.walk():
        function = (
            (node.name if isinstance(node, exp.Anonymous) else node.sql_name())
            if isinstance(node, exp.Func)
            else ""
        )
        if isinstance(node, _NOT_PER_ROW) or function.lower() in _NOT_PER_ROW_NAMES:
            raise UsageError(
                f"{setting}: {node.sql('spark')} depends on more than the row, so it could not be reproduced."
            )
    return tuple(node.name for node in tree.find_all(exp.Column))


def parts_of(condition: str, *joins: type[exp.Expr]) -> Iterator[str]:
    """What stands between these operators."""

    def split(node: exp.Expr) -> Iterator[str]:
        if isinstance(node := node.unnest(), joins):
            yield from (*split(node.this), *split(node.expression))
        else:
            yield node.sql("spark", comments=False)

    return split(sqlglot.parse_one(condition, read="spark"))


def in_any_case(types: Mapping[str, str], expression: str, setting: str) -> str:
    """The expression, matching categories as a model does, so that `BANKRUPT` cannot get past `= 'Bankrupt'`."""
    categories = {name_key(name) for name, kind in types.items() if kind == "category"}
    if categories.isdisjoint(map(name_key, columns_in(expression, setting))):
        return expression

    def is_category(node: exp.Expr) -> bool:
        node = node.unnest()
        if isinstance(node, exp.Coalesce | exp.Trim):
            return is_category(node.this)
        return isinstance(node, exp.Column) and name_key(node.name) in categories

    # The brackets give the outermost part a parent, so that it can be replaced like any other.
    tree, changed = exp.Paren(this=sqlglot.parse_one(expression, read="spark")), False
    for choice in list(tree.find_all(exp.Case, exp.Nullif)):
        if choice.this and is_category(choice.this):
            _spell_out(choice)
    is_ascii = all(each.name.isascii() for each in tree.find_all(exp.Literal))
    for test in list(tree.find_all(exp.EQ, exp.NEQ, exp.NullSafeEQ, exp.In, exp.Like)):
        sides = [each.unnest() for each in test.iter_expressions()]
        words, others = ([each for each in sides if each.is_string == is_word] for is_word in (True, False))
        has_letters = any(each.name.lower() != each.name.upper() for each in words)
        if len(others) != 1 or not has_letters or not is_category(others[0]):
            continue
        value, changed = others[0], True
        if is_ascii:
            value.replace(exp.Lower(this=value.copy()))
            for each in words:
                each.set("this", each.name.lower())
        elif isinstance(test, exp.EQ | exp.NEQ | exp.In):
            # Engines differ on the case of other letters, so the usual spellings are listed.
            forms = (str, str.lower, str.upper, str.capitalize, str.title)
            among = value.isin(*dict.fromkeys(form(each.name) for each in words for form in forms))
            test.replace(exp.not_(among) if isinstance(test, exp.NEQ) else among)
    return tree.this.sql("spark", comments=False) if changed else expression


def _spell_out(choice: exp.Expr) -> None:
    """Write the comparisons that `case x when ...` and `nullif` imply."""
    value = choice.this
    if isinstance(choice, exp.Nullif):
        choice.replace(exp.If(this=value.eq(choice.expression), true=exp.Null(), false=value.copy()))
    else:
        for branch in choice.args["ifs"]:
            branch.set("this", value.eq(branch.this))
        choice.set("this", None)

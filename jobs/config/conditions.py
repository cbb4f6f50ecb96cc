"""A lender's conditions on accounts: rules and scope."""

from collections.abc import Iterator, Mapping

import sqlglot
from sqlglot import exp

from scorehouse.jobs.config.schema import columns_in, name_key


def parts_of(condition: str, *joins: type[exp.Expr]) -> Iterator[str]:
    """What stands between these operators."""

    def split(node: exp.Expr) -> Iterator[str]:
        if isinstance(node := node.unnest(), joins):
            yield from (*split(node.this), *split(node.expression))
        else:
            yield node.sql("spark", comments=False)

    return split(sqlglot.parse_one(condition, read="spark"))


def in_any_case(types: Mapping[str, str], condition: str, setting: str) -> str:
    """The condition, matching categories as a model does, so that `BANKRUPT` cannot get past `= 'Bankrupt'`."""
    categories = {name_key(name) for name, kind in types.items() if kind == "category"}
    if categories.isdisjoint(map(name_key, columns_in(condition, setting))):
        return condition
    tree, changed = sqlglot.parse_one(condition, read="spark"), False
    is_ascii = all(each.name.isascii() for each in tree.find_all(exp.Literal))
    for test in list(tree.find_all(exp.EQ, exp.NEQ, exp.NullSafeEQ, exp.In, exp.Like)):
        sides = [each.unnest() for each in test.iter_expressions()]
        words, others = ([each for each in sides if each.is_string == is_word] for is_word in (True, False))
        if len(others) != 1 or all(each.name.lower() == each.name.upper() for each in words):
            continue
        column = others[0].this if isinstance(others[0], exp.Coalesce) else others[0]
        if not isinstance(column, exp.Column) or name_key(column.name) not in categories:
            continue
        value, changed = others[0], True
        if is_ascii:
            value.replace(exp.Lower(this=value.copy()))
            for each in words:
                each.set("this", each.name.lower())
        elif isinstance(test, exp.EQ | exp.NEQ | exp.In):
            # Engines differ on the case of other letters, so the usual spellings are listed.
            forms = (str, str.lower, str.upper, str.capitalize, str.title)
            spellings = dict.fromkeys(form(each.name) for each in words for form in forms)
            among = value.isin(*spellings)
            listed = exp.not_(among) if isinstance(test, exp.NEQ) else among
            tree = listed if test is tree else tree
            test.replace(listed)
    return tree.sql("spark", comments=False) if changed else condition

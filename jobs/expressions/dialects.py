"""The export is written in DuckDB's SQL. This quotes users' text for it, and turns it into each engine's."""

from collections.abc import Iterable, Sequence
from itertools import groupby
from typing import Literal

import sqlglot
from sqlglot import exp

Dialect = Literal["duckdb", "spark", "postgres"]


def identifier(name: str) -> str:
    return exp.to_identifier(name, quoted=True).sql("duckdb")


def string(text: str) -> str:
    """Characters that cannot be seen go by number, so that they survive a terminal and a copy."""
    pieces: list[str] = []
    for visible, characters in groupby(text, lambda each: each.isprintable() or ord(each) > 0xFFFF):
        run = "".join(characters)
        if visible:
            # Spark fills in ${variables} even within quotes.
            pieces += (
                exp.Literal.string(part).sql("duckdb") for part in run.replace("${", "$\0{").split("\0")
            )
        else:
            pieces += (f"CHR({ord(each)})" for each in run)
    return f"({' || '.join(pieces)})" if len(pieces) > 1 else next(iter(pieces), "''")


def strings(texts: Iterable[str]) -> str:
    return ", ".join(map(string, texts))


def number(value: float) -> str:
    """With an exponent, or DuckDB would read a decimal and could miss the double by its last digit."""
    digits = repr(float(value) + 0.0)
    return digits if "e" in digits else f"{digits.removesuffix('.0')}e0"


def double(sql: str) -> str:
    return f"CAST({sql} AS DOUBLE)"


def as_written(position: int) -> str:
    """Stands for an entry of `render`'s `written`."""
    return f"AS_WRITTEN({position})"


def fail(message: str, *values: str) -> str:
    """A condition that stops the query. `values` fill each `{}`; without one, PostgreSQL would stop when planning."""
    first, *others = f"Scorehouse: {message}".split("{}")
    pieces = (f"{value} || {string(text)}" for value, text in zip(values, others, strict=True))
    return f"FAIL({' || '.join([string(first), *pieces])})"


def render(sql: str, dialect: Dialect, written: Sequence[str] = ()) -> str:
    """`written` holds fragments that are already in the dialect."""
    tree = sqlglot.parse_one(sql, read="duckdb")
    for node in reversed(list(tree.walk())):
        if isinstance(node, exp.Anonymous) and node.name == "AS_WRITTEN":
            # The line break ends any comment in the fragment.
            node.replace(exp.Var(this=f"({written[int(node.expressions[0].name)]}\n)"))
        elif isinstance(node, exp.Anonymous) and node.name == "FAIL":
            # Plain SQL cannot raise an error in PostgreSQL, but a failed cast quotes its text.
            raiser = {"duckdb": "ERROR", "spark": "RAISE_ERROR"}.get(dialect)
            raised = (
                exp.Anonymous(this=raiser, expressions=node.expressions) if raiser else node.expressions[0]
            )
            node.replace(exp.cast(raised, "boolean"))
        elif isinstance(node, exp.Chr):
            code = int(node.expressions[0].name)
            # Spark's CHR stops at 255.
            node.replace(exp.Var(this=f"'\\u{code:04x}'" if dialect == "spark" else f"CHR({code})"))
        elif (
            dialect == "spark" and isinstance(node, exp.RegexpReplace) and node.args["replacement"].is_string
        ):
            node.set("replacement", exp.Literal.string(node.args["replacement"].name.replace("\\", "$")))
        elif dialect == "postgres" and isinstance(node, exp.Typeof):
            node.replace(exp.cast(exp.Anonymous(this="PG_TYPEOF", expressions=[node.this]), "text"))
        elif dialect == "postgres" and isinstance(node, exp.TryCast):
            node.replace(exp.Cast(this=node.this, to=node.to))
        elif dialect == "postgres" and isinstance(node, exp.CTE):
            # Without this fence, PostgreSQL reads a value again for each bin that it is compared with.
            node.this.offset(0, copy=False)
    return tree.sql(dialect, pretty=True, max_text_width=110, unsupported_level=sqlglot.ErrorLevel.RAISE)

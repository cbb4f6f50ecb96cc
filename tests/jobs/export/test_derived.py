"""Each translation against Spark itself, with ANSI mode off."""

from datetime import date

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest

from scorehouse.jobs.expressions.dialects import render
from scorehouse.jobs.expressions.terms import NUMBERS, Term, Untranslatable
from scorehouse.jobs.expressions.translation import translate

KINDS = {"a": "double", "b": "double", "t": "text", "f": "flag", "d": "date", "e": "date"}
COLUMNS = {name: Term(name, kind) for name, kind in KINDS.items()}
EXPRESSIONS = [
    *(
        "a / b",
        "try_divide(A, `b`)",
        "-a + b * 0.1 - 3",
        "a - (b - 1)",
        "- -a",
        "7 / 2",
        "abs(a - b)",
        "pow(a, 2)",
    ),
    *("sqrt(a)", "floor(a)", "ceil(sqrt(a))", "cast(a as int)", "bigint(a)", "round(a)", "round(a, 2)"),
    *(
        "round(a / b, 4)",
        "coalesce(a, b, 0)",
        "nvl(a, 1e3)",
        "nullif(a, 0)",
        "greatest(a, b)",
        "least(a, 0.5)",
    ),
    *(
        "if(a > b, 1, 0.5)",
        "case when a < 0 then 'low' when a >= 1 then t end",
        "case t when 'x' then a else b end",
    ),
    *(
        "a between 0 and b",
        "not a in (0, 1)",
        "a is null or b is not null and a <> b",
        "isnull(a)",
        "a <=> b",
    ),
    *(
        "cast(a > 0 as int) + double(b = 1)",
        "f = true",
        "f = 'true'",
        "t not like 'x%'",
        "t in ('O\\'B', 'x')",
    ),
    *(
        "concat(t, '-', f)",
        "t || f",
        "upper(t)",
        "lower(t) = 'x'",
        "left(t, 2)",
        "substr(t, 2, 1)",
        "length(t)",
    ),
    *(
        "year(d) * 12 + month(d)",
        "quarter(d)",
        "day(d)",
        "datediff(d, e)",
        "datediff(d, e) / 30",
        "d < '2024-03-01'",
    ),
    *(
        "datediff(d, e) / 365.25",
        "datediff(d, e) / 12.8",
        "floor(datediff(d, e) / 365.25)",
        "months_between(d, e)",
    ),
    *("datediff(date '2026-01-01', least(d, e))", "ln(a)", "log10(a)", "log(2, a)", "log1p(a)"),
]


def table():
    numbers = [0.0, 1.0, -1.0, 0.1, 2.5, -2.5, 1.005, 2.675, 1e-7, 3e9, 1e30, np.inf, None]
    days = [
        date(2024, 2, 29),
        date(2024, 1, 31),
        date(2023, 2, 28),
        date(1999, 12, 29),
        date(2024, 2, 28),
        None,
    ]
    rows = range(len(numbers) ** 2)
    return pa.table(
        {
            "id": rows,
            "a": [numbers[row % 13] for row in rows],
            "b": [numbers[row // 13] for row in rows],
            "t": [["x", "X", "xyz", "O'B", None][row % 5] for row in rows],
            "f": [["true", "false", None][row % 3] for row in rows],
            "d": [days[row % 6] for row in rows],
            "e": [days[row // 6 % 6] for row in rows],
        }
    )


@pytest.fixture(scope="module")
def on_spark_itself(spark):
    named = (f"{expression} as c{at}" for at, expression in enumerate(EXPRESSIONS))
    return spark.createDataFrame(table()).selectExpr("id", *named).toArrow().sort_by("id").to_pandas()


def test_translations_give_exactly_what_spark_does(on_spark_itself, dialect, engine):
    terms = [translate(expression, COLUMNS) for expression in EXPRESSIONS]
    columns = ", ".join(f"{term} AS c{at}" for at, term in enumerate(terms))
    answer = engine(table(), render(f"SELECT id, {columns} FROM portfolio", dialect)).sort_values("id")
    for at, (expression, term) in enumerate(zip(EXPRESSIONS, terms, strict=True)):
        ours, sparks = answer[f"c{at}"], on_spark_itself[f"c{at}"]
        if term.kind in (*NUMBERS, "logarithm"):
            slack = 1e-15 * (term.kind == "logarithm")
            np.testing.assert_allclose(
                ours.astype(float), sparks.astype(float), slack, slack, err_msg=expression
            )
        else:
            plain = [[None if pd.isna(value) else value for value in each] for each in (ours, sparks)]
            assert plain[0] == plain[1], expression


@pytest.mark.parametrize(
    "expression",
    [
        "a % 2",
        "exp(a)",
        "ln(a) * 2",
        "1.0 / 3",
        "t + 1",
        "t = 1",
        "t < 'x'",
        "cast(t as int)",
        "lower(t) = 'é'",
    ],
)
def test_what_engines_compute_differently_is_refused(expression):
    with pytest.raises(Untranslatable):
        translate(expression, COLUMNS)

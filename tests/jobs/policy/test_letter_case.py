"""Every expression matches a category in any letter case, as a model's bins do."""

import pandas as pd
import pyarrow as pa
import pytest

from scorehouse.jobs.config.letter_case import in_any_case
from scorehouse.jobs.expressions.evaluation import evaluate
from scorehouse.jobs.expressions.terms import Term
from scorehouse.jobs.expressions.translation import translate
from tests.pages import Page
from tests.portfolio import Portfolio, accounts

GRADES = [("E1", "e1"), ("e2", "E2"), ("F1", "a1"), ("a%", "A%"), (None, "f1"), ("#", "İ")]
# Each with the rows of GRADES for which it holds.
EMBEDDED = {
    "left(grade, 1) = 'E'": [0, 1],
    "nullif(grade, 'e1') = 'E2'": [1],
    "coalesce(nullif(grade, 'e1'), 'None') = 'NONE'": [0, 4],
    "grade in ('E2', null)": [1],
    "grade = other": [0, 1, 3],
    "if(grade is null, other, grade) = 'F1'": [2, 4],
    "decode(grade, 'e1', 1, 'f1', 1, 0) = 1": [0, 2],
    "grade = if(other is null, 'f1', 'E1')": [0],
    "case 'f1' when grade then 1 else 0 end = 1": [2],
    "nullif('f1', grade) is null": [2],
    "other = 'i'": [],
    "upper(grade) = 'e1'": [],
    "grade like 'E%' or other = 'Ä'": [0, 1],
}
ON_SPARK = {
    "grade >= 'F'": [2],
    "grade between 'E' and 'EZ'": [0, 1],
    "grade is distinct from 'E2'": [0, 2, 3, 4, 5],
    "startswith(grade, 'E') or endswith(grade, 'f1')": [0, 1, 2],
    "grade like any ('e1%', 'f%')": [0, 2],
    "array_contains(array('e1', 'f1'), grade)": [0, 2],
    "cast(grade as string) = 'e1' or btrim(grade) = 'f1'": [0, 2],
    "split(grade, '1')[0] = 'f'": [2],
    r"grade rlike r'^f\d'": [2],
    "grade in ('f1', upper(other))": [0, 1, 2, 3],
    "contains(grade, 'E')": [0, 1],
    r"grade rlike '^E\\d'": [0, 1],
    "grade like 'A!%' escape '!'": [3],
    "grade like 'aZ%' escape 'Z'": [3],
    "split_part(grade, '1', 1) = 'f'": [2],
}


def folded(condition):
    return in_any_case({"grade": "category", "other": "category"}, condition, "when")


@pytest.mark.parametrize("condition", EMBEDDED)
def test_parts_of_categories_match_in_any_case(condition):
    table = pa.table(list(zip(*GRADES, strict=True)), ["grade", "other"])
    sql = translate(folded(condition), {name: Term(name, "text") for name in table.column_names}).sql
    assert [at for at, held in enumerate(evaluate(sql, table).to_pylist()) if held] == EMBEDDED[condition]


def test_spark_matches_them_alike(spark):
    expected = EMBEDDED | ON_SPARK
    rows = spark.createDataFrame(GRADES, "grade string, other string").selectExpr(*map(folded, expected))
    found = [[at for at, held in enumerate(column) if held] for column in zip(*rows.collect(), strict=True)]
    assert dict(zip(expected, found, strict=True)) == expected


def test_a_drop_in_capitals_scores_the_same(tmp_path):
    portfolio = Portfolio.synthetic(tmp_path, rows=3000)
    history = pd.read_csv(tmp_path / "history.csv", dtype=str)
    portfolio.configure(
        history={"filter": "purpose <> 'CAR'"},
        exclude=[*portfolio.config.exclude, "purpose"],
        holdout={"expression": "purpose = 'Education'"},
        columns={"rented_use": {"expression": "if(housing = 'Rent', utilisation, 0)", "force": True}},
        expected_loss={"lgd": "case housing when 'Own' then 0.25 else 0.5 end", "exposure": "1000"},
        decision={"rules": [{"name": "tenant", "when": "housing = 'Rent'", "then": "refer"}]},
    )
    portfolio.succeed("train")
    for shown in (
        portfolio.succeed("models", "show"),
        Page(tmp_path / "warehouse/reports/model-v1.html").text,
    ):
        assert "housing = 'Rent'" in shown and "if(housing = 'Rent', utilisation, 0)" in shown
        assert "LOWER(" not in shown
    rows = portfolio.warehouse.models.load("v1").manifest.rows
    assert rows["train"] + rows["holdout"] == (history["purpose"] != "car").sum()
    assert rows["holdout"] == (history["purpose"] == "education").sum()

    drop = accounts().sort_values("account_id")
    shouted = drop.assign(housing=drop["housing"].str.upper(), purpose=drop["purpose"].str.title())
    for day, frame in (("2026-01-31", drop), ("2026-02-01", shouted)):
        portfolio.write_drop(day, frame)
        portfolio.succeed("score", "--date", day, "--no-monitor")
        scores = portfolio.query(
            f"from scores join inputs using (as_of_date, account_id) where as_of_date = '{day}' order by account_id"
        )
        assert (
            scores["rented_use"].tolist() == drop["utilisation"].where(drop["housing"] == "rent", 0).tolist()
        )
        lgd = (scores["expected_loss"] / scores["pd"] / 1000).round(6)
        assert lgd.tolist() == [0.25 if each == "own" else 0.5 for each in drop["housing"]]
        assert scores["flags"].str.contains("out_of_scope", na=False).tolist() == list(
            drop["purpose"] == "car"
        )

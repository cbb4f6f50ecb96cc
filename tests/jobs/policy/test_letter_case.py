"""Every expression matches a category in any letter case, as a model's bins do."""

import pandas as pd

from tests.pages import Page
from tests.portfolio import Portfolio, accounts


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

"""A card with a curve, from training through a night to its revisions, exports and their import."""

import re

import duckdb
import numpy as np
import pandas as pd
import pytest

from scorehouse.jobs.training.estimators import build_estimator
from tests.jobs.export.paired import overlapping_loans
from tests.jobs.export.test_sql import assert_same_scores
from tests.portfolio import Portfolio

DAY = "2026-01-31"
CONFIG = """
key: id
history: {path: history.csv}
target: {column: bad, bad: [1]}
columns: {a: numeric, b: numeric, c: numeric, use: numeric}
population_bad_rate: 0.05
grades: {top: 600, middle: 540, rest: 0}
models: {scorecard: {calibrate: true}}
"""


@pytest.fixture(scope="module")
def curved(tmp_path_factory):
    portfolio, (frame, _, bad) = Portfolio(tmp_path_factory.mktemp("curved")), overlapping_loans(20_000)
    frame = frame.assign(use=frame.use.round(3), bad=bad.astype(int), id=frame.index)
    frame.to_csv(portfolio.folder / "history.csv", index=False)
    (portfolio.folder / "scorehouse.yaml").write_text(CONFIG)
    (portfolio.folder / "suite.json").write_text('{"expectations": []}')
    (portfolio.folder / "drops").mkdir()
    portfolio.write_drop(DAY, frame[:2000])
    portfolio.succeed("train")
    assert "The config differs" not in portfolio.succeed("score", "--date", DAY, "--no-monitor")
    return portfolio, frame[:2000], portfolio.query("from scores order by account_id::int")


def test_the_workbook_and_the_sql_give_the_published_scores_and_pds(curved):
    portfolio, drop, scores = curved
    portfolio.succeed("models", "export", "-o", "card.xlsx")
    sheets = pd.read_excel(portfolio.folder / "card.xlsx", sheet_name=None)
    assert sheets["Scores"].set_index("points").pd[scores.score].tolist() == pytest.approx(scores.pd.tolist())
    odds = np.exp(np.interp(scores.score, sheets["Curve"].score, np.log(sheets["Curve"].odds)))
    assert (1 / (1 + odds)).tolist() == pytest.approx(scores.pd.tolist())
    with duckdb.connect() as connection:
        connection.register("portfolio", drop)
        assert_same_scores(
            connection.sql(portfolio.succeed("models", "export", "--format", "sql")).df(), scores
        )


@pytest.mark.parametrize("file", ["card.csv", "card.xlsx"])
def test_a_points_table_carries_its_curve_back(curved, tmp_path, file):
    portfolio, (drop, scores) = curved[0].copy_to(tmp_path), curved[1:]
    portfolio.succeed("models", "export", "-o", file)
    portfolio.succeed("models", "import", file)
    scorer = portfolio.warehouse.models.load("v2").scorer
    outcomes = scorer.outcomes(scorer.model.encode(drop))
    assert (outcomes.score == scores.score).all() and outcomes.pd == pytest.approx(scores.pd.to_numpy())


def test_a_recalibration_meets_the_bad_rate_and_grades_keep_their_scores(curved, tmp_path):
    portfolio, drop = curved[0].copy_to(tmp_path), curved[1]
    portfolio.succeed("backtest", "--date", DAY, "--outcomes", f"drops/{DAY}.csv")
    portfolio.succeed("models", "recalibrate", "v1", "--date", DAY)
    assert "nothing differed" in portfolio.succeed("models", "revise", "v2")
    scorer = portfolio.warehouse.models.load("v3").scorer
    outcomes = scorer.outcomes(values := scorer.model.encode(drop))
    assert outcomes.pd.mean() == pytest.approx(drop.bad.mean(), rel=0.02)
    assert (outcomes.score == scorer.card.sums(values)).all()
    assert [low for low, _ in scorer.policy.score_ranges("grade").values()][:2] == [600, 540]


def test_the_page_gives_the_whole_curve_in_rows_that_fit_a_printed_page(curved):
    page = (curved[0].folder / "warehouse/reports/model-v1.html").read_text()
    rows = [re.findall(r"<th>(\d+)</th>", each) for each in re.findall(r">Score</th>(<th>\d.*)", page)]
    curve = curved[0].warehouse.models.load("v1").scorer.policy.scaling.curve
    assert [float(score) for row in rows for score in row] == [score for score, _ in curve]
    assert max(map(len, rows)) <= 16


def test_a_config_that_relies_on_a_curved_champion_s_scale_keeps_a_curve(curved):
    config = curved[0].config.model_copy(update={"models": {}})
    assert build_estimator(config, "scorecard", curved[0].warehouse.models).calibrate

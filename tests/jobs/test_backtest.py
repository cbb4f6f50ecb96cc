import re
from datetime import date

import numpy as np
import pandas as pd
import pytest
from scipy import stats
from sklearn.metrics import roc_auc_score

from scorehouse.jobs.demo.generator import borrowers
from scorehouse.jobs.monitoring.backtest import training_period
from scorehouse.jobs.reports.backtest import period_sentence
from tests.pages import Page
from tests.portfolio import accounts

JANUARY = "2026-01-31"


def outcomes(defaulted=None):
    frame, true_pd = borrowers(500, seed=1, first_id=100_001)
    drawn = (np.random.default_rng(0).random(500) < 2 * true_pd).astype(int)
    return frame[["account_id"]].assign(defaulted=drawn if defaulted is None else defaulted)


def backtest(portfolio, frame):
    frame.to_csv(portfolio.folder / "outcomes.csv", index=False)
    return portfolio.run("backtest", "--date", JANUARY, "--outcomes", "outcomes.csv")


def page_of(portfolio, name=f"backtest-{JANUARY}"):
    return Page(portfolio.config.warehouse / "reports" / f"{name}.html")


def test_the_figures_match_the_joined_rows(scored):
    known = outcomes()[:400].astype({"defaulted": object})
    known.loc[:9, "defaulted"] = None
    strangers = pd.DataFrame({"account_id": ["x", "y", "z"], "defaulted": 1})
    result = backtest(scored, pd.concat([known, known[-2:], strangers]))
    assert result.status == 0, result.output

    rows = scored.query("from scores").merge(known[10:398].astype({"defaulted": int}), on="account_id")
    test = scored.query("from backtests").iloc[0]
    counts = ["scored", "accounts", "undecided", "unknown_accounts", "rejected_outcomes", "outcome_rows"]
    assert test[counts].tolist() == [500, 388, 10, 3, 4, 405]
    bads, goods = (rows["pd"][rows["defaulted"] == label].to_numpy() for label in (1, 0))
    wins = (bads[:, None] > goods) + (bads[:, None] == goods) / 2
    error = np.sqrt(wins.mean(axis=1).var(ddof=1) / len(bads) + wins.mean(axis=0).var(ddof=1) / len(goods))
    auc = roc_auc_score(rows["defaulted"], rows["pd"])
    trained = scored.warehouse.models.load("v1").manifest.metrics["holdout"]
    fall = (trained["auc"] - auc) / np.sqrt(error**2 + trained["auc_error"] ** 2)
    assert test[["auc", "auc_low", "decline_p"]].tolist() == pytest.approx(
        [auc, auc - 1.959964 * error, stats.norm.sf(fall)], abs=1e-3
    )
    by_grade = rows.groupby("grade").agg(n=("pd", "size"), d=("defaulted", "sum"), pd=("pd", "mean"))
    stored = scored.query("from backtest_grades order by position")
    assert stored["grade"].tolist() == by_grade.index.tolist()
    expected = stats.beta.cdf(by_grade["pd"], by_grade["d"] + 0.5, by_grade["n"] - by_grade["d"] + 0.5)
    assert stored["jeffreys_p"].tolist() == pytest.approx(expected)

    assert (test["calibration_status"], test["trained_on_period"]) == ("alert", False)
    assert "the PDs are too low" in result.output
    assert "388 of 500 scores matched" in result.output
    page = page_of(scored)
    assert "Only 77.6% of the scores of" in page.text
    assert f"The accounts of {JANUARY} defaulted at" in page_of(scored, "monitoring").text
    for path in scored.config.warehouse.glob("reports/*"):
        assert not any(key in path.read_text() for key in rows["account_id"])


def test_a_decline_alerts_and_goes_stale_with_its_scores_until_they_are_restored(scored):
    backtest(scored, outcomes(np.arange(500) % 2))
    assert scored.query("from backtests")["decline_status"].item() == "alert"

    def marks():
        stored = scored.query("select stale from backtests union select stale from backtest_grades")
        return stored["stale"].item(), "were replaced" in page_of(scored).text

    scored.write_drop(JANUARY, accounts(seed=2))
    scored.succeed("score", "--date", JANUARY)
    assert marks() == (True, True)
    assert "down from" not in page_of(scored, "monitoring").text
    scored.succeed("rollback", "--date", JANUARY)
    assert marks() == (False, False)
    assert "down from" in page_of(scored, "monitoring").text


def test_monitoring_repeats_all_of_a_backtests_findings(scored):
    scored.configure(segments=["housing"])
    scored.succeed("score", "--date", JANUARY)
    renting = borrowers(500, seed=1, first_id=100_001)[0]["housing"] == "rent"
    backtest(scored, outcomes(renting.astype(int))[:400])
    own, overall = (
        set(re.findall(r"<li>(<span class=.badge.*?)</li>", page.source, re.S))
        for page in (page_of(scored), page_of(scored, "monitoring"))
    )
    assert any("with housing rent defaulted at 100.0%" in each for each in own)
    assert own <= overall


def test_with_no_default_only_calibration_is_tested(scored):
    result = backtest(scored, outcomes(0))
    assert "a decline cannot be tested" in result.output
    test = scored.query("from backtests").iloc[0]
    assert (test["calibration_status"], test["decline_status"]) == ("alert", None)
    assert "the PDs are too high" in result.output
    for name in (f"backtest-{JANUARY}", "monitoring"):
        assert "the PDs are too high" in page_of(scored, name).text
    assert test["jeffreys_p"] > 0.99
    assert "nan" not in page_of(scored).text.split()


@pytest.mark.parametrize(
    ("frame", "cause"),
    [
        (outcomes().astype({"account_id": int}), "lowest is '100001', and that of the scores '000100001'"),
        (outcomes().query("defaulted == 1"), "List the good ones too"),
        (outcomes().rename(columns={"defaulted": "result"}), "defaulted"),
    ],
    ids=["keys lost their zeros", "only the bads", "no target"],
)
def test_outcomes_that_would_mislead_are_refused(scored, frame, cause):
    result = backtest(scored, frame)
    assert (result.status, cause in result.output) == (3, True), result.output
    assert scored.query("from backtests").empty


@pytest.mark.parametrize(
    ("year", "within", "words"),
    [
        (2021, False, "after 2021-"),
        (2023, True, "which covers 2023-"),
        (2026, False, "before this date"),
    ],
)
def test_it_says_whether_the_model_was_trained_on_the_period(trained, year, within, words):
    as_of = date(year, 1, 31)
    period = training_period(trained.warehouse.models.load("v1").manifest, as_of)
    assert period["trained_on_period"] is within
    assert words in period_sentence({**period, "as_of_date": as_of})

import shutil
from datetime import date
from math import log

import numpy as np
import pandas as pd
import pytest

from scorehouse.jobs.scoring.admission import Drop
from scorehouse.jobs.warehouse.tables import drift_name
from scorehouse.jobs.warehouse.versions import CHECKSUMS, checksums_of
from scorehouse.jobs.workflows.scoring import score_and_monitor
from tests.pages import Page
from tests.portfolio import ENGINE, accounts

JANUARY, FEBRUARY, MARCH = date(2026, 1, 31), date(2026, 2, 28), date(2026, 3, 31)


def page_of(portfolio):
    return Page(portfolio.config.warehouse / "reports" / "monitoring.html")


def night(portfolio, as_of, frame, *, monitor=True):
    portfolio.write_drop(as_of, frame)
    return score_and_monitor(ENGINE, portfolio.warehouse, portfolio.config, Drop(as_of), monitor=monitor)[
        0
    ].run_id


def test_an_ordinary_drop_raises_nothing(scored):
    drift = scored.query("from drift")
    assert set(drift["feature"]) == {"score", *scored.warehouse.models.load("v1").manifest.reasons}
    assert set(drift["status"]) == {"ok"}
    assert "Needs attention ok Nothing does." in page_of(scored).text


def test_the_index_matches_a_count_of_the_files(scored):
    loans = pd.read_csv(scored.folder / "history.csv")
    last = scored.warehouse.models.load("v1").manifest.training_dates[1]
    (counts,) = (
        each for each in scored.warehouse.models.load("v1").scorer.baseline if each.bins.feature.name == "age"
    )
    before, after = (
        pd.cut(frame["age"], [0, *counts.bins.cuts, 200]).value_counts(normalize=True, sort=False)
        for frame in (loans[loans["issued"] <= str(last)], accounts())
    )
    by_hand = sum((now - then) * log(now / then) for then, now in zip(before, after, strict=True))
    assert scored.query("select psi from drift where feature = 'age'")["psi"].item() == pytest.approx(by_hand)


def test_a_features_points_are_what_its_drift_did_to_the_mean_score(trained):
    loans = pd.read_csv(trained.folder / "history.csv", dtype={"account_id": str})
    version = trained.warehouse.models.load("v1")
    drop = loans[loans["issued"] <= str(version.manifest.training_dates[1])]
    drop = drop.assign(loan_to_income=drop["loan_amount"] / drop["income"])
    drifted = drop.assign(utilisation=(drop["utilisation"] + 0.12).clip(upper=drop["utilisation"].max()))
    before, after = (
        version.scorer.outcomes(version.scorer.model.encode(each)).score.mean() for each in (drop, drifted)
    )
    night(trained, JANUARY, drifted)
    points = trained.query("from drift_points").set_index("feature")["points"]
    assert after - before < -3
    assert points.pop("score") == pytest.approx(after - before)
    assert points.pop("utilisation") == pytest.approx(after - before, abs=0.02)
    assert points.to_dict() == pytest.approx(dict.fromkeys(points.index, 0), abs=1e-9)
    assert f"Its drift moved the mean score by {after - before:.1f} points." in page_of(trained).text


def test_a_released_card_has_points_of_drift_too(released):
    released.succeed("monitor", "--date", str(JANUARY))
    card = released.warehouse.models.load("v1").scorer.describe()["Points"]
    bins = released.query(f"from drift_bins where as_of_date = '{JANUARY}' and feature = 'utilisation'")
    by_hand = (bins["share"] - bins["training_share"]) @ card["points"][
        card["feature"] == "utilisation"
    ].to_numpy()
    found = released.query("select points from drift_points where feature = 'utilisation'")
    assert found["points"].item() == pytest.approx(by_hand)


def test_the_summary_and_grade_mix_match_the_scores(scored):
    scores, summary = scored.query("from scores"), scored.query("from date_summary").iloc[0]
    shares = scores["grade"].value_counts(normalize=True)
    assert (
        scored.query("from grade_mix where accounts > 0").set_index("grade")["share"].to_dict()
        == shares.to_dict()
    )
    assert summary[["mean_pd", "approval_rate", "herfindahl", "expected_loss"]].tolist() == pytest.approx(
        [
            scores["pd"].mean(),
            scores["decision"].eq("approve").mean(),
            (shares**2).sum(),
            scores["expected_loss"].sum(),
        ]
    )


def test_a_new_category_and_a_bin_turned_null_raise_alerts(trained):
    baseline = {each.bins.feature.name: each for each in trained.warehouse.models.load("v1").scorer.baseline}
    drop = accounts()
    drop.loc[::2, "housing"] = "<script>houseboat"
    counts = baseline["utilisation"]
    shares = counts.totals / counts.totals.sum()
    emptied = np.where(shares < 0.18, shares, 0).argmax()
    drop.loc[counts.bins.assign(drop["utilisation"].to_numpy()) == emptied, "utilisation"] = np.nan
    trained.write_drop(JANUARY, drop)

    output = trained.succeed("score", "--date", JANUARY, "--accept", "A new kind of home")

    alerts = trained.query("from drift where status = 'alert' and isfinite(psi)")
    assert set(alerts["feature"]) == {"housing", "utilisation"}
    assert "housing has drifted (alert)" in output
    page = page_of(trained)
    assert "Needs attention alert housing has drifted" in page.text
    assert "The bin “unseen” holds 50.0% of accounts" in page.text
    assert "houseboat" not in page.source


def test_a_handful_of_ordinary_accounts_raises_nothing(trained):
    night(trained, JANUARY, accounts(12))
    assert trained.query("select max(psi) as psi from drift")["psi"].item() > 0.25
    assert "Nothing does." in page_of(trained).text


def test_pass_marks_come_from_the_config_and_counts_outlive_the_inputs(scored):
    before = scored.query("select feature, psi from drift")
    shutil.rmtree(scored.warehouse.layout.partition("inputs", JANUARY))
    scored.configure(monitoring={"watch": 1e-9, "alert": 5, "chance": 1})
    assert "watch" in scored.succeed("monitor", "--date", JANUARY)
    assert scored.query("select feature, psi from drift").equals(before)
    assert set(scored.query("from drift")["status"]) == {"watch"}

    shutil.rmtree(scored.warehouse.layout.partition("drift_bins", JANUARY))
    assert "only its score is measured" in scored.succeed("monitor", "--date", JANUARY)
    assert scored.query("from drift")["feature"].tolist() == ["score"]


def test_an_unpublished_date_is_a_usage_error(scored):
    result = scored.run("monitor", "--date", MARCH)
    assert (result.status, "Nothing is published for 2026-03-31" in result.output) == (2, True)


def test_migration_stays_right_through_backfill_restatement_and_rollback(scored):
    def link():
        row = scored.query(f"from migration_summary where as_of_date = '{MARCH}'").iloc[0]
        cells = scored.query(
            f"select distinct from_run_id, stale from migration where as_of_date = '{MARCH}'"
        )
        assert cells.to_numpy().tolist() == [[row["from_run_id"], row["stale"]]]
        return row["from_run_id"], row["stale"]

    def assert_matches_a_join_since(earlier):
        joined = scored.query(
            f"""select a.grade as from_grade, b.grade as to_grade, count(*) as accounts
            from (from scores where as_of_date = '{earlier}') a
            full join (from scores where as_of_date = '{MARCH}') b using (account_id) group by all order by all"""
        )
        stored = (
            f"select from_grade, to_grade, accounts from migration where as_of_date = '{MARCH}' order by all"
        )
        assert scored.query(stored).equals(joined)
        summary = scored.query(f"from migration_summary where as_of_date = '{MARCH}'").iloc[0]
        both = joined.dropna()
        assert summary["downgraded"] == both["accounts"][both["to_grade"] > both["from_grade"]].sum() > 0
        return summary

    night(scored, MARCH, accounts(520, seed=3, first_id=100_011, stress=0.3))
    assert link() == (scored.warehouse.published(JANUARY).run_id, False)
    assert assert_matches_a_join_since(JANUARY)[["matched", "opened", "closed"]].tolist() == [490, 30, 10]

    backfilled = night(scored, FEBRUARY, accounts(seed=4))
    assert link() == (backfilled, False)
    assert_matches_a_join_since(FEBRUARY)

    restated = night(scored, FEBRUARY, accounts(seed=5), monitor=False)
    assert link() == (backfilled, True)
    assert f"migration is stale for {MARCH}" in page_of(scored).text
    assert f"Drift has not been measured for {FEBRUARY}" in page_of(scored).text

    scored.succeed("monitor", "--date", FEBRUARY)
    assert link() == (restated, False)
    assert_matches_a_join_since(FEBRUARY)

    scored.succeed("rollback", "--date", FEBRUARY)
    assert link() == (restated, True)
    assert "accounts are on both dates" not in page_of(scored).text

    scored.succeed("monitor", "--date", MARCH)
    assert link() == (backfilled, False)
    assert "stale for" not in page_of(scored).text


def test_accounts_without_a_named_key_are_not_followed_but_the_night_succeeds(trained):
    path = trained.config.warehouse / "models" / "v1" / "manifest.json"
    path.write_text(path.read_text().replace('"key": "account_id"', '"key": null'))
    path.with_name(CHECKSUMS).write_bytes(checksums_of(path.parent))
    for as_of in (JANUARY, FEBRUARY):
        night(trained, as_of, accounts(200, seed=as_of.month).drop(columns="account_id"))
    assert trained.query("from migration").empty
    assert "numbered by their position" in page_of(trained).text

    pd.DataFrame({"account_id": [1, 2], "defaulted": [0, 1]}).to_csv(
        trained.folder / "outcomes.csv", index=False
    )
    result = trained.run("backtest", "--date", JANUARY, "--outcomes", "outcomes.csv")
    assert (result.status, "numbered by their position" in result.output) == (2, True)


def test_a_feature_cannot_be_taken_for_the_score():
    names = ["score", "score_input", "Score", "age"]
    assert list(map(drift_name, names)) == ["score_input", "score_input_input", "Score", "age"]

"""Revised and recalibrated versions, held to pandas."""

import re

import numpy as np
import pandas as pd
import pytest
from scipy.special import logit

from scorehouse.jobs.training.differences import differences
from scorehouse.jobs.training.train import train_model
from tests.jobs.policy.night import DAY, drop, in_scope, joined
from tests.portfolio import ENGINE


def test_a_revision_keeps_the_model_and_takes_the_configs_policy(night):
    first, second = joined(night), joined(night, "shadow_scores")
    assert second[["pd", "score", "expected_loss"]].equals(first[["pd", "score", "expected_loss"]])
    assert second.decision.eq("approve").equals(second.score >= 560)
    assert second.grade.eq("top").equals(second.score >= 580)
    manifest = night.warehouse.models.load("v2").manifest
    page = (night.config.warehouse / "reports/model-v2.html").read_text()
    assert "A score of 560 or more is approved" in page and 'href="model-v1.html"' in page
    assert re.search(r"Cut-off: was \d+, by lowest expected cost; now 560\.", page)
    for rule in night.warehouse.models.load("v1").manifest.rules:
        assert f"Rule {rule.name} removed: {rule.then} when " in page
    assert (manifest.parent, "bankruptcies" in manifest.inputs.types) == ("v1", False)
    assert (
        "differs from v1 in its decision, rules, grades," in night.said and "models revise v1" in night.said
    )


def test_a_revision_has_the_figures_and_wording_that_training_would_give(trained):
    trained.configure(
        decision={"cutoff": 570},
        grades={"A": 0.03, "B": 1},
        columns={"utilisation": {"reason": "Cards are full"}},
    )
    trained.succeed("models", "revise", "v1")
    train_model(ENGINE, trained.warehouse, trained.config)
    revised, fitted = (trained.warehouse.models.load(name).manifest for name in ("v2", "v3"))
    assert revised.phrases == fitted.phrases
    assert revised.score_baseline.grades == pytest.approx(fitted.score_baseline.grades)
    for part in ("train", "holdout"):
        assert revised.metrics[part] == pytest.approx(fitted.metrics[part])
    trained.configure(scaling={"pdo": 40})
    assert "on another scale" in trained.run("models", "revise", "v1").output


def test_a_released_version_can_be_revised(released):
    before = released.warehouse.models.load("v1")
    assert differences(released.config, before) == []
    released.configure(grades={"A": 0.05, "B": 1})
    released.succeed("models", "revise", "v1")
    after = released.warehouse.models.load(released.warehouse.models.versions()[-1])
    assert after.scorer.model.to_dict() == before.scorer.model.to_dict()
    assert list(after.manifest.score_baseline.grades) == ["A", "B"]


def test_recalibration_meets_the_bad_rate_and_keeps_the_ranking(own):
    before, drift = in_scope(own), own.query("select feature, psi from drift")
    # A shadow is fitted to the back-test's file, and the date's own version needs none.
    own.succeed("backtest", "--date", DAY, "--outcomes", f"drops/{DAY}.csv")
    own.succeed("models", "recalibrate", "v2", "--date", DAY)
    (own.folder / "drops" / f"{DAY}.csv").rename(own.folder / "moved.csv")
    said = own.succeed("models", "recalibrate", "v1", "--date", DAY)
    assert "gone or has changed" in own.run("models", "recalibrate", "v2", "--date", DAY).output
    own.configure(shadow=["v3"])
    own.succeed("score", "--date", DAY, "--input", "moved.csv", "--model-version", "v4")
    after = in_scope(own)
    assert before.pd.mean() < 0.8 * before.defaulted.mean()
    assert after.pd.mean() == pytest.approx(after.defaulted.mean(), rel=0.02)
    assert (after.score - before.score).nunique() == 1 and np.ptp(logit(after.pd) - logit(before.pd)) < 1e-9
    assert f"every score falls by {(before.score - after.score).iloc[0]} points." in said
    assert in_scope(own, "shadow_scores").score.equals(after.score)
    pd.testing.assert_frame_equal(own.query("select feature, psi from drift"), drift)
    assert "have no back-test" in own.run("models", "recalibrate", "v1", "--date", DAY).output


def test_a_back_test_of_part_of_the_portfolio_recalibrates_nothing(own):
    rows = drop()
    rows[(rows["defaulted"] == 1) | (rows.index % 4 == 0)].to_csv(own.folder / "some.csv", index=False)
    own.succeed("backtest", "--date", DAY, "--outcomes", "some.csv")
    result = own.run("models", "recalibrate", "v1", "--date", DAY, "--promote")
    assert result.status == 3 and "backtest.min_matched" in result.output
    assert own.warehouse.models.versions() == ["v1", "v2"]

"""What a card may learn from its rows and their weights."""

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit
from scipy.stats import chi2_contingency, mannwhitneyu

from credit_models.binning.counts import Counts
from credit_models.binning.prebins import fine_classing
from credit_models.binning.rules import BinningRule
from credit_models.errors import DataError
from credit_models.features import Feature, encode_frame
from credit_models.scorecard.model import Scorecard
from credit_models.scorecard.significance import beyond_chance, p_value
from credit_models.training_set import TrainingSet


def loans(seed, rows=2000):
    random = np.random.default_rng(seed)
    frame = pd.DataFrame(
        {
            "debt": random.normal(size=rows).round(1),
            "noise": random.normal(size=rows).round(1),
            "branch": random.integers(0, 200, rows).astype(str),
            "region": random.choice(list("abcdefgh"), rows),
        }
    )
    return frame, random.random(rows) < expit(-1.5 + frame.debt.to_numpy())


def kept(card):
    return [feature.name for feature in card.features_]


def counted(feature, column, bad):
    weights = np.ones(len(bad))
    return Counts.of(fine_classing(feature, column, weights, BinningRule()), column, bad, weights, 2)


@pytest.mark.parametrize("seed", range(10))
def test_weighting_the_goods_moves_the_base_rate_and_keeps_no_noise(seed):
    frame, bad = loans(seed)
    weights = np.where(bad, 1, 20)
    card = Scorecard().fit(frame, bad, sample_weight=weights)
    assert kept(card) == ["debt"]
    assert card.counts_[0].bins == Scorecard().fit(frame[["debt"]], bad).counts_[0].bins
    mean_pd = np.average(card.predict_proba(frame)[:, 1], weights=weights)
    assert mean_pd == pytest.approx(bad.sum() / weights.sum(), rel=0.005)


def test_rescaling_all_weights_changes_nothing():
    frame, bad = loans(0)
    weights = np.random.default_rng(1).lognormal(size=len(bad))
    cards = [Scorecard().fit(frame, bad, each) for each in (weights, weights / weights.sum(), weights * 1e6)]
    assert kept(cards[0]) == ["debt"]
    assert cards[0].to_dict() == cards[1].to_dict() == cards[2].to_dict()


def test_a_class_of_next_to_no_weight_is_refused():
    frame, bad = loans(0)
    with pytest.raises(DataError, match="millionth"):
        Scorecard().fit(frame, bad, np.where(bad, 1e-7, 1))


def test_an_aggregated_history_gives_the_card_of_the_expanded_one():
    frame, bad = loans(0, rows=5000)
    frame = frame.assign(bad=bad, late=(frame.noise + bad).round()).drop(columns=["noise", "branch"])
    groups = frame.value_counts().reset_index()
    columns = ["debt", "late", "region"]
    aggregated = Scorecard().fit(groups[columns], groups.bad, counts=groups["count"])
    expanded = Scorecard().fit(frame[columns], bad)
    assert kept(aggregated) == ["debt", "late"]
    assert aggregated.predict_proba(frame) == pytest.approx(expanded.predict_proba(frame), rel=1e-7)


def test_a_short_wide_history_keeps_its_one_real_column_and_gives_true_pds():
    random = np.random.default_rng(0)
    frame = pd.DataFrame(random.normal(size=(20_900, 81)).round(1)).add_prefix("x")
    true_pd = expit(-1.8 + 0.8 * frame.x0.to_numpy())
    card = Scorecard().fit(frame[:900], random.random(900) < true_pd[:900])
    assert kept(card) == ["x0"]
    assert np.abs(card.predict_proba(frame[900:])[:, 1] - true_pd[900:]).mean() < 0.04
    assert card.describe()["Selection"].why.str.contains("may be chance .* 81 columns").sum() > 40


@pytest.mark.parametrize(
    "risk",
    [lambda x: 0.7 * np.abs(x), lambda x: 1.5 * (x > 1.8), lambda x: 1.5 * (np.abs(x) < 0.1), np.isnan],
    ids=["valley", "tail", "spike", "missing"],
)
def test_a_real_feature_with_no_trend_is_believed(risk):
    random = np.random.default_rng(0)
    column = np.where(random.random(3000) < 0.1, np.nan, random.normal(size=3000).round(1))
    bad = random.random(3000) < expit(-2 + np.nan_to_num(risk(column) * 1.0))
    assert p_value(counted(Feature("x"), column, bad)) < 1e-4


@pytest.mark.parametrize("categories", [0, 12])
def test_noise_passes_no_more_often_than_its_p_value_says(categories):
    random = np.random.default_rng(0)
    feature = Feature("x", bool(categories), categories=tuple(map(str, range(categories))))
    columns = random.integers(0, categories or 40, (400, 800)).astype(float)
    found = np.array([p_value(counted(feature, column, random.random(800) < 0.2)) for column in columns])
    assert 0.04 < (found < 0.1).mean() < 0.14


def test_p_values_agree_with_scipy():
    random = np.random.default_rng(0)
    column = random.integers(0, 4, 2000).astype(float)
    bad = random.random(2000) < 0.2 + 0.02 * column
    oracle = chi2_contingency(pd.crosstab(column, bad), lambda_="log-likelihood").pvalue
    assert p_value(counted(Feature("x", True, categories=tuple("abcd")), column, bad)) == pytest.approx(
        oracle
    )
    two = column // 2
    oracle = mannwhitneyu(two[bad], two[~bad], use_continuity=False).pvalue
    assert p_value(counted(Feature("x"), two, bad)) == pytest.approx(oracle, rel=0.01)


def test_weak_columns_are_believed_in_company_but_not_among_noise():
    assert beyond_chance(np.array([0.02, 1e-9, 0.03, 0.9, 0.04, 0.05])).tolist() == [1, 1, 1, 0, 1, 1]
    among_noise = np.array([0.02, 1e-9, 0.03, *np.linspace(0.05, 1, 40)])
    assert np.flatnonzero(beyond_chance(among_noise)).tolist() == [1]


@pytest.mark.parametrize("seed", range(3))
def test_accounts_that_repeat_their_outcome_give_the_card_of_a_row_each(seed):
    frame, bad = loans(seed)
    once = Scorecard().fit(frame, bad)
    features = once._features_of(frame)
    rows = np.tile(np.arange(len(frame)), 10)
    values, keys = encode_frame(features, frame)[rows], rows.astype(np.uint64)
    panel = Scorecard().fit_encoded(TrainingSet(features, values, bad[rows] * 1, np.ones(len(rows)), keys))
    assert kept(panel) == ["debt"]
    assert panel.probabilities(once.encode(frame)) == pytest.approx(once.predict_proba(frame), rel=1e-6)


def test_an_account_whose_outcome_is_new_on_each_date_loses_next_to_no_evidence():
    bad = np.random.default_rng(0).random(20_000) < 0.1
    keys = np.arange(len(bad), dtype=np.uint64) // 10
    data = TrainingSet((), np.empty((len(bad), 0)), bad * 1, np.ones(len(bad)), keys)
    assert 0.9 * len(bad) < data.evidence.sum() <= len(bad)

import json

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit
from sklearn.metrics import roc_auc_score
from sklearn.utils.estimator_checks import check_estimator

from credit_models.scorecard.model import Scorecard
from credit_models.scoring.policy import Policy, Scaling
from credit_models.scoring.scorer import Scorer
from credit_models.validation.significance import calibration_by
from tests import real_data


def loans(rows=4000):
    random = np.random.default_rng(0)
    frame = pd.DataFrame(
        {
            "ratio": random.integers(1, 40, rows) / 100,
            "balance": random.choice([0, np.nan, 100, 500], rows),
            "product": random.choice(["1", "2", "3"], rows),
        }
    )
    risk = (
        -3 + 6 * frame.ratio + (frame.balance == 0) - 0.8 * frame.balance.isna() + (frame["product"] == "1")
    )
    return frame, (random.random(rows) < expit(risk)).astype(int)


@pytest.fixture(scope="module")
def scorer():
    card = Scorecard(special_codes={"balance": [0]}).fit(*loans())
    return Scorer(card, Policy(), tuple(card.counts_))


def score(scorer, **changes):
    row = pd.DataFrame([{"ratio": 0.2, "balance": 100, "product": "2", **changes}])
    outcomes, _, flags = scorer.explained_outcomes(scorer.model.encode(row))
    return outcomes.pd[0], outcomes.score[0], flags[0]


def points_between(first, second):
    return Scaling().factor * np.log((1 / first[0] - 1) / (1 / second[0] - 1))


def shown(scorer, feature, value):
    counts = next(each for each in scorer.baseline if each.bins.feature.name == feature)
    position = counts.bins.assign(counts.bins.feature.encode(pd.Series([value])))[0]
    return scorer.describe()["Points"].query("feature == @feature").iloc[position]


def test_an_unseen_category_is_neutral_and_flagged_and_its_score_agrees_with_its_pd(scorer):
    unseen = default, points, flags = score(scorer, product="boat")
    assert points_between(score(scorer), unseen) == pytest.approx(shown(scorer, "product", "2").points)
    assert flags == "unseen:product"
    assert points == round(487.1229 + 28.8539 * np.log((1 - default) / default))


@pytest.mark.parametrize(("value", "label"), [(None, "missing"), (0, "special 0"), (0.0, "special 0")])
def test_nulls_and_special_codes_score_what_the_table_shows(scorer, value, label):
    row = shown(scorer, "balance", value)
    assert row.bin == label
    assert abs(row.points) > 10
    gained = points_between(score(scorer, balance=value), score(scorer))
    assert gained == pytest.approx(row.points - shown(scorer, "balance", 100).points)
    assert score(scorer, balance=value)[2] is None


def test_a_null_where_training_had_none_is_neutral_and_flagged(scorer):
    missing = score(scorer, ratio=None)
    assert points_between(score(scorer), missing) == pytest.approx(shown(scorer, "ratio", 0.2).points)
    assert missing[2] == "unseen:ratio"


def test_out_of_range_and_empty_rows_are_scored_and_flagged(scorer):
    assert score(scorer, ratio=7) == (*score(scorer, ratio=0.39)[:2], "out_of_range:ratio")
    assert (
        score(scorer, ratio=None, balance=None, product="?")[2]
        == "unseen:ratio;unseen:product;no_usable_input"
    )


@pytest.mark.parametrize("spelling", [1, 1.0, "1.0", " 1"])
def test_spellings_of_a_category_are_one_category(scorer, spelling):
    assert score(scorer, product=spelling) == score(scorer, product="1") != score(scorer)


def test_a_value_on_an_edge_falls_in_the_bin_that_counted_it(scorer):
    frame, _ = loans()
    counts = scorer.baseline[0]
    edge = counts.bins.cuts[0]
    assert counts.totals[1] == (frame.ratio <= edge).sum()
    assert (
        score(scorer, ratio=edge) == score(scorer, ratio=0.01) != score(scorer, ratio=np.nextafter(edge, 1))
    )
    narrow = frame.astype({"ratio": np.float32})
    assert (scorer.model.predict_proba(narrow) == scorer.model.predict_proba(frame)).all()


def test_a_bin_of_only_bads_has_its_true_rate_and_a_smoothed_woe():
    frame = pd.DataFrame({"late": [9] * 200 + [0] * 1000})
    row = Scorecard().fit(frame, [1] * 300 + [0] * 900).points_table().set_index("bin").loc["1 or more"]
    assert (row.bad_rate, row.note) == (1, "no goods: smoothed")
    assert row.woe == pytest.approx(np.log((0.5 / 900) / (200.5 / 300)))


def test_points_add_up_to_the_score(scorer):
    parts = [shown(scorer, *pair).points for pair in (("ratio", 0.2), ("balance", 100), ("product", "2"))]
    assert round(scorer.describe()["Points"].points[0] + sum(parts)) == score(scorer)[1]


def test_saved_scaling_survives_loading(scorer):
    scaled = Scorer(scorer.model, Policy(scaling=Scaling(500, 10, 40)), scorer.baseline)
    assert score(Scorer.from_dict(json.loads(json.dumps(scaled.to_dict())))) == score(scaled) != score(scorer)


def test_selection_by_iv_correlation_and_sign_and_forcing():
    random = np.random.default_rng(0)
    cause, offset, noise = random.normal(size=(3, 20_000))
    bad = random.random(20_000) < expit(-2 + cause)
    # Alone, more of `shadow` means more risk; beside `blend` it means less.
    frame = pd.DataFrame(
        {"blend": cause + offset, "twin": cause + offset, "shadow": offset + cause / 4, "noise": noise}
    )
    why = Scorecard().fit(frame, bad).describe()["Selection"].set_index("feature").why
    assert why["blend"] == "passed every test"
    assert why["twin"] == "correlation 1.00 with blend"
    assert why["noise"].startswith("IV")
    assert "wrong sign" in why["shadow"]
    forced = Scorecard(force=["noise", "shadow"]).fit(frame, bad)
    assert [feature.name for feature in forced.features_] == ["blend", "shadow", "noise"]


def test_a_fixed_trend_is_obeyed():
    card = Scorecard(feature_binning={"ratio": {"trend": "descending"}}).fit(*loans())
    assert "ratio" not in [feature.name for feature in card.features_]


@pytest.mark.filterwarnings("ignore")
def test_scikit_learns_estimator_checks():
    failed = [
        result["check_name"]
        for result in check_estimator(Scorecard(), on_fail=None)
        if result["status"] == "failed"
    ]
    # That check takes a weight for a number of rows, which is what `counts` is for.
    assert set(failed) <= {"check_sample_weight_equivalence_on_dense_data"}


def test_german_checking_account_alone():
    features, bad = real_data.german()
    card = Scorecard(regression="classic", whole_points=False).fit(features[["Checking account status"]], bad)
    assert (card.coef_[0], card.intercept_) == pytest.approx((-1, np.log(3 / 7)), abs=1e-5)


def test_quality_on_give_me_some_credit():
    features, bad = real_data.give_me_some_credit()
    test = features.index % 10 < 3
    default = Scorecard().fit(features[~test], bad[~test]).predict_proba(features[test])[:, 1]
    assert roc_auc_score(bad[test], default) >= 0.857
    assert default.mean() == pytest.approx(bad[test].mean(), rel=0.1)
    grades = Policy().grade(default, Scaling().score(default))
    tests = calibration_by(grades, bad[test].to_numpy() > 0, default, np.ones(len(default)))
    # By likelihood alone, grade F's PD is a fifth too low.
    assert (tests.bad_rate / tests.mean_pd).max() < 1.12

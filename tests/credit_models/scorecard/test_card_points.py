"""The joint fit, pairs and whole points."""

import json
from functools import cache

import numpy as np
import pandas as pd
import pytest
from scipy.optimize import minimize
from scipy.special import expit
from scipy.stats import chi2
from sklearn.linear_model import LogisticRegression

from credit_models import Prepared, Scorecard, load_model
from credit_models.binning.bins import Bins
from credit_models.features import Feature
from credit_models.scorecard.card import Card, Term
from credit_models.scorecard.joint import Block, JointFit
from credit_models.scoring.policy import Policy, Scaling
from credit_models.scoring.scorer import Scorer


def loans(rows=8000, seed=0):
    """Debt counts double for those who rent."""
    random = np.random.default_rng(seed)
    frame = pd.DataFrame(
        {
            "debt": random.random(rows),
            "home": random.choice(["own", "rent"], rows),
            "late": random.poisson(0.6, rows),
            "age": random.integers(20, 80, rows),
        }
    )
    risk = (
        -2.5 + frame.debt * np.where(frame.home == "rent", 4, 0.5) + 0.5 * frame.late - (frame.age - 50) / 60
    )
    frame.loc[random.random(rows) < 0.05, "debt"] = np.nan
    return frame, random.random(rows) < expit(risk.to_numpy() - 0.8 * (frame.home == "rent"))


FRAME, BAD = loans()


@cache
def fitted(pairs=0):
    return Scorecard(pairs=pairs, calibrate=False).fit(FRAME, BAD)


def two_blocks(rows, strength, orders=()):
    random = np.random.default_rng(0)
    cells = random.integers(0, 4, (2, rows))
    good = random.random(rows) < expit(1 + strength * (np.array([0, 1, -1, 0.5])[cells[0]] + cells[1] / 3))
    orders = np.array(orders, np.intp).reshape(-1, 2)
    blocks = [Block(each, np.zeros(4), np.ones(4, bool), orders, np.zeros(4)) for each in cells]
    return JointFit(blocks, good * 1.0, np.ones(rows)), np.hstack(np.eye(4)[cells]), good


def test_the_joint_fit_is_ridge_regression_on_indicators():
    fit, indicators, good = two_blocks(1000, 1)
    intercept, values = fit.solve(0, [np.zeros(4)] * 2, [5, 5])
    oracle = LogisticRegression(C=1 / 5, tol=1e-10).fit(indicators, good)
    assert [intercept, *np.concatenate(values)] == pytest.approx(
        [*oracle.intercept_, *oracle.coef_[0]], abs=1e-4
    )


def test_under_orders_it_is_the_constrained_optimum():
    fit, indicators, good = two_blocks(1000, 1, [(0, 1), (1, 2), (2, 3)])
    intercept, values = fit.solve(0, [np.zeros(4)] * 2, [5, 5])

    def loss(terms):
        odds = terms[0] + indicators @ terms[1:]
        return (np.logaddexp(0, odds) - good * odds).sum() + 2.5 * terms[1:] @ terms[1:]

    rising = {"type": "ineq", "fun": lambda terms: np.diff(terms[1:].reshape(2, 4)).ravel()}
    oracle = minimize(loss, np.zeros(9), constraints=rising, tol=1e-10).x
    assert [intercept, *np.concatenate(values)] == pytest.approx(oracle, abs=1e-3)
    assert (np.diff(values) >= 0).all() and values[0][1] == pytest.approx(values[0][2], abs=1e-9)


def test_the_penalty_is_as_good_as_that_of_really_leaving_each_loan_out():
    fit, indicators, good = two_blocks(400, 0.5)
    groups = np.unique(np.column_stack([indicators, good]), axis=0, return_index=True, return_counts=True)[1:]

    def left_out_loss(penalty):
        total = 0
        for row, alike in zip(*groups, strict=True):
            without = JointFit(fit.blocks, fit.good, 1.0 * (np.arange(400) != row))
            odds = fit.log_odds(*without.solve(1, [np.zeros(4)] * 2, [penalty] * 2))[row]
            total += alike * (np.logaddexp(0, odds) - good[row] * odds)
        return total

    start = np.log(good.sum() / (~good).sum())
    chosen = fit.best_penalty(start, [np.zeros(4)] * 2)
    assert left_out_loss(chosen) < min(left_out_loss(chosen / 4), left_out_loss(chosen * 4))
    noise = two_blocks(400, 0)[0]
    assert (
        noise.best_penalty(np.log(noise.good.mean() / (1 - noise.good.mean())), [np.zeros(4)] * 2)
        > 4 * chosen
    )


def test_the_joint_fit_does_not_count_a_shared_bin_twice():
    random = np.random.default_rng(0)
    frame = pd.DataFrame(random.integers(0, 2, (20_000, 2)).astype(float), columns=["a", "b"])
    frame[random.random(20_000) < 0.2] = np.nan
    true = expit(-2 + frame.sum(axis=1, min_count=1).fillna(3))
    bad = random.random(20_000) < true
    joint, classic = (
        np.abs(
            Scorecard(regression=each, max_correlation=1).fit(frame, bad).predict_proba(frame)[:, 1] - true
        ).mean()
        for each in ("joint", "classic")
    )
    assert joint < 0.01 < 0.025 < classic


def test_the_card_is_signable():
    for term in fitted().card_.terms:
        bins = term.bins[0]
        steps = np.diff(term.points[bins.ordinary])
        assert (term.points % 1 == 0).all()
        assert (steps > 0).all() or (steps < 0).all()
        assert all(float(f"{cut:.3g}") == cut for cut in bins.cuts)
        assert term.name == "debt" or all(cut % 1 == 0 for cut in bins.cuts)
    default = fitted().predict_proba(FRAME)[:, 1]
    assert default.mean() == pytest.approx(BAD.mean(), rel=0.003)


def test_a_neutral_value_scores_between_the_others_however_unequal_the_bins():
    random = np.random.default_rng(0)
    frame = pd.DataFrame({"late": random.poisson(0.08, 30_000)})
    frame = frame.assign(echo=np.where(random.random(30_000) < 0.6, frame.late, random.poisson(0.08, 30_000)))
    card = Scorecard(shrinkage=0.1).fit(frame, random.random(30_000) < expit(-3 + frame @ [2, 0.5]))
    for term in card.card_.terms:
        assert term.points[0] == 0 <= term.mean_points < term.points.max() < -term.points.min() / 4


def test_a_feature_that_makes_no_difference_beside_the_others_is_dropped():
    random = np.random.default_rng(1)
    cause = random.integers(0, 4, 40_000)
    frame = pd.DataFrame({"cause": cause, "echo": np.where(random.random(40_000) < 0.7, cause > 1, 0)})
    # Within each cell the bad rate is exactly that of the cause, but for one loan.
    rank = frame.groupby(["cause", "echo"]).cumcount() / frame.groupby(["cause", "echo"]).cause.transform(
        "size"
    )
    why = Scorecard().fit(frame, rank < 0.1 * (cause + 1)).describe()["Selection"].set_index("feature").why
    assert why["echo"].startswith("its points make no difference beside the others")


@pytest.mark.parametrize("pairs", [0, 1])
@pytest.mark.parametrize(
    "scaling", [Scaling(), Scaling(650.3, 20, 45), Scaling(950, 10, 40), Scaling(40, 10, 40)]
)
def test_the_score_is_the_sum_of_whole_points_under_any_policy(pairs, scaling):
    saved = Scorer(
        fitted(pairs), Policy(scaling, log_odds_shift=-0.777), tuple(fitted(pairs).counts_)
    ).to_dict()
    scorer, values = Scorer.from_dict(json.loads(json.dumps(saved))), fitted(pairs).encode(FRAME)
    card, outcomes = scorer.card, scorer.outcomes(values)
    total = card.base + sum(
        term.points[cells] for term, cells in zip(card.terms, card.cells(values), strict=True)
    )
    assert (total % 1 == 0).all() and (outcomes.score == total.clip(0, 999)).all()
    odds = scaling.base_odds * 2 ** ((total - scaling.base_score) / scaling.pdo)
    assert outcomes.pd == pytest.approx(1 / (1 + odds), rel=1e-9)
    unshifted = fitted(pairs).predict_proba(FRAME)
    assert np.log(odds * unshifted[:, 1] / unshifted[:, 0]).mean() == pytest.approx(0.777, abs=0.03)


def test_a_prepared_card_takes_the_policys_scale_too():
    model = Prepared(Scorecard(), impute="median").fit(FRAME, BAD)
    scorer = Scorer(model, Policy(Scaling(pdo=33)), tuple(model.model_.counts_))
    assert scorer.model.model_.card_.scaling.pdo == 33 != model.model_.card_.scaling.pdo


def test_only_a_real_pair_is_added_and_it_ranks_better():
    card, (frame, bad) = fitted(5), loans(seed=1)
    assert [term.name for term in card.card_.pairs] == ["debt \u00d7 home"]
    assert card.score(frame, bad) > fitted().score(frame, bad) + 0.005
    assert card.describe()["Pairs"].p_value.item() < 1e-6
    assert (load_model(json.loads(json.dumps(card.to_dict()))).points(frame) == card.points(frame)).all(
        axis=None
    )


def test_a_feature_of_the_wrong_sign_can_have_points_in_a_pair_alone():
    random = np.random.default_rng(0)
    cause, offset = random.normal(size=(2, 8000)).round(1)
    frame = pd.DataFrame({"shadow": offset + cause / 4, "blend": cause + offset})
    card = Scorecard(pairs=1).fit(frame, random.random(8000) < expit(-2 + cause))
    assert card.describe()["Selection"].set_index("feature").why["shadow"] == "it has points only in a pair"
    assert card.points(frame).nunique().gt(1).to_dict() == {
        "(base)": False,
        "shadow": False,
        "blend": True,
        "shadow \u00d7 blend": True,
    }


def test_a_pairs_points_are_shared_between_its_features():
    sides = (Bins(Feature("a"), (0.0,)), Bins(Feature("b"), (0.0,)))
    points, weights = np.zeros((2, 4, 4))
    points[1:3, 1:3], weights[1:3, 1:3] = [[0, 0], [-8, -24]], 1
    card = Card(500, (*(Term((each,), np.zeros(4)) for each in sides), Term(sides, points, weights)))
    model, frame = Scorecard.of_card(card), pd.DataFrame({"a": [1, 1, 0], "b": [1, 0, 1]})
    assert model.credit_score(frame).tolist() == [476, 492, 500]
    assert model.contributions(frame).to_numpy() * Scaling().factor == pytest.approx(
        np.array([[10, 6], [6, -6], [-10, 2]])
    )


def test_the_rules_hold_with_pairs():
    options = {"missing": {"debt": "worst"}, "feature_binning": {"debt": {"trend": "ascending"}}}
    card = Scorecard(pairs=3, **options).fit(FRAME, BAD)
    assert card.card_.pairs and not any("age" in term.name for term in card.card_.pairs)
    for home in ("own", "rent", "boat", None):
        frame = pd.DataFrame({"debt": [*np.linspace(0, 1, 101), np.nan], "home": home, "late": 0, "age": 30})
        assert card.credit_score(frame).is_monotonic_decreasing


def test_a_combination_that_training_lacked_is_neutral_and_flagged():
    kept = ~(FRAME.debt.isna() & (FRAME.home == "rent"))
    card = Scorecard(pairs=1).fit(FRAME[kept], BAD[kept])
    frame = pd.DataFrame({"debt": np.nan, "home": ["rent", "own", "boat"], "late": 0, "age": 30})
    flags = Scorer(card, Policy(), tuple(card.counts_)).explained_outcomes(card.encode(frame))[2]
    assert flags.tolist() == ["thin:debt \u00d7 home", None, "unseen:home"]
    assert card.points(frame).iloc[0, -1] == 0


@pytest.mark.parametrize("like", [0.0, 1.0])
def test_a_placed_value_scores_as_its_bin_does_also_in_a_pair(like):
    card = Scorecard(pairs=1, feature_binning={"debt": {"place": {"missing": like}}}).fit(FRAME, BAD)
    assert card.card_.pairs
    assert card.points(FRAME.assign(debt=np.nan)).equals(card.points(FRAME.assign(debt=like)))


def test_the_age_rule_parts_a_named_bin_and_takes_what_is_placed_in_it():
    own = {"bins": [40], "labels": ["young", "older"], "place": {"missing": 70}}
    card = Scorecard(feature_binning={"age": own}).fit(FRAME.assign(age=99 - FRAME.age), BAD)
    points = card.points_table().query("feature == 'age'").set_index("bin").points
    assert points["missing"] == points["older (62 or more)"] == points["young"] > points["older (41 to 61)"]


def test_significance_and_vif_are_the_textbook_ones():
    frame = FRAME[["late", "debt"]].assign(
        near=FRAME.late + (np.arange(len(BAD)) % 3) + BAD * (np.arange(len(BAD)) % 20 == 0)
    )
    card = Scorecard(regression="classic", l2=0, whole_points=False, force=["near"]).fit(frame, BAD)
    found, columns = card.describe()["Selection"].set_index("feature"), card.points(frame)
    default = card.predict_proba(frame)[:, 1]
    errors = np.diag(np.linalg.inv(columns.T * (default * (1 - default)) @ columns)) * Scaling().factor ** 2
    assert found.p_value[columns.columns[1:]].tolist() == pytest.approx(chi2.sf(1 / errors[1:], 1), rel=1e-3)
    others = columns.drop(columns="near")
    unexplained = (
        columns.near - others @ np.linalg.lstsq(others, columns.near)[0]
    ).var() / columns.near.var()
    assert found.vif["near"] == pytest.approx(1 / unexplained) and found.vif["near"] > 1.3


def test_a_typed_card_is_checked():
    bins = Bins(Feature("a"), (0.0,))
    with pytest.raises(ValueError, match="each of its 4 bins"):
        Term((bins,), [1, 2])
    with pytest.raises(ValueError, match="not all whole"):
        Card(500, (Term((bins,), [0, 1.5, 2, 0]),))
    with pytest.raises(ValueError, match="one term for each feature"):
        Card(500, (Term((bins,), [0, 1, 2, 0]),) * 2)


@pytest.mark.parametrize("regression", ["joint", "classic"])
def test_a_manual_range_with_too_few_loans_keeps_the_trend(regression):
    card = Scorecard(regression=regression, bins={"late": [-1, 0, 1, 1.5, 3, 20]}).fit(FRAME, BAD)
    assert 0 < (FRAME.late > 3).sum() < 30
    under, none, one, between, some, few, over = card.points(
        FRAME[:7].assign(late=[-1, 0, 1, 1.2, 2, 4, 50])
    ).late
    assert under == none > 0 > one == between > some == few == over

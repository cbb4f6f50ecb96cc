"""Thin bins, rules for missing values and the age rule, as the table shows them and as scoring applies them."""

import json

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit, logit

from credit_models.scorecard.model import Scorecard
from credit_models.scoring.policy import Scaling

ROWS = 6000
RANDOM = np.random.default_rng(0)
INCOME, AGE, CHANCE = RANDOM.normal(size=ROWS).round(1), RANDOM.integers(20, 80, ROWS), RANDOM.random(ROWS)
BAD = expit(-1.5 - INCOME) > CHANCE


def points(card, **columns):
    """What scoring adds to the base points."""
    log_odds = logit(card.predict_proba(pd.DataFrame(columns))[:, 1])
    return -Scaling().factor * (log_odds - card.intercept_)


def shown(card, label):
    return card.points_table().set_index("bin").loc[label]


@pytest.mark.parametrize("outcome", [False, True])
@pytest.mark.parametrize(
    ("value", "label", "options"),
    [
        (np.nan, "missing", {}),
        (-99, "special -99", {"special_codes": {"income": [-99]}}),
        (99, "over 50", {"feature_binning": {"income": {"bins": [-1, 0, 1, 50]}}}),
    ],
)
def test_four_loans_set_no_points_whatever_their_weight(outcome, value, label, options):
    four = np.isin(np.arange(ROWS), np.flatnonzero(outcome == BAD)[:4])
    frame = pd.DataFrame({"income": np.where(four, value, INCOME)})
    card = Scorecard(**options).fit(frame, BAD, sample_weight=np.where(four, 25, 1))
    earned, why = (
        (shown(card, "over 1 to 50").points, "follows its neighbours") if value > 0 else (0, "neutral")
    )
    assert points(card, income=[value]) == pytest.approx([earned], abs=1e-9)
    assert shown(card, label)[["woe", "points", "note"]].tolist() == [0, earned, f"too few rows: {why}"]


def test_a_rare_category_is_neutral():
    home = np.where(INCOME > 0, "own", "rent").astype(object)
    home[np.flatnonzero(~BAD)[:4]] = "boat"
    card = Scorecard().fit(pd.DataFrame({"home": home}), BAD)
    assert np.sign(points(card, home=["own", "boat", "rent"]).round(6)).tolist() == [1, 0, -1]


def test_a_card_stored_without_its_woe_scores_thin_bins_as_counted():
    blank = np.isin(np.arange(ROWS), [*np.flatnonzero(BAD)[:3], np.flatnonzero(~BAD)[0]])
    saved = Scorecard().fit(pd.DataFrame({"income": np.where(blank, np.nan, INCOME)}), BAD).to_dict()
    saved["state"] = {
        "intercept": -1.5,
        "coefficients": [-0.9],
        "counts": saved["state"]["counts"],
        "selection": [],
    }
    woe = np.log((1 / (~BAD).sum()) / (3 / BAD.sum()))
    card = Scorecard.from_dict(saved)
    assert points(card, income=[np.nan]) == pytest.approx([-Scaling().factor * -0.9 * woe])


@pytest.mark.parametrize("blanks", [0, 4, 600])
def test_a_rule_for_missing_values_moves_only_the_blanks(blanks):
    frame = pd.DataFrame({"income": INCOME})
    frame.iloc[np.argsort(-INCOME)[:blanks]] = np.nan
    plain, worst, neutral = (
        Scorecard(missing=rule).fit(frame, BAD) for rule in (None, {"income": "worst"}, {"income": "neutral"})
    )
    assert points(worst, income=[np.nan]) == pytest.approx(points(plain, income=INCOME).min())
    assert points(worst, income=[np.nan]) == pytest.approx(shown(worst, "missing").points)
    assert points(neutral, income=[np.nan]) == pytest.approx([0], abs=1e-9)
    for card in (worst, neutral):
        assert (card.predict_proba(frame.dropna()) == plain.predict_proba(frame.dropna())).all()


@pytest.mark.parametrize("manual", [None, [30, 45, 70], [62], [61.5, 65]])
@pytest.mark.parametrize(
    ("ages", "risk"),
    [
        (AGE, lambda age: np.abs(age - 40) / 20),
        (AGE, lambda age: age / 30 - 1),
        (AGE + CHANCE.round(4) * 1e4 % 1, lambda age: age / 30 - 1),
        (np.where(np.arange(ROWS) % 9, 62 + AGE % 20, AGE), lambda age: -2.0 * (age > 70) + 1),
    ],
    ids=["valley", "rising", "fractional", "mostly elderly"],
)
def test_the_elderly_get_the_best_points_and_never_age_as_a_reason(ages, risk, manual):
    frame, bad = pd.DataFrame({"age": ages, "income": INCOME}), expit(-2 - INCOME + risk(ages)) > CHANCE
    card = Scorecard(feature_binning={"age": {"bins": manual}}, force=["age"]).fit(frame, bad)
    card = Scorecard.from_dict(json.loads(json.dumps(card.to_dict())))
    years = np.arange(18, 100, 0.25)
    earned = points(card, age=years, income=0.0)
    assert earned[years >= 62].min() >= earned[years <= 61].max() - 1e-9
    assert card.contributions(frame).age[ages >= 62].max() < 1e-9
    # Half a point of the base is 1.7% of the odds.
    assert card.predict_proba(frame)[:, 1].mean() == pytest.approx(bad.mean(), rel=0.018)
    table = card.points_table().query("feature == 'age'")
    assert table.goods.sum() + table.bads.sum() == ROWS


def test_the_age_rule_can_be_turned_off():
    frame, bad = pd.DataFrame({"age": AGE}), expit(AGE / 30 - 3) > CHANCE
    young, old = points(Scorecard(age_column=False).fit(frame, bad), age=[25, 75])
    assert old < young - 20
    ruled = Scorecard().fit(frame, bad)
    assert ruled.points_table().note.iloc[-2] == "raised by the age rule"


def test_the_age_rule_holds_for_bands():
    bands = np.array(["18-39", "40-54", "55-61", "62-69", "70+"])
    frame = pd.DataFrame({"age": bands[np.searchsorted([39, 54, 61, 69], AGE)]})
    card = Scorecard(binning={"max_bins": 2}).fit(frame, expit(-2 + (AGE > 39)) > CHANCE)
    youngest, middle, _, *elderly = points(card, age=[*bands, "90+"])
    assert elderly == pytest.approx([youngest] * 3)
    assert middle < youngest

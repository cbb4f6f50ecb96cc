"""The curve from a card's sum to its PD."""

import json
from dataclasses import replace
from functools import cache

import numpy as np
import pytest
from scipy.special import expit, logit

from credit_models import Scorecard
from credit_models.scoring.policy import Policy, Scaling
from credit_models.scoring.scorer import Scorer
from credit_models.validation.recalibration import calibration_slope
from tests.jobs.export.paired import overlapping_loans

FRAME, TRUE, BAD = overlapping_loans(60_000)


@cache
def fitted(**options):
    return Scorecard(**options).fit(FRAME, BAD)


def test_a_curve_by_hand():
    scaling = Scaling(curve=((500, 4), (540, 16), (560, 64)))
    scores, odds = np.array([460, 500, 520, 550, 600]), np.array([1, 4, 8, 32, 256])
    assert scaling.pd(scores) == pytest.approx(1 / (1 + odds))
    assert scaling.points(1 / (1 + odds)) == pytest.approx(scores)
    with pytest.raises(ValueError, match="rising odds"):
        Scaling(curve=((500, 4), (540, 4)))


def test_risks_that_do_not_add_up_get_the_right_pds_in_all_and_by_grade():
    errors = []
    for card in (fitted(calibrate=False), fitted()):
        default = card.predict_proba(FRAME)[:, 1]
        grades = np.searchsorted([0.02, 0.04, 0.08, 0.16, 0.32], default)
        errors.append(
            np.abs(np.bincount(grades, TRUE - default) / np.sqrt(np.bincount(grades, default))).max()
        )
    # In standard errors of a grade's count of bads.
    assert errors[0] > 8 > 4 > errors[1]
    assert default.mean() == pytest.approx(BAD.mean(), rel=1e-3)
    assert fitted().score(FRAME, BAD) > fitted(calibrate=False).score(FRAME, BAD)


def test_risks_that_add_up_keep_the_straight_scale():
    bad = np.random.default_rng(1).random(len(FRAME)) < expit(-4 + FRAME @ [1, 1, 1, 2.2])
    assert Scorecard().fit(FRAME, bad).card_.scaling == Scaling()


@pytest.mark.parametrize("whole", [True, False])
@pytest.mark.parametrize("scaling", [Scaling(), Scaling(650.3, 20, 45)])
def test_the_score_is_the_sum_and_a_shift_moves_all_odds_alike(whole, scaling):
    model = fitted() if whole else fitted(whole_points=False)
    saved = Scorer(model, Policy(scaling, log_odds_shift=-0.777), tuple(model.counts_)).to_dict()
    scorer, values = Scorer.from_dict(json.loads(json.dumps(saved))), model.encode(FRAME[:3000])
    sums, outcomes = scorer.card.sums(values), scorer.outcomes(values)
    assert scorer.policy.scaling.straight == scaling and (outcomes.score == np.floor(sums + 0.5)).all()
    scores, odds = np.array(scorer.policy.scaling.curve).T
    assert -logit(outcomes.pd) == pytest.approx(np.interp(sums, scores, np.log(odds)))
    moves = logit(outcomes.pd) - logit(model.probabilities(values)[:, 1])
    assert moves == pytest.approx(-0.777, abs=0.06)


def test_grades_keep_their_scores_or_their_pds_whichever_they_were_given_by():
    by_score = Policy(grades={"top": 0, "rest": 1}, lowest_scores=[560, 0]).on(Scaling())
    for shift in (0, 0.5):
        own, usual = (
            Scorer(fitted(), replace(each, log_odds_shift=shift), ()).policy for each in (by_score, Policy())
        )
        assert own.score_ranges("grade")["top"][0] == 560
        lowest = usual.score_ranges("grade")["E"][0]
        assert usual.scaling.pd(np.array(lowest)) <= 0.16 < usual.scaling.pd(np.array(lowest - 1))


def test_a_slope_is_found_where_defaults_are_rare_and_pds_lie_far_apart():
    log_odds = np.array([-6.0, -4, -2, 3])
    accounts = np.array([1e5, 1e4, 1e3, 300])
    assert calibration_slope(expit(log_odds), accounts, accounts * expit(0.9 * log_odds))[0] == pytest.approx(
        0.9
    )

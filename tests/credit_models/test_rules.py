import numpy as np
import pytest
from scipy.special import expit

from credit_models.scoring.rules import Rule, Rulings, actions_with
from credit_models.validation.recalibration import calibration_slope, level_shift

RULES = [
    Rule("bankrupt", "", "refuse", "B"),
    Rule("staff", "", "approve", "S"),
    Rule("large", "", "refer", "L"),
]
_ = np.nan


def test_the_first_rule_that_holds_decides_and_a_blank_neither_refuses_nor_approves():
    cases = [
        # Each rule's truth, the decision by score, and what comes of them.
        (0, 0, 0, "approve", "approve"),
        (1, 1, 1, "approve", "refuse"),
        (0, 1, _, "refuse", "approve"),
        (0, 0, 1, "refuse", "refer"),
        (_, 0, 0, "approve", "refer"),
        (_, 0, 0, "refuse", "refuse"),
        (_, 1, 0, "refuse", "refer"),
        (0, _, 0, "refuse", "refuse"),
        (0, _, 0, "approve", "approve"),
    ]
    *truths, before, after = map(np.array, zip(*cases, strict=True))
    by_score, actions = (before == "refuse").astype(np.int8), ["approve", "refuse"]
    rulings = Rulings.of(RULES, truths, actions, by_score)
    assert [actions_with(RULES, actions)[each] for each in rulings.decision] == after.tolist()
    assert rulings.counts(3, by_score).tolist() == [[1, 1, 3, 2], [1, 1, 0, 0], [1, 1, 0, 0]]


def test_a_rules_reason_leads_and_is_given_once():
    rulings = Rulings.of(RULES[:1], [np.array([1, 1, 1, _, 0])], ["approve", "refuse"], np.zeros(5, np.int8))
    reasons = np.array([[0, 1, 2, 3], [0, 7, 2, 3], [7, -1, -1, -1], [1, -1, -1, -1], [1, 2, -1, -1]])
    led = [[7, 0, 1, 2], [7, 0, 2, 3], [7, -1, -1, -1], [8, 1, -1, -1], [1, 2, -1, -1]]
    assert rulings.leading(reasons, [(7, 8)]).tolist() == led


def test_recalibration_finds_the_shift_and_the_slope_that_made_the_outcomes():
    log_odds, accounts = np.linspace(-5, 0, 6), np.full(6, 1000.0)
    assert level_shift(expit(log_odds), accounts, accounts * expit(log_odds + 0.7)) == pytest.approx(0.7)
    assert calibration_slope(expit(log_odds), accounts, accounts * expit(0.6 * log_odds))[0] == pytest.approx(
        0.6
    )
    assert np.isnan(calibration_slope(np.array([0.1]), accounts[:1], np.array([90.0]))[0])

import numpy as np
import pytest
from scipy.special import logit

from credit_models.scoring.policy import Policy, Scaling
from credit_models.scoring.reasons import top_reasons


def two_classes(*defaults):
    return np.column_stack([1 - np.array(defaults), defaults])


def test_scaling_by_hand():
    assert (Scaling().factor, Scaling().offset) == pytest.approx((28.8539, 487.1229), abs=1e-4)
    assert Scaling().score(np.array([1 / 51, 1 / 101, 1 / 26, 1e-30, 1 - 1e-12])).tolist() == [
        600,
        620,
        580,
        999,
        0,
    ]


def test_a_grade_holds_its_highest_pd():
    assert Policy().grade(np.array([0.001, 0.01, 0.0101, 0.99])).tolist() == [0, 0, 1, 6]


def test_costs_of_five_to_one_refuse_above_one_sixth():
    assert Policy().decide(two_classes(0.166, 0.167), np.zeros(2)).tolist() == [0, 1]


def test_a_cut_off_approves_its_own_score():
    assert Policy(cutoff=560).decide(two_classes(0.9, 0.0), np.array([560, 559])).tolist() == [0, 1]


def test_any_cost_matrix():
    policy = Policy(costs=[[0, 2, 10], [0.3, 0.5, 2], [1, 0, 0]], actions=["approve", "review", "refuse"])
    probabilities = np.array([[0.97, 0.02, 0.01], [0.8, 0.1, 0.1], [0.2, 0.3, 0.5]])
    assert policy.decide(probabilities, np.zeros(3)).tolist() == [0, 1, 2]


def test_the_prior_shift_keeps_the_split_of_defaults_and_pd_is_never_certain():
    default, shifted = Policy(log_odds_shift=logit(0.05) - logit(0.3)).adjust(np.array([[0.7, 0.2, 0.1]]))
    assert default == pytest.approx([0.05])
    assert shifted[0] == pytest.approx([0.95, 0.1 / 3, 0.05 / 3])
    assert Policy().adjust(two_classes(0.0, 1.0))[0] == pytest.approx([1e-6, 1 - 1e-6], rel=1e-9)


def test_reasons_are_at_most_four_shortfalls_worst_first():
    contributions = np.array([[0.1, 0.5, 0.3, 0.3, 0.9], [-1, 0.2, 0, -0.1, -3], [-1, -1, -1, -1, -1]])
    assert top_reasons(contributions).tolist() == [[4, 1, 2, 3], [1, -1, -1, -1], [-1] * 4]


@pytest.mark.parametrize("width", [1, 3, 10, 300])
def test_reasons_agree_with_a_stable_sort(width):
    contributions = np.random.default_rng(width).normal(size=(500, width)).round(1)
    order = np.argsort(-contributions, axis=1, kind="stable")[:, :4]
    expected = np.where(np.take_along_axis(contributions, order, axis=1) > 0, order, -1)
    reasons = top_reasons(contributions)
    assert (reasons[:, :width] == expected).all()
    assert (reasons[:, width:] == -1).all()

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit, logit

from credit_models.scoring.policy import Policy, Scaling, master_scale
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


def outcomes(policy, defaults):
    score = policy.scaling.score(np.array(defaults))
    grade, decision = policy.grade(np.array(defaults), score), policy.decide(two_classes(*defaults), score)
    return score.tolist(), grade.tolist(), decision.tolist()


def stored_by_the_release():
    return Policy.from_dict({name: value for name, value in Policy().to_dict().items() if name != "by_score"})


def test_a_score_has_one_grade_and_one_decision():
    # A PD of 4% is 578.8 points, and one of 1/6 is 533.56.
    assert outcomes(Policy(), [0.0399, 0.0401]) == ([579, 579], [2, 2], [0, 0])
    assert outcomes(Policy(), [0.1666, 0.1668, 0.1671]) == ([534, 534, 533], [5, 5, 5], [0, 0, 1])
    assert Policy().score_ranges("grade")["C"] == (579, 599)
    assert Policy().score_ranges("decision") == {"approve": (534, 886), "refuse": (88, 533)}


def test_a_policy_stored_by_the_release_keeps_to_the_unrounded_pd_when_stored_again():
    policy = Policy.from_dict(stored_by_the_release().to_dict())
    assert outcomes(policy, [0.04, 0.0401, 0.1666, 0.1668]) == (
        [579, 579, 534, 534],
        [2, 3, 5, 5],
        [0, 0, 0, 1],
    )
    assert policy.score_ranges("grade") == policy.score_ranges("decision") == {}
    assert Policy.from_dict(Policy().to_dict()).by_score


@pytest.mark.parametrize("odds", [3, 5, 7, 19, 50, 99])
def test_a_score_exactly_on_a_limit_gets_the_better_side(odds):
    policy = Policy(Scaling(600, odds), grades={"A": 1 / (1 + odds), "B": 1}, costs=[[0, odds], [1, 0]])
    assert policy.score_ranges("grade")["A"][0] == policy.score_ranges("decision")["approve"][0] == 600


def test_a_score_clipped_to_0_is_never_taken_for_a_good_one():
    policy = Policy(Scaling(base_score=10))
    assert outcomes(policy, [0.03, 0.9]) == ([0, 0], [6, 6], [1, 1])
    assert policy.limits_off_scale() == ["grade C", "the decision approve"]
    assert Policy(Scaling(base_score=990)).limits_off_scale() == ["grade A"]
    assert Policy().limits_off_scale() == []


@pytest.mark.parametrize("seed", range(20))
def test_any_scale_and_costs_differ_from_the_unrounded_rule_only_within_a_score(seed):
    random = np.random.default_rng(seed)
    scaling = Scaling(random.uniform(0, 999), random.uniform(1, 99), random.choice([2, 20, 150]))
    policy = Policy(
        scaling, costs=random.uniform(-1, 5, (3, 2)).tolist(), actions=["approve", "review", "refuse"]
    )
    default = expit(random.uniform(-9, 5, 4000))
    found = pd.DataFrame(np.transpose(outcomes(policy, default)), columns=["score", "grade", "decision"])
    assert (found.groupby("score").nunique() == 1).all(axis=None)
    for of, names in (("grade", list(policy.grades)), ("decision", policy.actions)):
        by_name = policy.score_ranges(of)
        ranges = np.array([by_name[names[each]] for each in found[of]])
        assert found["score"].between(*ranges.T).all()
    within = found[found["score"].between(1, 998)]
    stands_for = 1 / (1 + scaling.base_odds * 2 ** ((within["score"] - scaling.base_score) / scaling.pdo))
    assert within["grade"].tolist() == np.searchsorted(list(policy.grades.values()), stands_for).tolist()
    risks = two_classes(*stands_for) @ np.transpose(policy.costs)
    assert within["decision"].tolist() == risks.argmin(axis=1).tolist()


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


@pytest.mark.parametrize("scaling", [Scaling(), Scaling(500, 7, 37.5)])
def test_grades_given_by_score_start_on_exactly_those_scores(scaling):
    for lowest in range(400, 700, 7):
        policy = Policy(scaling, master_scale({"A": lowest + 1, "B": lowest, "C": 0}, scaling))
        scores = np.arange(lowest - 1, lowest + 3)
        assert policy.grade(scaling.pd(scores), scores).tolist() == [2, 1, 0, 0]

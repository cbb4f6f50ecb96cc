import math
from itertools import product

import numpy as np
import pytest
from scipy.special import log_ndtr, logsumexp
from scipy.stats import chi2_contingency

from credit_models.chaid.significance import chi_squared, groupings, log_p, log_tail


def test_pearson_agrees_with_scipy():
    tables = np.random.default_rng(0).integers(1, 60, (20, 4, 3)).astype(float)
    expected = [chi2_contingency(table, correction=False) for table in tables]
    assert chi_squared(tables)[0] == pytest.approx([each.statistic for each in expected])
    assert log_p(tables) == pytest.approx([math.log(each.pvalue) for each in expected])


def test_an_empty_class_costs_no_freedom():
    assert log_p(np.array([[10.0, 0, 5], [3, 0, 9]])) == log_p(np.array([[10.0, 5], [3, 9]]))
    assert log_p(np.array([[10.0, 0], [3, 0]])) == 0


@pytest.mark.parametrize("statistic", [100.0, 1190.0, 1300.0, 5000.0, 1e6])
def test_log_tail_survives_underflow(statistic):
    # One degree of freedom is a squared normal; ten are a finite Poisson sum.
    half = statistic / 2
    poisson = logsumexp([count * math.log(half) - math.lgamma(count + 1) for count in range(5)]) - half
    exact = [math.log(2) + log_ndtr(-math.sqrt(statistic)), poisson]
    assert log_tail(np.full(2, statistic), np.array([1, 10])) == pytest.approx(exact, abs=1e-4)


def test_multipliers_for_five_levels_in_three_groups():
    assert [groupings(5, 0, 3), groupings(0, 5, 3), groupings(4, 1, 3)] == [6, 25, 12]


@pytest.mark.parametrize(("ordered", "floating", "groups"), [(3, 2, 3), (1, 3, 2), (4, 2, 4), (2, 3, 4)])
def test_multiplier_counts_the_allowed_partitions(ordered, floating, groups):
    allowed = 0
    for naming in product(range(groups), repeat=ordered + floating):
        runs = 1 + np.count_nonzero(np.diff(naming[:ordered]))
        allowed += len(set(naming)) == groups and runs == len(set(naming[:ordered]))
    assert groupings(ordered, floating, groups) == allowed // math.factorial(groups)

import numpy as np
import pytest

from credit_models.chaid.levels import predictor_levels
from credit_models.chaid.merging import Merging
from credit_models.features import Feature

SAFE, MIDDLING, RISKY = [95, 5], [65, 35], [20, 80]


def groups(table, ordered, floating):
    return sorted(map(sorted, Merging(np.array(table, float), 0.05, 50).groups(ordered, floating)))


def test_any_categories_merge_but_only_neighbouring_ranges():
    table = [SAFE, RISKY, SAFE, SAFE]
    assert groups(table, [], [0, 1, 2, 3]) == [[0, 2, 3], [1]]
    assert groups(table, [0, 1, 2, 3], []) == [[0], [1], [2, 3]]


def test_missing_floats_to_the_range_that_it_resembles():
    assert groups([MIDDLING, SAFE, MIDDLING, RISKY], [1, 2, 3], [0]) == [[0, 2], [1], [3]]


def test_missing_stands_alone_only_if_distinct_and_large_enough():
    assert groups([RISKY, SAFE, MIDDLING], [1, 2], [0]) == [[0], [1], [2]]
    assert groups([[2, 38], SAFE, MIDDLING], [1, 2], [0]) == [[0, 2], [1]]


def test_a_small_group_joins_its_likest_partner():
    assert groups([SAFE, [0, 40], MIDDLING], [0, 1, 2], []) == [[0], [1, 2]]
    assert groups([SAFE, [0, 40]], [1], [0]) == [[0, 1]]


@pytest.mark.parametrize(
    ("sizes", "cuts"),
    [
        ([1] * 12, (2, 5, 8)),
        ([900, 40, 30, 20, 5, 5], (0, 1, 2)),
        ([1, 1, 1, 1, 1, 900], (4,)),
        ([5, 1], (0,)),
    ],
)
def test_intervals_share_out_the_rows_that_are_left(sizes, cuts):
    values = np.arange(len(sizes), dtype=float)
    assert predictor_levels(Feature("x"), values, np.array(sizes, float), 4).cuts == cuts

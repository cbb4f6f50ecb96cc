import numpy as np
from numpy import nan

from credit_models.boosting.coding import Coding
from credit_models.boosting.columns import TreeColumns
from credit_models.features import LARGEST, UNSEEN, Feature
from credit_models.training_set import TrainingSet

LATE = Feature("late", special_codes=(96, 98))
HOME = Feature("home", categorical=True, categories=("boat", "other", "own", "rent"))


def training_set(feature, column, labels=None):
    count = len(column)
    labels = np.array(labels or [0] * count)
    return TrainingSet((feature,), one_column(column), labels, np.ones(count), np.arange(count))


def one_column(values):
    return np.array(values, dtype=float)[:, None]


def test_a_special_code_leaves_the_scale_and_new_gaps_become_the_median():
    columns = TreeColumns.fit(training_set(LATE, [0, 1, 5, 98, 98, 98]))
    matrix = columns.matrix(one_column([5, 97, 98, 96, nan]))
    np.testing.assert_array_equal(matrix, [[5, 0], [97, 0], [nan, 1], [1, 0], [1, 0]])
    assert (columns.owners, columns.level_counts) == ([0, 0], [0, 2])


def test_gaps_stay_missing_if_training_had_some():
    columns = TreeColumns.fit(training_set(LATE, [0, 1, nan]))
    np.testing.assert_array_equal(columns.matrix(one_column([1, 96, nan])), [[1], [nan], [nan]])


def test_unknown_categories_are_read_as_the_one_of_median_risk():
    # Owners are the commonest and the safest, renters are in the middle, and nobody lives on a boat.
    data = training_set(HOME, [2, 2, 2, 3, 3, 1, 1], [0, 0, 0, 0, 1, 1, 1])
    matrix = TreeColumns.fit(data).matrix(one_column([1, 2, 3, 0, UNSEEN, nan]))
    assert matrix[:, 0].tolist() == [0, 1, 2, 2, 2, 2]


def test_rare_categories_share_a_level_and_missing_has_its_own():
    columns = TreeColumns.fit(training_set(HOME, [0, 1, 2, 2, 3, nan, nan]), max_levels=3)
    assert columns.matrix(one_column([2, nan, 0, 1, 3]))[:, 0].tolist() == [0, 1, 2, 2, 2]


def test_numbers_are_standardised_and_filled_despite_an_infinity():
    coding = Coding.fit(training_set(LATE, [1, 1, 5, 5, nan, LARGEST]), one_hot=False)
    assert coding.matrix(one_column([1, 4, nan, LARGEST, -9]))[:, 0].tolist() == [-1, 0.5, -1, 1, -1]


def test_label_and_one_hot_coding():
    data, values = training_set(HOME, [2, 3, nan]), one_column([3, nan, 2])
    assert Coding.fit(data, one_hot=False).matrix(values).tolist() == [[1], [2], [0]]
    one_hot = Coding.fit(data, one_hot=True)
    assert one_hot.matrix(values).tolist() == [[0, 1, 0], [0, 0, 1], [1, 0, 0]]
    assert one_hot.owners == [0, 0, 0]

"""The kernels against XGBoost itself."""

import json
import pickle

import numpy as np
import pytest
import xgboost

from credit_models.boosting.forest import Forest
from credit_models.boosting.layout import MAX_BINS, MAX_CATEGORIES, trees_of
from credit_models.boosting.lookup import BLOCK

TYPES = ["q", "q", "q", "c", "c"]
LARGEST = np.finfo(np.float32).max


def rows(random, count, categories):
    numbers = [random.normal(size=count), random.lognormal(0, 4, count), random.poisson(1, count)]
    codes = [random.integers(3, size=count), random.integers(categories, size=count)]
    matrix = np.column_stack(numbers + codes).astype(np.float32)
    matrix[random.random(matrix.shape) < [0.1, 0, 0.1, 0, 0.1]] = np.nan
    return matrix


def native(matrix):
    return xgboost.DMatrix(matrix.clip(-LARGEST, LARGEST), feature_types=TYPES, enable_categorical=True)


def trained(seed, *, classes=2, categories=12, trees=20, **settings):
    """A booster, and rows with infinities, unknown categories and values on and beside its thresholds."""
    random = np.random.default_rng(seed)
    matrix = rows(random, 1500, categories)
    known = np.nan_to_num(matrix, nan=2)
    risk = known[:, 0] * (known[:, 3] - 0.5) + np.sin(known[:, 4] * 7) + np.log(known[:, 1]) / 4 + known[:, 2]
    risk += random.normal(size=len(risk))
    data = native(matrix)
    data.set_label(np.digitize(risk, np.quantile(risk, [0.6, 0.85][: classes - 1])))
    objective = {"objective": "multi:softprob", "num_class": 3} if classes == 3 else {}
    defaults = {"objective": "binary:logistic", "max_bin": MAX_BINS, "nthread": 1, "seed": seed}
    booster = xgboost.train(defaults | objective | settings, data, trees)

    awkward = rows(random, 2 * BLOCK + 37, categories + 5)
    awkward[random.random(awkward.shape) < 0.05] = np.nan
    awkward[:40, :3] = random.choice([np.inf, -np.inf, 0.0, -0.0, LARGEST], (40, 3))
    awkward[40:50, 3:] = random.choice([-1, 300, 70_000], (10, 2))
    for tree in trees_of(json.loads(booster.save_raw("json"))):
        for node, (column, cut) in enumerate(
            zip(tree["split_indices"], tree["split_conditions"], strict=True)
        ):
            if tree["left_children"][node] >= 0 and TYPES[column] == "q":
                beside = np.nextafter(np.float32(cut), np.float32([-np.inf, cut, np.inf]))
                awkward[random.integers(50, len(awkward), 3), column] = beside
    return booster, awkward


def assert_same_as_xgboost(booster, matrix, *, by_kernels=True):
    forest = Forest(json.loads(booster.save_raw("json")))
    assert (forest.layout is not None) == by_kernels
    margins, terms = forest.explained_margins(matrix)
    expected = booster.inplace_predict(matrix, predict_type="margin", strict_shape=True)
    np.testing.assert_allclose(margins, expected, rtol=0, atol=1e-6)
    np.testing.assert_array_equal(forest.margins(matrix), margins)
    expected = booster.predict(native(matrix), pred_contribs=True, strict_shape=True)[:, :, :-1]
    np.testing.assert_allclose(terms, expected, rtol=0, atol=1e-4)
    return forest


@pytest.mark.parametrize("classes", [2, 3])
@pytest.mark.parametrize("depth", range(1, 7))
@pytest.mark.parametrize("seed", range(2))
def test_kernels_equal_xgboost(seed, depth, classes):
    assert_same_as_xgboost(*trained(10 * seed + depth, classes=classes, max_depth=depth, subsample=0.8))


def test_a_long_model_gathers_no_rounding_error():
    assert_same_as_xgboost(*trained(0, trees=400, max_depth=4, eta=0.1))


def test_as_many_categories_as_a_byte_allows():
    assert_same_as_xgboost(*trained(1, categories=MAX_CATEGORIES, max_depth=3, max_cat_threshold=200))


@pytest.mark.parametrize(("gamma", "some_split"), [(30, True), (1e9, False)])
def test_one_leaf_trees(gamma, some_split):
    forest = assert_same_as_xgboost(*trained(2, gamma=gamma))
    sizes = [len(tree["left_children"]) for tree in trees_of(forest.booster)]
    assert min(sizes) == 1
    assert (max(sizes) > 1) == some_split


@pytest.mark.parametrize(
    "beyond",
    [
        {"max_depth": 8, "trees": 5},
        {"max_depth": 8, "trees": 3, "classes": 3},
        {"categories": 400, "trees": 5},
        {"max_bin": 2000, "trees": 100, "max_depth": 5, "min_child_weight": 0, "categories": 2},
    ],
)
def test_beyond_the_limits_xgboost_serves(beyond):
    booster, matrix = trained(3, **beyond)
    assert_same_as_xgboost(booster, matrix[:200], by_kernels=False)


@pytest.mark.filterwarnings("ignore:.*Empty dataset")
@pytest.mark.parametrize("depth", [3, 8])
def test_any_batch_gives_the_same_bits(depth):
    booster, matrix = trained(4, max_depth=depth, trees=5)
    forest = Forest(json.loads(booster.save_raw("json")))
    whole = forest.explained_margins(matrix)
    for batch in slice(0, 0), slice(7, 8), slice(3, BLOCK + 3), slice(BLOCK - 1, None):
        parts = pickle.loads(pickle.dumps(forest)).explained_margins(matrix[batch])
        for part, expected in zip(parts, whole, strict=True):
            np.testing.assert_array_equal(part, expected[batch], strict=True)


def test_a_matrix_of_another_width_is_refused():
    booster, matrix = trained(5, trees=1)
    with pytest.raises(ValueError, match="read 5 columns, but the matrix has 4"):
        Forest(json.loads(booster.save_raw("json"))).margins(matrix[:, :4])


@pytest.mark.parametrize("depth", [2, 6, 7])
@pytest.mark.parametrize("columns", [[0], [4], [2, 3]])
def test_margins_change_with_some_columns_as_in_xgboost(columns, depth):
    booster, matrix = trained(depth, max_depth=depth)
    settings, expected = matrix[30:90, columns], []
    for setting in settings:
        tried = matrix[:100].copy()
        tried[:, columns] = setting
        expected.append(booster.inplace_predict(tried, predict_type="margin"))
    forest = Forest(json.loads(booster.save_raw("json")))
    found = forest.varying_margins(matrix[:100], np.array(columns), settings)
    np.testing.assert_allclose(found - found[0], expected - expected[0], rtol=0, atol=2e-5)

import numpy as np
import pytest
from scipy.stats import norm

from credit_models.features import UNSEEN, Feature
from credit_models.preparation.design import Design
from credit_models.training_set import TrainingSet


def test_numbers_become_normal_scores_and_the_rest_indicators():
    features = (Feature("debt", special_codes=(-9, -8)), Feature("home", True, categories=("a", "b", "c")))
    values = np.array([[10, 1], [20, 1], [np.nan, 1], [-9, 0]])
    design = Design.learn(TrainingSet(features, values, np.zeros(4, int), np.ones(4), np.arange(4)))
    rows = np.array([[10, 1], [15, 0], [1e30, 2], [np.nan, UNSEEN], [-9, np.nan], [-8, 1]])
    top = norm.ppf(0.75)
    expected = [
        [0, 0, -top, 1, 0],
        [0, 0, 0, 0, 1],
        [0, 0, top, 0, 0],
        [1, 0, 0, 0, 0],
        [0, 1, 0, 0, 0],
        [0, 0, 0, 1, 0],
    ]
    assert design.matrix(rows).toarray() == pytest.approx(np.array(expected))

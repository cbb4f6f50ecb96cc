import numpy as np
import pytest
from sklearn.metrics import roc_auc_score

from credit_models.validation.curves import FALSE_POSITIVE_RATES, cutoff_table, roc_curves


def test_cutoffs_match_values_worked_by_hand():
    table = cutoff_table(
        np.array([500, 500, 502, 503]), np.array([1, 0, 1, 0]), np.array([1.0, 2, 1, 6]), [0, 5], [1, 0]
    ).set_index("score")
    assert table.approval_rate.tolist() == pytest.approx([1, 0.7, 0.7, 0.6])
    assert table.bad_rate.tolist() == pytest.approx([0.2, 1 / 7, 1 / 7, 0])
    assert table.cost.tolist() == pytest.approx([1, 0.7, 0.7, 0.2])
    assert table.loc[502, ["goods_refused_share", "bads_refused_share"]].tolist() == [0.25, 0.5]


def test_three_states_match_scikit_learn():
    random = np.random.default_rng(0)
    probabilities = random.dirichlet([3, 1, 1], 3000)
    labels = (random.random((3000, 1)) > probabilities.cumsum(axis=1)).sum(axis=1)
    weights = random.integers(1, 4, 3000).astype(float)
    curves = roc_curves(labels, probabilities, weights, ("good", "low", "high"))
    assert curves["high"][1] == pytest.approx(
        roc_auc_score(labels == 2, probabilities[:, 2], sample_weight=weights)
    )
    average = roc_auc_score(labels, probabilities, sample_weight=weights, multi_class="ovr")
    assert curves["average"][1] == pytest.approx(average)
    for rates, auc in curves.values():
        assert np.trapezoid(rates, FALSE_POSITIVE_RATES) == pytest.approx(auc, abs=0.002)

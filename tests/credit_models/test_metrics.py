import numpy as np
import pytest
from sklearn import metrics

from credit_models.metrics import auc_with_error, decision_metrics, ranking_metrics


def test_ranking_metrics_agree_with_scikit_learn():
    random = np.random.default_rng(0)
    default, weights = random.random(500).round(1), random.random(500) * 3
    bad = random.random(500) < default
    figures = ranking_metrics(bad, default, weights)
    false_alarms, hits, _ = metrics.roc_curve(bad, default, sample_weight=weights)
    assert figures["auc"] == pytest.approx(metrics.roc_auc_score(bad, default, sample_weight=weights))
    assert figures["ks"] == pytest.approx((hits - false_alarms).max())
    assert figures["brier"] == pytest.approx(metrics.brier_score_loss(bad, default, sample_weight=weights))


def test_delong_error_agrees_with_the_pairwise_definition():
    risk, bad = np.array([1, 2, 2, 3, 4, 2, 4, 5.0]), np.arange(8) >= 5
    wins = (np.sign(risk[bad, None] - risk[~bad]) + 1) / 2
    variance = wins.mean(axis=1).var(ddof=1) / 3 + wins.mean(axis=0).var(ddof=1) / 5
    assert auc_with_error(bad, risk, np.ones(8)) == pytest.approx((wins.mean(), np.sqrt(variance)))


def test_decision_metrics_by_hand():
    labels, actions, weights = np.array([0, 0, 1, 1]), np.array([0, 1, 0, 1]), np.array([131.0, 19, 53, 97])
    figures = decision_metrics(labels, actions, weights, [[0, 5], [1, 0]])
    found = [figures[name] for name in ("accuracy", "precision", "recall", "f1", "cost")]
    assert found == pytest.approx([0.760, 0.836, 0.647, 0.729, 284 / 300], abs=5e-4)

from dataclasses import replace

import numpy as np
import pytest

from credit_models.binning.bins import Bins
from credit_models.binning.counts import Counts
from credit_models.features import Feature
from credit_models.training_set import TrainingSet

X = Feature("x")


def rows(labels, weights, **more):
    values, keys = np.zeros((len(labels), 1)), np.arange(len(labels), dtype=np.uint64)
    return TrainingSet((X,), values, np.array(labels), np.array(weights, float), keys, **more)


@pytest.mark.parametrize("scale", [1e-12, 1 / 3, 7e9])
def test_the_scale_of_the_weights_is_forgotten(scale):
    data = rows([0, 0, 0, 1], [1, 2, 4, 1])
    assert data.weights.tolist() == [0.5, 1, 2, 0.5]
    assert replace(data, weights=data.weights * scale).weights.tolist() == data.weights.tolist()


def test_a_part_keeps_its_weights():
    part = rows([0, 0, 0, 1], [1, 2, 4, 1]).take(np.array([1, 2]))
    assert part.weights.tolist() == part.select([X]).weights.tolist() == [1, 2]


def test_evidence_is_each_classs_effective_size():
    assert rows([0, 0, 0, 1], [20, 20, 20, 1]).evidence.tolist() == [1, 1, 1, 1]
    # (1 + 3)² / (1 + 9) is 1.6 goods.
    assert rows([0, 0, 0, 1], [1, 3, 0, 5]).evidence.tolist() == [0.4, 1.2, 0, 1]


def test_counts_are_their_own_evidence():
    data = rows([0, 0, 1], [10, 30, 5], loans=np.array([10.0, 30, 5]))
    assert data.weights.tolist() == data.evidence.tolist() == data.fit_weights.tolist() == [10, 30, 5]


def test_a_sample_is_weighted_back_up_but_gains_no_evidence():
    data = rows([0, 0, 1, 1], [10, 10, 1, 1], stands_for=np.array([10.0, 1]))
    assert (data.weights.tolist(), data.evidence.tolist()) == ([10, 10, 1, 1], [1, 1, 1, 1])
    assert (1 / np.bincount(data.labels, data.fit_weights)).sum() == pytest.approx(1 / 2 + 1 / 2)


@pytest.mark.parametrize(
    ("blank_weights", "rate", "thin"),
    [
        ([1] * 29, 0.5, True),
        ([1] * 30, 0.5, False),
        ([500] * 4, 0.5, True),
        ([0.01] * 40, 0.5, False),
        ([50, 50] + [1] * 38, 0.5, True),
        ([1] * 100, 0.01, True),
    ],
)
def test_a_bin_is_thin_by_its_rows_and_not_by_their_weight(blank_weights, rate, thin):
    weights = np.concatenate([blank_weights, np.ones(4000)])
    labels = (np.arange(len(weights)) % round(1 / rate) == 0).astype(int)
    column = np.where(np.arange(len(weights)) < len(blank_weights), np.nan, 1)
    assert rows(labels, weights).count(Bins(X), column).thin.tolist() == [thin, False, False]


def test_counts_stored_without_rows_take_their_weights_for_them():
    saved = {
        "bins": Bins(X).to_dict(),
        "weights": [[3, 1], [90, 10], [0, 0]],
        "ranges": [[0, 0], [1, 2], None],
    }
    assert Counts.from_dict(saved).thin.tolist() == [True, False, False]

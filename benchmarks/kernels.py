"""The tree kernels against XGBoost's own predictor, on one core."""

import json
from collections.abc import Callable

import numpy as np
import xgboost
from scipy.special import expit

from credit_models.boosting.forest import Forest
from credit_models.boosting.layout import MAX_BINS

Timing = tuple[Callable[[], np.ndarray], Callable[[], np.ndarray]]
TREES = 300
FEATURES = 10
TRAINING_ROWS = 50_000


def prediction(depth: int = 4, rows: int = 200_000) -> Timing:
    """Our margins and `inplace_predict`'s. Each side gets the memory order that suits it."""
    forest, booster = _trained(depth)
    by_row, _ = _applicants(rows, seed=1)
    by_column = np.asfortranarray(by_row)
    return _warmed(
        lambda: forest.margins(by_column)[:, 0],
        lambda: booster.inplace_predict(by_row, predict_type="margin"),
    )


def tree_shap(depth: int = 4, rows: int = 4_096) -> Timing:
    """Our contributions and those of `pred_contribs`, whose DMatrix is built outside the timing."""
    forest, booster = _trained(depth)
    by_row, _ = _applicants(rows, seed=1)
    by_column, matrix = np.asfortranarray(by_row), xgboost.DMatrix(by_row, nthread=1)
    return _warmed(
        lambda: forest.explained_margins(by_column)[1][:, 0],
        lambda: booster.predict(matrix, pred_contribs=True)[:, :-1],
    )


def _applicants(rows: int, seed: int) -> tuple[np.ndarray, np.ndarray]:
    random = np.random.default_rng(seed)
    matrix = random.normal(size=(rows, FEATURES)).astype(np.float32)
    risk = -2.5 + matrix @ np.linspace(-0.6, 0.6, FEATURES) + 0.5 * matrix[:, 0] * matrix[:, 1]
    matrix[random.random(matrix.shape) < 0.03] = np.nan
    return matrix, random.random(rows) < expit(risk)


def _trained(depth: int) -> tuple[Forest, xgboost.Booster]:
    settings = {"objective": "binary:logistic", "max_depth": depth, "eta": 0.03, "max_bin": MAX_BINS}
    matrix, bad = _applicants(TRAINING_ROWS, seed=0)
    booster = xgboost.train({**settings, "nthread": 1}, xgboost.DMatrix(matrix, bad, nthread=1), TREES)
    return Forest(json.loads(booster.save_raw("json"))), booster


def _warmed(ours: Callable[[], np.ndarray], peer: Callable[[], np.ndarray]) -> Timing:
    """Both have run once, so loading is over, and they agree."""
    np.testing.assert_allclose(ours(), peer(), rtol=0, atol=1e-4)
    return ours, peer

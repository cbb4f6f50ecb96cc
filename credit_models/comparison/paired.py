"""The difference between two models' AUCs on the same rows."""

import numpy as np

from credit_models.binning.statistics import tied


def auc_gain(
    bad: np.ndarray, risk: np.ndarray, rival: np.ndarray, weights: np.ndarray
) -> tuple[float, float]:
    """The AUC of `risk` less that of `rival`, and its paired DeLong standard error. Weights count rows."""
    gaps = _placements(bad, risk, weights) - _placements(bad, rival, weights)
    gain, variance = float(np.average(gaps[bad], weights=weights[bad])), 0.0
    for members in (bad, ~bad):
        size = weights[members].sum()
        variance += weights[members] @ (gaps[members] - gain) ** 2 / (size - 1) / size if size > 1 else np.nan
    return gain, float(np.sqrt(variance))


def _placements(bad: np.ndarray, risk: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """For each row, the share of the other class that it is rightly ranked against, with ties as halves."""
    goods, bads = tied(risk, weights * ~bad, weights * bad)
    goods_below, bads_below = ((np.cumsum(each) - each / 2) / each.sum() for each in (goods, bads))
    level = np.unique(risk, return_inverse=True)[1]
    return np.where(bad, goods_below[level], 1 - bads_below[level])

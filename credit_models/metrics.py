"""How well predicted risk matches outcomes."""

from collections.abc import Sequence

import numpy as np

from credit_models.binning.statistics import ordered_auc, ordered_ks, tied
from credit_models.validation.observations import Observations, or_single_loans


def auc_with_error(
    bad: np.ndarray, risk: np.ndarray, weights: np.ndarray, observations: Observations | None = None
) -> tuple[float, float]:
    """The AUC and its DeLong standard error. Each row is one loan unless `observations` says otherwise."""
    auc = ordered_auc(*tied(risk, weights * ~bad, weights * bad))
    if np.isnan(auc):
        return auc, np.nan
    return auc, delong_error(bad, placements(bad, risk, weights) - auc, weights, observations)


def placements(bad: np.ndarray, risk: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """For each row, the share of the other class that it is rightly ranked against, with ties as halves."""
    level = np.unique(risk, return_inverse=True)[1]
    goods, bads = (np.bincount(level, weights * members) for members in (~bad, bad))
    goods_below, bads_below = ((np.cumsum(each) - each / 2) / each.sum() for each in (goods, bads))
    return np.where(bad, goods_below[level], 1 - bads_below[level])


def delong_error(
    bad: np.ndarray, deviations: np.ndarray, weights: np.ndarray, observations: Observations | None
) -> float:
    """From each row's placement less their mean. The scale of either class's weights plays no part."""
    observations = or_single_loans(observations, weights)
    influence = weights * deviations
    for members in (bad, ~bad):
        size = observations[members].effective_size(weights[members])
        if round(size, 6) <= 1:
            return np.nan
        influence[members] *= np.sqrt(size / (size - 1)) / weights[members].sum()
    return float(np.sqrt(observations.variance(influence)))


def ranking_metrics(
    bad: np.ndarray, pd: np.ndarray, weights: np.ndarray, observations: Observations | None = None
) -> dict[str, float]:
    """Discrimination and calibration of PDs."""
    goods, bads = tied(pd, weights * ~bad, weights * bad)
    auc, error = auc_with_error(bad, pd, weights, observations)
    return {
        "auc": auc,
        "auc_error": error,
        "gini": 2 * auc - 1,
        "ks": ordered_ks(goods, bads),
        "brier": float(np.average((pd - bad) ** 2, weights=weights)),
        "mean_pd": float(np.average(pd, weights=weights)),
        "bad_rate": float(np.average(bad, weights=weights)),
    }


def decision_metrics(
    labels: np.ndarray, actions: np.ndarray, weights: np.ndarray, costs: Sequence[Sequence[float]]
) -> dict[str, float]:
    """The confusion matrix and what follows from it. Action 0 approves; a bad not approved is a hit."""
    bad, stopped = labels > 0, actions > 0
    tn, fp, fn, tp = np.bincount(2 * bad + stopped, weights, minlength=4).tolist()
    total = tn + fp + fn + tp
    return {
        "goods_approved": tn,
        "goods_refused": fp,
        "bads_approved": fn,
        "bads_refused": tp,
        "approval_rate": (tn + fn) / total,
        "accuracy": (tn + tp) / total,
        "precision": tp / (tp + fp) if tp else 0.0,
        "recall": tp / (tp + fn) if tp else 0.0,
        "f1": 2 * tp / (2 * tp + fp + fn) if tp else 0.0,
        "cost": float(np.average(np.asarray(costs)[actions, labels], weights=weights)),
    }

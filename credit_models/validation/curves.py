"""What would happen at each threshold."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from credit_models.binning.statistics import ordered_auc, tied

# Closer together near 0, where the curve is steep.
FALSE_POSITIVE_RATES = np.linspace(0, 1, 101) ** 2


def roc_curve(hit: np.ndarray, risk: np.ndarray, weights: np.ndarray) -> tuple[np.ndarray, float]:
    """The true positive rate at each of FALSE_POSITIVE_RATES, and the exact AUC. NaN if a class is absent."""
    others, own = tied(risk, weights * ~hit, weights * hit)
    if not others.sum() * own.sum():
        return np.full(len(FALSE_POSITIVE_RATES), np.nan), np.nan
    false, true = (np.cumsum(np.append(0, each[::-1])) for each in (others, own))
    return np.interp(FALSE_POSITIVE_RATES, false / false[-1], true / true[-1]), ordered_auc(others, own)


def roc_curves(
    labels: np.ndarray, probabilities: np.ndarray, weights: np.ndarray, states: Sequence[str]
) -> dict[str, tuple[np.ndarray, float]]:
    """`bad` for any default; with three states also each against the rest, and their plain `average`."""
    curves = {"bad": roc_curve(labels > 0, probabilities[:, 1:].sum(axis=1), weights)}
    if len(states) > 2:
        each = [roc_curve(labels == label, column, weights) for label, column in enumerate(probabilities.T)]
        rates, aucs = zip(*each, strict=True)
        curves |= dict(zip(states, each, strict=True))
        curves["average"] = np.mean(rates, axis=0), float(np.mean(aucs))
    return curves


def weights_by_score(
    score: np.ndarray, bad: np.ndarray, weights: np.ndarray
) -> dict[int, tuple[float, float]]:
    """Of the goods and the bads, at each score that has any."""
    goods, bads = (np.bincount(score, weights * members) for members in (~bad, bad))
    return {int(at): (float(goods[at]), float(bads[at])) for at in np.flatnonzero(goods + bads)}


def cutoff_table(
    score: np.ndarray,
    labels: np.ndarray,
    weights: np.ndarray,
    approving: Sequence[float],
    refusing: Sequence[float],
) -> pd.DataFrame:
    """A row per whole score, as the lowest one approved. `approving` and `refusing` are costs by class."""
    scores = np.arange(score.min(), score.max() + 1)
    at = np.zeros((len(scores), len(approving)))
    np.add.at(at, (score - scores[0], labels), weights)
    approved = np.cumsum(at[::-1], axis=0)[::-1]
    everyone = approved[0]
    refused = everyone - approved
    with np.errstate(invalid="ignore"):
        return pd.DataFrame(
            {
                "score": scores,
                "goods": at[:, 0],
                "bads": at[:, 1:].sum(axis=1),
                "approval_rate": approved.sum(axis=1) / everyone.sum(),
                "bad_rate": approved[:, 1:].sum(axis=1) / approved.sum(axis=1),
                "goods_refused_share": refused[:, 0] / everyone[0],
                "bads_refused_share": refused[:, 1:].sum(axis=1) / everyone[1:].sum(),
                "cost": (approved @ approving + refused @ refusing) / everyone.sum(),
            }
        )


def quantile_cuts(values: np.ndarray, weights: np.ndarray, parts: int) -> np.ndarray:
    """The upper ends of all but the last of up to `parts` ranges (low, high] of about equal weight."""
    return np.unique(np.quantile(values, np.arange(1, parts) / parts, weights=weights, method="inverted_cdf"))

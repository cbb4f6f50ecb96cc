"""How well predicted risk matches outcomes."""

from collections.abc import Sequence

import numpy as np

from credit_models.binning.statistics import ordered_auc, ordered_ks, tied


def auc_with_error(bad: np.ndarray, risk: np.ndarray, weights: np.ndarray) -> tuple[float, float]:
    """The AUC and its DeLong standard error."""
    return ordered_auc_with_error(*tied(risk, weights * ~bad, weights * bad))


def ordered_auc_with_error(goods: np.ndarray, bads: np.ndarray) -> tuple[float, float]:
    """The same from weights by distinct risk, lowest first. Ties count as halves."""
    auc, all_goods, all_bads = ordered_auc(goods, bads), goods.sum(), bads.sum()
    if min(all_goods, all_bads) <= 1:
        return auc, np.nan
    goods_below = (np.cumsum(goods) - goods / 2) / all_goods
    bads_above = 1 - (np.cumsum(bads) - bads / 2) / all_bads
    from_bads = bads @ (goods_below - auc) ** 2 / (all_bads - 1) / all_bads
    from_goods = goods @ (bads_above - auc) ** 2 / (all_goods - 1) / all_goods
    return auc, float(np.sqrt(from_bads + from_goods))


def ranking_metrics(bad: np.ndarray, pd: np.ndarray, weights: np.ndarray) -> dict[str, float]:
    """Discrimination and calibration of PDs."""
    goods, bads = tied(pd, weights * ~bad, weights * bad)
    auc, error = ordered_auc_with_error(goods, bads)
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

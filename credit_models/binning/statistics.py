"""WOE, IV, KS and AUC, as pure functions of good and bad weights by bin."""

import numpy as np
import pandas as pd

from credit_models.binning.counts import Counts


def woe_and_iv(
    goods: np.ndarray, bads: np.ndarray, all_goods: float, all_bads: float
) -> tuple[np.ndarray, np.ndarray]:
    """Each bin's WOE, ln(share of goods / share of bads), and its part of the IV. Empty bins give 0."""
    lacks_a_class = (goods <= 0) | (bads <= 0)
    good_share = (goods + 0.5 * lacks_a_class) / all_goods
    bad_share = (bads + 0.5 * lacks_a_class) / all_bads
    woe = np.log(good_share / bad_share)
    # Smoothing must not turn a few goods with no bad into evidence of risk, nor the reverse.
    woe = np.where(bads <= 0, np.maximum(woe, 0), woe)
    woe = np.where(goods <= 0, np.minimum(woe, 0), woe)
    return woe, (good_share - bad_share) * woe


def weight_of_evidence(goods: np.ndarray, bads: np.ndarray) -> np.ndarray:
    return woe_and_iv(goods, bads, goods.sum(), bads.sum())[0]


def information_value(goods: np.ndarray, bads: np.ndarray) -> float:
    return float(woe_and_iv(goods, bads, goods.sum(), bads.sum())[1].sum())


def tied(risk: np.ndarray, *weights: np.ndarray) -> list[np.ndarray]:
    """Each array of weights summed by distinct risk, lowest risk first."""
    levels, position = np.unique(risk, return_inverse=True)
    return [np.bincount(position, each, minlength=len(levels)) for each in weights]


def ordered_auc(goods: np.ndarray, bads: np.ndarray) -> float:
    """The chance that a bad lies in a later bin than a good, with ties as halves."""
    pairs = goods.sum() * bads.sum()
    return float(bads @ (np.cumsum(goods) - goods / 2) / pairs) if pairs else np.nan


def ordered_ks(goods: np.ndarray, bads: np.ndarray) -> float:
    if not goods.sum() * bads.sum():
        return np.nan
    return float(np.abs(np.cumsum(bads) / bads.sum() - np.cumsum(goods) / goods.sum()).max())


def auc_error_bound(goods: np.ndarray, bads: np.ndarray, mixed: np.ndarray) -> float:
    """Half the share of good-bad pairs whose order is lost in a cell that is `mixed` of several values."""
    pairs = goods.sum() * bads.sum()
    return float(goods[mixed] @ bads[mixed] / pairs / 2) if pairs else np.nan


def one_versus_rest_aucs(weights: np.ndarray) -> np.ndarray:
    """For each class, the AUC of ranking bins by their smoothed share of it. `weights` is bins by classes."""
    totals = weights.sum(axis=1)
    shares = (weights + 1) / (totals + weights.shape[1])[:, None]
    return np.array(
        [ordered_auc(*tied(share, totals - own, own)) for share, own in zip(shares.T, weights.T, strict=True)]
    )


def woe_table(counts: Counts, neutral: np.ndarray | None = None) -> pd.DataFrame:
    """A row per bin, with a WOE of 0 in the thin bins marked `neutral`. `note` says where WOE is not as counted."""
    goods, bads, totals, evidence = counts.goods, counts.bads, counts.totals, counts.evidence
    neutral = np.zeros(len(totals), dtype=bool) if neutral is None else neutral
    woe, iv = np.full((2, len(goods)), np.nan)
    if goods.sum() * bads.sum():
        figures = woe_and_iv(evidence.goods, evidence.bads, evidence.all_goods, evidence.all_bads)
        woe, iv = np.where(neutral, 0.0, figures)
    notes = ["no rows: neutral", "too few rows: neutral", "no goods: smoothed", "no bads: smoothed"]
    with np.errstate(invalid="ignore"):
        return pd.DataFrame(
            {
                "feature": counts.bins.feature.name,
                "bin": counts.bins.labels,
                "goods": goods,
                "bads": bads,
                "share": totals / totals.sum(),
                "bad_rate": bads / totals,
                "woe": woe,
                "iv": iv,
                "note": np.select([totals == 0, neutral, goods == 0, bads == 0], notes, ""),
            }
        )

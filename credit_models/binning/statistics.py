"""WOE, IV, KS and AUC, as pure functions of good and bad weights by bin."""

from typing import Any

import numpy as np
import pandas as pd

from credit_models.binning.counts import Counts
from credit_models.binning.evidence import ratio

NO_ROWS, TOO_FEW_ROWS = "no rows: neutral", "too few rows: neutral"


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
    """Half the share of good-bad pairs whose order is lost in a pre-bin that is `mixed` of several values."""
    pairs = goods.sum() * bads.sum()
    return float(goods[mixed] @ bads[mixed] / pairs / 2) if pairs else np.nan


def one_versus_rest_aucs(weights: np.ndarray) -> np.ndarray:
    """For each class, the AUC of ranking bins by their smoothed share of it. `weights` is bins by classes."""
    totals = weights.sum(axis=1)
    shares = (weights + 1) / (totals + weights.shape[1])[:, None]
    return np.array(
        [ordered_auc(*tied(share, totals - own, own)) for share, own in zip(shares.T, weights.T, strict=True)]
    )


def woe_by_bin(counts: Counts, neutral: np.ndarray | None = None) -> tuple[np.ndarray, np.ndarray]:
    """Each bin's WOE and IV, 0 where it is `neutral`. Bins scored together have one WOE, and share its IV by size."""
    if not counts.goods.sum() * counts.bads.sum():
        return np.full(len(counts.bins), np.nan), np.full(len(counts.bins), np.nan)
    pooled, hosts = counts.pooled, counts.bins.hosts
    evidence = pooled.evidence
    woe, iv = woe_and_iv(evidence.goods, evidence.bads, evidence.all_goods, evidence.all_bads)
    if neutral is not None:
        # An empty bin is not thin, but takes the WOE of a thin one that it is placed with.
        pools = np.bincount(hosts, neutral, len(hosts)) > 0
        woe, iv = np.where(pools, 0.0, woe), np.where(pools, 0.0, iv)
    return woe[hosts], iv[hosts] * ratio(counts.totals, pooled.totals[hosts])


def bin_notes(counts: Counts, neutral: np.ndarray | None = None) -> list[str]:
    """Why a bin's WOE is not that of its own counts, or nothing."""
    pooled, hosts = counts.pooled, counts.bins.hosts
    cases = {
        NO_ROWS: pooled.totals == 0,
        TOO_FEW_ROWS: np.zeros(len(hosts), dtype=bool) if neutral is None else neutral,
        "no goods: smoothed": pooled.goods == 0,
        "no bads: smoothed": pooled.bads == 0,
    }
    notes = [next((note for note, holds in cases.items() if holds[at]), "") for at in range(len(hosts))]
    for guest in np.flatnonzero(hosts != np.arange(len(hosts))):
        notes[guest] = f"scored with {counts.bins.labels[hosts[guest]]}"
    return notes


def woe_columns(counts: Counts, neutral: np.ndarray | None = None) -> dict[str, Any]:
    """The columns of `woe_table`, each with an entry per bin."""
    goods, bads, totals = counts.goods, counts.bads, counts.totals
    woe, iv = woe_by_bin(counts, neutral)
    with np.errstate(invalid="ignore"):
        return {
            "feature": [counts.bins.feature.name] * len(goods),
            "bin": counts.bins.labels,
            "goods": goods,
            "bads": bads,
            "share": totals / totals.sum(),
            "bad_rate": bads / totals,
            "woe": woe,
            "iv": iv,
            "note": bin_notes(counts, neutral),
        }


def woe_table(counts: Counts, neutral: np.ndarray | None = None) -> pd.DataFrame:
    """A row per bin, with a WOE of 0 in the thin bins marked `neutral`. `note` says where WOE is not as counted."""
    return pd.DataFrame(woe_columns(counts, neutral))

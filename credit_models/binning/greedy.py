"""The classic binning methods. Each takes pre-bins in order and gives the pre-bins at which later bins start.

`allowed[i, j]` says whether the pre-bins from i up to j are enough for a bin.
"""

from itertools import pairwise

import numpy as np
from scipy.special import chdtri

from credit_models.binning.spacing import capped


def _merged(weights: np.ndarray, starts: list[int]) -> np.ndarray:
    return np.add.reduceat(weights, [0, *starts], axis=0)


def _neighbour_chi_squares(table: np.ndarray) -> np.ndarray:
    pairs = np.stack([table[:-1], table[1:]], axis=1)
    by_bin, by_class = pairs.sum(axis=2, keepdims=True), pairs.sum(axis=1, keepdims=True)
    expected = by_bin * by_class / by_bin.sum(axis=1, keepdims=True)
    terms = np.divide((pairs - expected) ** 2, expected, out=np.zeros_like(expected), where=expected > 0)
    return terms.sum(axis=(1, 2))


def chimerge_starts(weights: np.ndarray, max_bins: int, significance: float = 0.05) -> list[int]:
    """Merge the most alike neighbours until all differ significantly and few enough bins remain."""
    critical = chdtri(weights.shape[1] - 1, significance)
    starts = list(range(1, len(weights)))
    while starts:
        chi_squares = _neighbour_chi_squares(_merged(weights, starts))
        if chi_squares.min() >= critical and len(starts) < max_bins:
            break
        del starts[chi_squares.argmin()]
    return starts


def best_ks_starts(weights: np.ndarray, max_bins: int, allowed: np.ndarray) -> list[int]:
    """Keep splitting the segment that offers the largest KS of its own."""

    def best_split(start: int, stop: int) -> tuple[float, int]:
        total = weights[start:stop].sum(axis=0)
        left = np.cumsum(weights[start:stop], axis=0)[:-1]
        right = total - left
        legal = allowed[start, start + 1 : stop] & allowed[start + 1 : stop, stop]
        legal &= (left > 1e-9).all(axis=1) & (right > 1e-9).all(axis=1)
        if not legal.any():
            return 0.0, start
        ks = np.where(legal, np.abs(left[:, 1] / total[1] - left[:, 0] / total[0]), 0.0)
        return float(ks.max()), start + 1 + int(ks.argmax())

    starts: list[int] = []
    while len(starts) + 1 < max_bins:
        splits = [best_split(start, stop) for start, stop in pairwise([0, *starts, len(weights)])]
        ks, start = max(splits, key=lambda split: split[0])
        if ks == 0:
            break
        starts = sorted([*starts, start])
    return starts


def equal_frequency_starts(totals: np.ndarray, bins: int) -> list[int]:
    """Cut at the edge nearest to each quantile. A common value fills one bin, and the rest share the others."""
    running = np.cumsum(capped(totals, bins))
    wanted = running[-1] * np.arange(1, bins) / bins
    return np.unique(np.abs(running[:-1] - wanted[:, None]).round(9).argmin(axis=1) + 1).tolist()


def kmeans_starts(positions: np.ndarray, totals: np.ndarray, bins: int) -> list[int]:
    """Cluster the pre-bins' positions, weighted by their rows. Each pre-bin joins its nearest centre."""
    from sklearn.cluster import KMeans

    clusters = KMeans(min(bins, len(np.unique(positions))), n_init=10, random_state=0)
    clusters.fit(positions[:, None], sample_weight=totals)
    return (np.flatnonzero(np.diff(clusters.labels_)) + 1).tolist()


def absorb_small_bins(weights: np.ndarray, starts: list[int], allowed: np.ndarray) -> list[int]:
    """Merge each undersized bin, smallest first, into the neighbour that it resembles more."""
    starts = list(starts)
    while starts:
        table = _merged(weights, starts)
        small = ~allowed[[0, *starts], [*starts, len(weights)]]
        if not small.any():
            break
        smallest = int(np.where(small, table.sum(axis=1), np.inf).argmin())
        sides = np.pad(_neighbour_chi_squares(table), 1, constant_values=np.inf)[smallest : smallest + 2]
        del starts[smallest - 1 + int(sides.argmin())]
    return starts


def pool_violators(weights: np.ndarray, starts: list[int], direction: int) -> list[int]:
    """Merge neighbours until the bad rate strictly rises (direction 1) or falls (-1)."""
    starts = list(starts)
    while True:
        table = _merged(weights, starts)
        violations = np.flatnonzero(direction * np.diff(table[:, 1] / table.sum(axis=1)) <= 0)
        if not len(violations):
            return starts
        del starts[violations[0]]

"""Where a feature's values lie, for the methods that bin by the values alone."""

import numpy as np

from credit_models.binning.edges import roundest
from credit_models.features import LARGEST

# The ends of the range are tried at about this many quantiles.
_STEPS = 200


def capped(weights: np.ndarray, bins: int) -> np.ndarray:
    """The weights, cut down so that none is more than one bin's share of their sum."""
    if len(weights) <= bins:
        return np.ones(len(weights))
    heaviest = np.sort(weights)[::-1]
    shares = np.cumsum(heaviest[::-1])[::-1][:bins] / np.arange(bins, 0, -1)
    return np.minimum(weights, shares.min())


def bulk_range(values: np.ndarray, weights: np.ndarray, bins: int) -> tuple[float, float]:
    """The range of the sorted, finite values, less the outliers that would crowd most others into one bin."""
    finite = np.abs(values) < LARGEST
    if not finite.any():
        return 0.0, 0.0
    values, weights = values[finite], capped(weights[finite], bins)
    running = np.cumsum([0, *weights]) / weights.sum()
    ends = values[np.unique(np.searchsorted(running[1:-1], np.linspace(0, 1, _STEPS + 1).round(9)))]
    middle, most = values[np.searchsorted(running[1:-1], 0.5)], max(0.5, 1.5 / bins)
    while len(ends) > 2:
        cuts = np.linspace(ends[0], ends[-1], bins + 1)[1:-1]
        below = running[np.searchsorted(values, cuts, side="right")]
        if np.diff([0, *below, 1]).max() <= most + 1e-9:
            break
        ends = ends[:-1] if ends[-1] - middle >= middle - ends[0] else ends[1:]
    return float(ends[0]), float(ends[-1])


def equal_width_cuts(values: np.ndarray, weights: np.ndarray, bins: int, whole: bool = False) -> list[float]:
    """Steps over `bulk_range`, even to within a twentieth. What lies outside it falls in the first bin or the last."""
    low, high = bulk_range(values, weights, bins)
    if low >= high:
        return []
    even, leeway = np.linspace(low, high, bins + 1)[1:-1], (high - low) / bins / 40
    cuts = roundest(even - leeway, even + leeway)[0]
    return np.unique(np.floor(cuts) if whole else cuts).tolist()

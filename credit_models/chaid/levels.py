"""The levels of each predictor, fixed before the tree grows."""

import numpy as np

from credit_models.binning.bins import Bins
from credit_models.features import Feature

# Merging compares every pair of categories, so the rarest beyond this many share a level.
MAX_LEVELS = 256


def predictor_levels(feature: Feature, column: np.ndarray, weights: np.ndarray, intervals: int) -> Bins:
    ordinary = feature.is_ordinary(column)
    values, positions = np.unique(column[ordinary] + 0.0, return_inverse=True)
    sizes = np.bincount(positions, weights[ordinary])
    if not feature.categorical:
        return Bins(feature, cuts=tuple(values[_interval_ends(sizes, intervals)].tolist()))
    codes = values[np.argsort(-sizes, kind="stable")].astype(int).tolist()
    common, rare = codes[: MAX_LEVELS - 1], codes[MAX_LEVELS - 1 :]
    groups = [(code,) for code in sorted(common)] + ([tuple(sorted(rare))] if rare else [])
    return Bins(feature, groups=tuple(groups))


def _interval_ends(sizes: np.ndarray, intervals: int) -> list[int]:
    """The last value of each interval but the final one.

    Each takes an equal share of the rows still left. Plain deciles would spend nine cuts on the zeros of
    a count of late payments, and leave one late payment in the same interval as ten.
    """
    if len(sizes) <= intervals:
        return list(range(len(sizes) - 1))
    running, taken = np.cumsum(sizes), 0.0
    ends: list[int] = []
    for left in range(intervals, 1, -1):
        end = int(np.searchsorted(running, taken + (running[-1] - taken) / left))
        if end >= len(sizes) - 1:
            # The highest value is heavy, as at a cap, and gets the final interval to itself.
            return sorted({*ends, len(sizes) - 2})
        ends.append(end)
        taken = running[end]
    return ends

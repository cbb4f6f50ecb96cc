"""Pearson's test in logs, and the Bonferroni multiplier for merged levels."""

import math

import numpy as np
from scipy.special import chdtrc, gammaln

# Below this, a tail probability is close to underflow and its asymptotic series is accurate.
_TINY = 1e-260


def chi_squared(tables: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The statistic and degrees of freedom of each groups-by-classes table. Empty classes are left out."""
    by_group, by_class = tables.sum(axis=-1, keepdims=True), tables.sum(axis=-2, keepdims=True)
    expected = by_group * by_class / by_group.sum(axis=-2, keepdims=True)
    statistic = ((tables - expected) ** 2 / np.where(expected > 0, expected, 1)).sum(axis=(-2, -1))
    return statistic, (tables.shape[-2] - 1) * ((by_class > 0).sum(axis=(-2, -1)) - 1)


def log_tail(statistic: np.ndarray, freedom: np.ndarray) -> np.ndarray:
    """The log of the chi-squared tail probability; 0 where there is no degree of freedom."""
    tail = np.where(freedom > 0, chdtrc(np.maximum(freedom, 1), statistic), 1.0)
    if (tail >= _TINY).all():
        return np.log(tail)
    half, shape = statistic / 2, freedom / 2
    with np.errstate(divide="ignore", invalid="ignore"):
        series = (shape - 1) * np.log(half) - half - gammaln(shape) + np.log1p((shape - 1) / half)
        return np.where(tail < _TINY, series, np.log(tail))


def log_p(tables: np.ndarray) -> np.ndarray:
    return log_tail(*chi_squared(tables))


def groupings(ordered: int, floating: int, groups: int) -> int:
    """The ways to form this many groups, if only neighbours among the `ordered` levels may share one.

    This is Kass's multiplier: ordinal with no floating level, floating with one, nominal with no other.
    """
    ways = [int(ordered == 0)]
    ways += [math.comb(ordered - 1, count - 1) if ordered else 0 for count in range(1, groups + 1)]
    for _ in range(floating):
        # A floating level joins one of the groups or starts another.
        ways = [0, *(count * ways[count] + ways[count - 1] for count in range(1, groups + 1))]
    return ways[groups]

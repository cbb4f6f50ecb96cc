"""Numeric columns that have changed places, as when a header no longer fits its rows."""

from collections.abc import Iterator, Mapping
from itertools import combinations
from math import log, sqrt

import numpy as np

from credit_models.integrity.distribution import Distribution

# A downturn can move a column this far too, but not onto another that has moved the opposite way.
_FAR, _NEARER = 0.2, 3
_CHANCE = 1e-6


def swapped_columns(
    before: Mapping[str, Distribution], now: Mapping[str, Distribution]
) -> Iterator[tuple[str, str]]:
    """The pairs in which each is far from how it was, and much nearer to how the other was."""
    moves = {
        name: move
        for name, old in before.items()
        if len(old.shares) and len(now[name].shares)
        if (move := _distance(old, now[name])) > max(_FAR, _by_chance(old, now[name]))
    }
    for pair in combinations(moves, 2):
        if all(
            _distance(before[other], now[name]) < moves[name] / _NEARER for name, other in (pair, pair[::-1])
        ):
            yield pair


def _distance(first: Distribution, second: Distribution) -> float:
    """Kolmogorov and Smirnov's, at the least, given that values may lie anywhere in their cells."""
    points = np.concatenate([first.highest, second.highest])

    def up_to(side: Distribution, ends: np.ndarray) -> np.ndarray:
        return np.append(0, side.shares.cumsum())[ends.searchsorted(points, "right")]

    return max(
        float((up_to(one, one.highest) - up_to(other, other.lowest)).max())
        for one, other in ((first, second), (second, first))
    )


def _by_chance(first: Distribution, second: Distribution) -> float:
    return sqrt(log(2 / _CHANCE) / 2 * (1 / first.rows + 1 / second.rows))

"""Triangular fuzzy terms on [0, 1], and the number that stands for each."""

from typing import NamedTuple

import numpy as np


class Triangle(NamedTuple):
    left: float
    peak: float
    right: float

    def membership(self, position: np.ndarray) -> np.ndarray:
        rising = np.interp(position, [self.left, self.peak], [0, 1])
        falling = np.interp(position, [self.peak, self.right], [1, 0])
        return np.select([position < self.peak, position > self.peak], [rising, falling], 1.0)

    @property
    def incentre(self) -> float:
        """The defuzzified value: the corners' mean, each weighted by the length of the side facing it."""
        facing = (
            np.hypot(self.right - self.peak, 1),
            self.right - self.left,
            np.hypot(self.peak - self.left, 1),
        )
        return float(np.average(self, weights=facing))


def triangles(count: int) -> list[Triangle]:
    """Evenly spaced terms, each reaching to its neighbours' peaks."""
    if count < 2:
        raise ValueError(f"terms must be at least 2, not {count!r}.")
    peaks = [0.0, *np.linspace(0, 1, count).tolist(), 1.0]
    return [Triangle(*peaks[start : start + 3]) for start in range(count)]


def strongest_term(position: np.ndarray, count: int) -> np.ndarray:
    """The term of highest membership for each position; a tie goes to the lower."""
    return np.argmax([triangle.membership(position) for triangle in triangles(count)], axis=0)

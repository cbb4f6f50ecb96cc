"""How large a column's amounts are. Zeros and special codes are no amounts: a new unit leaves them as they are."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from credit_models.features import Feature
from credit_models.integrity.distribution import Distribution


@dataclass(frozen=True)
class Magnitudes:
    """Cells of absolute values. A cell that reaches zero may hold only zeros, so shares are known within bounds."""

    rows: float
    lowest: np.ndarray
    highest: np.ndarray
    shares: np.ndarray

    @classmethod
    def of(cls, feature: Feature, column: Distribution) -> Self | None:
        no_amount = (column.lowest == column.highest) & np.isin(column.lowest, [0, *feature.special_codes])
        kept = ~no_amount & (column.shares > 0)
        if not kept.any():
            return None
        share = column.shares[kept].sum()
        return cls(
            column.rows * share, column.lowest[kept], column.highest[kept], column.shares[kept] / share
        )

    @property
    def smallest(self) -> np.ndarray:
        return np.maximum(np.maximum(self.lowest, -self.highest), 0)

    @property
    def largest(self) -> np.ndarray:
        return np.maximum(-self.lowest, self.highest)

    def above(self, limits: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The least and the most that the share of amounts above each limit can be."""
        return self._bounds(self.smallest > limits[:, None], self.largest > limits[:, None])

    def below(self, limits: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        return self._bounds(self.largest < limits[:, None], self.smallest < limits[:, None])

    def with_sign(self) -> tuple[np.ndarray, np.ndarray]:
        """The same for the negative amounts, and for the positive ones."""
        surely = np.array([self.highest < 0, self.lowest > 0])
        return self._bounds(surely, np.array([self.lowest < 0, self.highest > 0]))

    def _bounds(self, surely: np.ndarray, possibly: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        no_zeros = self.smallest > 0
        least = (surely & no_zeros) @ self.shares
        most = possibly @ self.shares
        return least, most / np.maximum((possibly | no_zeros) @ self.shares, 1e-300)

    @property
    def quartiles(self) -> np.ndarray:
        order = np.argsort(self.largest)
        ends = np.cumsum(self.shares[order])
        places = np.column_stack([ends - self.shares[order], ends]).ravel()
        sizes = np.column_stack([self.smallest[order], self.largest[order]]).ravel()
        return np.interp([0.25, 0.5, 0.75], places, sizes)

"""How many loans' worth of evidence weighted rows hold.

Rates follow the weights, but how far a rate can be trusted follows the rows. Unequal weights lose some of that:
n rows are worth (Σw)² / Σw² equal ones, which is Kish's effective sample size. It is taken class by class, since a
weight that only undoes the sampling of one class loses nothing.
"""

from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy.special import rel_entr

THIN_ROWS = 30
# The usual floor for a pre-bin of a table.
THIN_CLASS = 5
# Weights keep this many bits, so that rescaling them leaves no rounding error that could break a tie.
_WEIGHT_BITS = 36


def ratio(top: np.ndarray, bottom: np.ndarray) -> np.ndarray:
    """`top / bottom`, and 0 where there is nothing to divide by."""
    return np.divide(top, bottom, out=np.zeros(np.broadcast(top, bottom).shape), where=bottom > 0)


def rescaled(weights: np.ndarray, total: float) -> np.ndarray:
    """The same proportions, adding up to `total`. Doing this twice changes nothing more."""
    if not weights.any():
        return weights
    shares = weights / weights.max()
    scaled = shares * (total / shares.sum())
    fraction, exponent = np.frexp(weights if np.allclose(scaled, weights, 1e-9, 0) else scaled)
    return np.ldexp(np.rint(np.ldexp(fraction, _WEIGHT_BITS)), exponent - _WEIGHT_BITS)


def squared_weights(weights: np.ndarray, loans: np.ndarray | None) -> np.ndarray:
    """For each row, the sum of its loans' squared weights. They share the row's weight equally."""
    return weights**2 if loans is None else weights * ratio(weights, loans)


@dataclass(frozen=True)
class Evidence:
    """Goods and bads by bin, each class rescaled to its effective size, which leaves every WOE as it was.

    `squares` sums the squares of the rescaled weights. All three add up when bins are merged.
    `all_goods` and `all_bads` cover the whole feature, of which these bins may be a part.
    """

    goods: np.ndarray
    bads: np.ndarray
    squares: np.ndarray
    all_goods: float
    all_bads: float

    def __len__(self) -> int:
        return len(self.goods)

    def __getitem__(self, bins: int | slice | np.ndarray) -> Self:
        return self._with(self._table[:, bins])

    def merged(self, starts: list[int]) -> Self:
        """Neighbours joined, with the second and later groups starting at `starts`."""
        return self._with(np.add.reduceat(self._table, [0, *starts], axis=1))

    def grouped(self, groups: list[list[int]]) -> Self:
        return self._with(np.column_stack([self._table[:, members].sum(axis=1) for members in groups]))

    def running(self) -> Self:
        """Each bin with all those before it."""
        return self._with(np.cumsum(self._table, axis=1))

    def spans(self) -> Self:
        """At [i, j], the bins from i up to j as one; empty unless i < j."""
        running = np.cumsum(np.pad(self._table, ((0, 0), (1, 0))), axis=1)
        return self._with(np.maximum(running[:, None, :] - running[:, :, None], 0))

    @property
    def totals(self) -> np.ndarray:
        return self.goods + self.bads

    @property
    def rates(self) -> np.ndarray:
        """These rank bins as their weighted bad rates do."""
        return ratio(self.bads, self.totals)

    @property
    def rate(self) -> float:
        """The rate of a neutral bin."""
        return self.all_bads / (self.all_goods + self.all_bads) if self.all_bads else 0.0

    @property
    def rows(self) -> np.ndarray:
        """Each bin's own effective size. Rounding keeps 30 equal rows from reading as 29.9999."""
        return ratio(self.totals**2, self.squares).round(2)

    @property
    def suffices(self) -> np.ndarray:
        """Which bins can say how risky they are. Fifty loans cannot, where one in a hundred goes bad."""
        rows, rates = self.rows, self.rates
        rarer = np.minimum(np.maximum(rates, self.rate), 1 - np.minimum(rates, self.rate))
        return (rows >= THIN_ROWS) & ((rows * rarer).round(2) >= THIN_CLASS)

    @property
    def deviance(self) -> np.ndarray:
        """Twice the log-likelihood gained by giving each bin along the first axis a rate of its own."""
        rows, rates = self.rows, self.rates
        common = ratio((rows * rates).sum(axis=0), rows.sum(axis=0))
        gains = np.where(rows > 0, rel_entr(rates, common) + rel_entr(1 - rates, 1 - common), 0.0)
        return 2 * (rows * gains).sum(axis=0)

    @property
    def chi_square(self) -> float:
        """Pearson's statistic for these bins having one rate."""
        rows, rates = self.rows, self.rates
        common = ratio(rows @ rates, rows.sum())
        return float(ratio(rows @ (rates - common) ** 2, common * (1 - common)))

    def beside_the_rest(self, whole: Self) -> Self:
        """Along a new first axis: each of these bins, and what it leaves of all the bins in `whole`."""
        rest = np.maximum((whole._table.sum(axis=1) - self._table.T).T, 0)
        return self._with(np.stack([self._table, rest], axis=1))

    @property
    def _table(self) -> np.ndarray:
        return np.array([self.goods, self.bads, self.squares])

    def _with(self, table: np.ndarray) -> Self:
        return type(self)(table[0], table[1], table[2], self.all_goods, self.all_bads)

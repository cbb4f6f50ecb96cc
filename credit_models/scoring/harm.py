"""Which way a feature's value must lie to count against an applicant."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Self

import numpy as np

from credit_models.binning.bins import Bins

if TYPE_CHECKING:
    from credit_models.estimator import CreditModel

_RANGES, _ROWS_PER_RANGE, _MOST_ROWS = 20, 40, 20_000
_NEGLIGIBLE = 1e-9


@dataclass(frozen=True)
class Harm:
    """Whether `low` values hurt, up to `pivot`, and whether `high` ones do.

    They are low or high against the safe stretch of values that holds the most applicants. A few very safe values
    at one end, such as incomes of 0, must not make every other value too high. With `any_value`, even the safest is
    worse than the average, which missing values or special codes have lifted. With `in_part`, values on the other
    side of the pivot may hurt too, in no one way.
    """

    low: bool = False
    high: bool = False
    pivot: float = 0.0
    any_value: bool = False
    in_part: bool = False

    @classmethod
    def of(
        cls,
        values: np.ndarray,
        ranges: np.ndarray,
        risk: np.ndarray,
        sizes: np.ndarray | None = None,
        *,
        lifted: bool = True,
    ) -> Self:
        """From ordinary values, the range of each, and the log-odds that it adds against the average.

        `sizes` are by range. `lifted` is false if no missing value or special code is better than that average.
        """
        met, place = np.unique(ranges, return_inverse=True)
        means = np.bincount(place, risk) / np.bincount(place)
        if not len(means):
            return cls()
        if lifted and means.min() > _NEGLIGIBLE:
            return cls._of_any_value(values, (means > 2 * means.min())[place])
        if np.ptp(means) < _NEGLIGIBLE:
            return cls()
        shares = np.ones(len(met)) if sizes is None else sizes[met]
        usual = np.average(means, weights=shares)
        level = 0.0 if means.min() < 0 < means.max() else usual
        # Safe among the values, even where missing ones have lifted the average out of their reach.
        safe = means <= max(level, usual)
        stretch = np.cumsum(~safe)
        largest = safe & (stretch == np.bincount(stretch, safe * shares).argmax())
        best = int(np.where(largest, means, np.inf).argmin())
        if means[best] > level + _NEGLIGIBLE and best in (0, len(means) - 1):
            # The best at this end still counts against an applicant, though it is neither too low nor too high.
            edge = float(values[place <= min(best, len(means) - 2)].max())
            return cls(low=bool(best), high=not best, pivot=edge, in_part=True)
        pivot = float(np.median(values[place == best]))
        # Beside other features, a value can hurt even at the safe end, and must not be said to lie at the other.
        adverse = values[risk > level + _NEGLIGIBLE]
        low, high = bool((adverse <= pivot).any()), bool((adverse > pivot).any())
        return cls(low, high, pivot if low and high else 0.0)

    @classmethod
    def _of_any_value(cls, values: np.ndarray, far: np.ndarray) -> Self:
        """`far` values lose more by their size than by being there at all. They have a way if they lie to one side."""
        if far.any() and values[far].min() > (pivot := float(values[~far].max())):
            return cls(high=True, pivot=pivot, any_value=True, in_part=True)
        if far.any() and (pivot := float(values[far].max())) < values[~far].min():
            return cls(low=True, pivot=pivot, any_value=True, in_part=True)
        return cls(any_value=True)

    def following(self, trend: str | None) -> Self:
        """Never against a trend that the user has declared, though a model with no such limit may bend it."""
        low, high = self.low and trend != "ascending", self.high and trend != "descending"
        if (low, high) == (self.low, self.high):
            return self
        return replace(self, low=low, high=high, in_part=low or high)

    def where_true(self, ends: np.ndarray, may_be_low: np.ndarray, may_be_high: np.ndarray) -> Self:
        """Cut back to the ranges, each up to its end, of which it may be said."""
        two_sided = (self.low and self.high) or self.in_part
        is_low = ends <= self.pivot if two_sided else np.full(len(ends), self.low)
        true = np.where(is_low, may_be_low | (not self.low), may_be_high | (not self.high))
        if true.all():
            return self
        false = np.flatnonzero(~true)
        if self.low and not self.high and false[0] > 0:
            return replace(self, pivot=float(ends[false[0] - 1]), in_part=True)
        if self.high and not self.low and false[-1] < len(ends) - 1:
            return replace(self, pivot=float(ends[false[-1]]), in_part=True)
        return type(self)(any_value=self.any_value)


def harms_in(model: "CreditModel", values: np.ndarray, bins: Sequence[Bins]) -> list[Harm]:
    """For any kind, from its contributions on some training rows from every part of each feature's range."""
    ranges = [_ranges(each, column) for each, column in zip(bins, values.T, strict=True)]
    each_has = max(5, min(_ROWS_PER_RANGE, _MOST_ROWS // (_RANGES * len(bins))))
    rows = np.unique(np.concatenate([_first_of_each(each, each_has) for each in ranges]))
    some = np.asfortranarray(values[rows])
    risks = np.asarray(model.risk_contributions(some), np.float64)
    return [
        Harm.of(
            column[held],
            places[rows][held],
            risk[held],
            np.bincount(places),
            lifted=bool((risk[~held] < 0).any()),
        )
        for each, column, places, risk in zip(bins, some.T, ranges, risks.T, strict=True)
        for held in [each.feature.is_ordinary(column)]
    ]


def _ranges(bins: Bins, column: np.ndarray) -> np.ndarray:
    """The bins, split further at quantiles, since not every kind scores by them."""
    some = column[:_MOST_ROWS]
    some = some[bins.feature.is_ordinary(some)]
    if bins.feature.categorical or not len(some):
        return bins.assign(column).astype(np.int16)
    cuts = np.unique(np.quantile(some, np.arange(1, _RANGES) / _RANGES, method="lower"))
    return (bins.assign(column) + Bins(bins.feature, tuple(cuts)).assign(column)).astype(np.int16)


def _first_of_each(groups: np.ndarray, count: int) -> np.ndarray:
    order = np.argsort(groups, kind="stable")
    ordered = groups[order]
    return order[np.append(np.ones(count, dtype=bool), ordered[count:] != ordered[:-count])[: len(order)]]

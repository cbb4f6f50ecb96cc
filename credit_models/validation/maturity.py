"""Whether the latest loans have had time to default, judged from the bad rate by date."""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple, Self

import numpy as np
import pandas as pd
from scipy.special import betainc, xlogy

# The latest loans are looked at in these shares of the history.
_TAILS = (0.5, 0.35, 0.2, 0.1, 0.05, 0.025, 0.01)
# A window is judged by what it leaves of this share, the usual holdout.
_LATEST = 0.2
# Limits on their bad rate, as a multiple of the earlier loans'. Good times halve a rate; they do not erase it.
_ERASED, _COLLAPSED, _HONEST, _SHORT, _CURED = 0.12, 1 / 3, 0.5, 0.7, 0.92
_WINDOW_MONTHS = (1, 2, 3, 4, 6, 9, 12, 15, 18, 21, 24, 30, *range(36, 361, 6))
# A window must keep this share of the loans or, as in a book that grew fast, this many.
_LEAST_SHARE_KEPT, _ENOUGH_KEPT = 0.1, 1000


class Tail(NamedTuple):
    """The loans from `start` on, against those before. `defaults` are effective numbers."""

    start: pd.Timestamp
    loans: float
    rate: float
    earlier_rate: float
    defaults: tuple[float, float]
    exposure: float

    @property
    def ratio(self) -> float:
        return self.rate / self.earlier_rate if self.earlier_rate else np.inf

    def chance(self, ratio: float) -> float:
        """Of so few of the defaults being among them, if that were the true ratio."""
        own, earlier = self.defaults
        expected = ratio * self.exposure / (ratio * self.exposure + 1 - self.exposure)
        return float(betainc(earlier, own + 1, 1 - expected)) if earlier else 1.0


@dataclass(frozen=True)
class BadRateByDate:
    """`table` has a row per date, earliest first: `loans`, the weights `goods` and `bads`, and the sums of
    their squares, `good_squares` and `bad_squares`."""

    table: pd.DataFrame

    def aged(self, window: pd.DateOffset, until: pd.Timestamp) -> Self:
        return type(self)(self.table[self.table.index + window <= until])

    def collapse(self) -> Tail | None:
        """The latest loans, if their bad rate falls as only want of time makes it fall."""
        tails = self._tails
        erased = [each for each in tails if each.ratio < _ERASED and each.chance(1) < 2e-5]
        collapsed = [each for each in tails if each.ratio < _COLLAPSED and each.chance(_HONEST) < 0.02]
        if erased or (collapsed and not self._levels_off()):
            return (collapsed or erased)[0]
        return None

    def shortfall(self) -> Tail | None:
        """The same by a lower bar, for what a window keeps of a history that is known to hold young loans."""
        short = (each for each in self._tails if each.ratio < _SHORT and each.chance(_CURED) < 0.001)
        return self.collapse() or next(short, None)

    def curing_window(self, until: pd.Timestamp) -> int | None:
        """The fewest months, of the usual ones, that leave no dip in the latest loans. None if none will do.

        Where the bad rate also fell for honest reasons, it is the window that leaves the least dip.
        """
        ratios, least = {}, min(_LEAST_SHARE_KEPT * self.table["loans"].sum(), _ENOUGH_KEPT)
        for months in _WINDOW_MONTHS:
            kept = self.aged(pd.DateOffset(months=months), until)
            if kept.table["loans"].sum() < least:
                break
            if kept.shortfall() or not kept.table["bads"].any():
                continue
            latest = kept._tails_at(*(share for share in _TAILS if share <= _LATEST))
            ratios[months] = latest[0].ratio if latest else 1.0
            if ratios[months] >= _CURED and all(each.chance(1) > 0.02 for each in latest):
                return months
        return max(ratios, key=ratios.__getitem__, default=None)

    @cached_property
    def _tails(self) -> list[Tail]:
        return self._tails_at(*_TAILS)

    def _tails_at(self, *shares: float) -> list[Tail]:
        """Longest first. A tail is made of whole dates, and has some before it."""
        if len(self.table) < 2 or not self.table["bads"].any() or not self.table["goods"].any():
            return []
        loans = self.table["loans"].to_numpy(float)
        from_here = np.cumsum(loans[::-1])[::-1][1:] / loans.sum()
        return [
            self._tail(1 + at) for at in sorted({int(np.abs(from_here - each).argmin()) for each in shares})
        ]

    def _tail(self, start: int) -> Tail:
        own, earlier = self.table.iloc[start:].sum(), self.table.iloc[:start].sum()
        both = own + earlier
        weight, earlier_weight = own.goods + own.bads, earlier.goods + earlier.bads
        # The weight of bads that is as good evidence as one default.
        unit = (both.bad_squares / both.bads + both.good_squares * both.bads / both.goods**2) * (
            both.goods / (both.goods + both.bads)
        )
        return Tail(
            start=self.table.index[start],
            loans=own.loans,
            rate=own.bads / weight,
            earlier_rate=earlier.bads / earlier_weight,
            defaults=(own.bads / unit, earlier.bads / unit),
            exposure=weight / (weight + earlier_weight),
        )

    def _levels_off(self) -> bool:
        """Whether the rate has settled since its fall, as after a change of policy. Young loans' never does."""
        sums = np.cumsum(self.table[["goods", "bads"]].to_numpy(float), axis=0)
        before, after = sums[:-1], np.maximum(sums[-1] - sums[:-1], 0)
        with np.errstate(invalid="ignore"):
            shares = [side / side.sum(axis=1, keepdims=True) for side in (before, after)]
        fit = (xlogy(before, shares[0]) + xlogy(after, shares[1])).sum(axis=1)
        fall = 1 + int(np.where(shares[1][:, 1] < shares[0][:, 1], fit, -np.inf).argmax())
        since = type(self)(self.table.iloc[fall:])
        # A fall that took time has settled only in the later half of what follows its middle.
        later = [type(self)(since.table.loc[half.start :]) for half in since._tails_at(0.5)]
        return any(
            half.ratio > least
            for each, least in zip([since, *later], (0.65, 0.8), strict=False)
            for half in each._tails_at(0.5)
        )

"""A feature on its way to the card: its bins, their points so far, and the rules that change them."""

from dataclasses import dataclass, replace
from itertools import pairwise
from typing import Self

import numpy as np

from credit_models.age import is_elderly
from credit_models.binning.bins import MISSING_BIN, Bins
from credit_models.binning.counts import Counts
from credit_models.binning.evidence import ratio
from credit_models.binning.prebins import AGE_CUT
from credit_models.binning.rules import BinningRule
from credit_models.binning.statistics import bin_notes, woe_by_bin
from credit_models.scorecard.card import Term
from credit_models.scorecard.joint import Block

_RAISED, _WORST, _NEUTRAL = "raised by the age rule", "set to the worst bin's", "set to neutral"


@dataclass(frozen=True)
class Characteristic:
    """`slope` is the points for a unit of WOE in the classic regression. `ruled` notes the bins that a rule has set."""

    fine: Counts
    rule: BinningRule
    counts: Counts
    slope: float
    points: np.ndarray
    ruled: tuple[str, ...]

    @classmethod
    def of(cls, fine: Counts, rule: BinningRule, counts: Counts, slope: float) -> Self:
        points = slope * woe_by_bin(counts, counts.thin)[0] + 0.0
        return cls(fine, rule, counts, slope, points, ("",) * len(points))

    @property
    def bins(self) -> Bins:
        return self.counts.bins

    @property
    def trusted(self) -> np.ndarray:
        """The bins with enough rows for points of their own. A placed value's are in another bin."""
        return (self.counts.pooled.totals > 0) & ~self.counts.thin

    def with_points(self, points: np.ndarray) -> Self:
        return replace(self, points=points[self.bins.hosts] + 0.0)

    def term(self) -> Term:
        notes = (
            rule or note
            for rule, note in zip(self.ruled, bin_notes(self.counts, self.counts.thin), strict=True)
        )
        return Term((self.bins,), self.points, self.counts.goods, self.counts.bads, tuple(notes))

    def block(self, column: np.ndarray, factor: float) -> Block:
        """For the joint fit: the classic points as the prior, and as the order that neighbours must keep."""
        prior, free = self.slope / factor * woe_by_bin(self.counts, self.counts.thin)[0], self.trusted
        chain = [] if self.rule.trend == "none" else self._in_order(prior, free)
        orders = [sorted(ends, key=prior.__getitem__) for ends in pairwise(chain)]
        pooled = self.counts.pooled.evidence
        pull = self.slope / factor * ratio(pooled.totals, pooled.goods * pooled.bads)
        cells = self.bins.hosts.take(self.bins.assign(column))
        return Block(cells, prior, free, np.array(orders, np.intp).reshape(-1, 2), pull)

    def _in_order(self, merit: np.ndarray, among: np.ndarray) -> list[int]:
        """These ordinary bins with neighbours side by side: ranges by value, and groups by merit."""
        places = [at for at in range(len(self.bins))[self.bins.ordinary] if among[at]]
        return sorted(places, key=merit.__getitem__) if self.bins.feature.categorical else places

    def merged(self, within: float) -> Self:
        """With neighbours joined while their points differ by no more than this. Bins set by hand stay."""
        if self.rule.bins is not None:
            return self
        categorical, start = self.bins.feature.categorical, self.bins.ordinary.start
        # A thin group is flagged and has a note, which it would lose in another.
        joining = self.trusted | (not categorical)
        runs, sizes = [[at] for at in self._in_order(self.points, joining)], self.counts.pooled.totals + 1e-9
        levels = [self.points[run[0]] for run in runs]
        while len(runs) > 1 and (gaps := np.abs(np.diff(levels))).min() <= within:
            at = int(gaps.argmin())
            share = sizes[runs[at + 1]].sum() / sizes[runs[at] + runs[at + 1]].sum()
            runs[at : at + 2] = [runs[at] + runs[at + 1]]
            levels[at : at + 2] = [levels[at] + share * (levels[at + 1] - levels[at])]
        if all(len(run) == 1 for run in runs):
            return self
        apart = [at for at in range(start, self.bins.unseen) if not joining[at]]
        if categorical:
            runs, levels = [*runs[::-1], *([at] for at in apart)], [*levels[::-1], *self.points[apart]]
        bins = self.bins.joined([[at - start for at in run] for run in runs])
        # The note holds for a joined bin only if it did for every part.
        notes = [min(self.ruled[at] for at in run) for run in runs]
        points = np.array([*self.points[:start], *levels, self.points[-1]])
        ruled = (*self.ruled[:start], *notes, self.ruled[-1])
        return replace(self, counts=self.fine.regroup(bins), ruled=ruled).with_points(points)

    def with_gaps_filled(self) -> Self:
        """A range with too few loans is as near to neutral as the ranges beside it, so that it breaks no trend."""
        ranges = np.arange(len(self.bins))[self.bins.ordinary]
        filled, known = self, ranges[self.trusted[ranges]]
        for at in () if self.bins.feature.categorical or not len(known) else np.setdiff1d(ranges, known):
            beside = self.points[[*known[known < at][-1:], *known[known > at][:1]]]
            note = f"{'too few rows' if self.counts.pooled.totals[at] else 'empty'}: follows its neighbours"
            filled = filled._set(at, np.clip(0, beside.min(), beside.max()), note)
        return filled.with_points(filled.points)

    def with_missing_rule(self) -> Self:
        match self.bins.feature.missing:
            case "worst":
                return self._set(MISSING_BIN, self.points.min(), _WORST)
            case "neutral":
                return self._set(MISSING_BIN, 0.0, _NEUTRAL)
        return self

    def with_age_rule(self, whole: bool) -> Self:
        """The elderly raised to the best of the other bins, and to the average, so that age is never a reason."""
        if not self.bins.feature.is_age:
            return self
        parted = self._parted_by_age()
        points, totals = parted.points, parted.counts.totals
        elderly = _elderly_bins(parted.bins)[parted.bins.hosts]
        floor = points[~elderly].max(initial=-np.inf)
        # Where most applicants are elderly, the safest of them can lift the average above every younger group.
        while (kept := ~elderly | (points > floor)).any() and totals[kept] @ (points[kept] - floor) > 1e-7:
            floor = np.average(points[kept], weights=totals[kept])
            floor = np.ceil(floor) if whole else floor
        raised = elderly & (points < floor)
        return parted._set(raised, floor, _RAISED) if raised.any() else self

    def _parted_by_age(self) -> Self:
        """With no bin that holds both the elderly and others. The parts of one that did keep its points."""
        bins = self.bins
        if bins.feature.categorical:
            halves = [
                tuple(code for code in group if is_elderly(bins.feature, np.array([code]))[0] == side)
                for group in bins.groups
                for side in (False, True)
            ]
            parted = replace(bins, groups=tuple(filter(None, halves)), names=())
        else:
            parted = replace(bins, cuts=tuple(sorted({*bins.cuts, AGE_CUT})), names=())
        source, given = parted.parents_in(bins), {at % len(bins): name for at, name in bins.names}
        names = tuple(
            (
                -1 if at == parted.unseen else at,
                given[parent] + f" ({usual})" * int((source == parent).sum() > 1),
            )
            for at, (parent, usual) in enumerate(zip(source, parted.labels, strict=True))
            if parent in given
        )
        counts = self.fine.regroup(replace(parted, names=names))
        return replace(
            self, counts=counts, points=self.points[source], ruled=tuple(self.ruled[at] for at in source)
        )

    def _set(self, bins: int | np.ndarray, points: float, note: str) -> Self:
        values, notes = self.points.copy(), np.array(self.ruled, dtype=object)
        values[bins], notes[bins] = points, note
        return replace(self, points=values, ruled=tuple(notes))


def _elderly_bins(bins: Bins) -> np.ndarray:
    elderly = np.zeros(len(bins), dtype=bool)
    if bins.feature.categorical:
        codes = np.arange(-1.0, len(bins.feature.categories))
        elderly[bins.assign(codes[is_elderly(bins.feature, codes)])] = True
    else:
        elderly[bins.ordinary] = np.array([-np.inf, *bins.cuts]) >= AGE_CUT
    return elderly

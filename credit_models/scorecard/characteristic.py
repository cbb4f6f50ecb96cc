"""A feature on the card: its bins, and the WOE that scoring applies to each."""

from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
import pandas as pd

from credit_models.age import is_elderly
from credit_models.binning.bins import MISSING_BIN, Bins
from credit_models.binning.cells import AGE_CUT
from credit_models.binning.counts import Counts
from credit_models.binning.statistics import woe_table


@dataclass(frozen=True)
class Characteristic:
    """`notes` say why a bin's `woe` is not simply that of its counts.

    Where a method takes `sign`, it is 1 if higher WOE earns more points. Only a forced feature can have -1.
    """

    counts: Counts
    woe: np.ndarray
    notes: tuple[str, ...]

    @classmethod
    def of(cls, counts: Counts, neutral: np.ndarray | None) -> Self:
        table = woe_table(counts, neutral)
        return cls(counts, table["woe"].to_numpy(), tuple(table["note"]))

    def table(self) -> pd.DataFrame:
        return woe_table(self.counts).assign(woe=self.woe, note=self.notes)

    def with_missing_rule(self, sign: float) -> Self:
        match self.counts.bins.feature.missing:
            case "worst":
                return self._set(MISSING_BIN, sign * (sign * self.woe).min(), "set to the worst bin's")
            case "neutral":
                return self._set(MISSING_BIN, 0.0, "set to neutral")
        return self

    def with_age_rule(self, fine: Counts, sign: float) -> Self:
        """The elderly raised to the best of the other bins, and to the average, so that age is never a reason."""
        if not self.counts.bins.feature.is_age:
            return self
        parted = self._parted_by_age(fine)
        merit, totals = sign * parted.woe, parted.counts.totals
        elderly = _elderly_bins(parted.counts.bins)
        floor = merit[~elderly].max()
        # Where most applicants are elderly, the safest of them can lift the average above every younger group.
        while (kept := ~elderly | (merit > floor)).any() and totals[kept] @ (merit[kept] - floor) > 1e-9:
            floor = np.average(merit[kept], weights=totals[kept])
        raised = elderly & (merit < floor)
        return parted._set(raised, sign * floor, "raised by the age rule") if raised.any() else self

    def _parted_by_age(self, fine: Counts) -> Self:
        """With no bin that holds both the elderly and others. The parts of one that did keep its WOE."""
        bins = self.counts.bins
        if bins.feature.categorical:
            halves = [
                tuple(code for code in group if is_elderly(bins.feature, np.array([code]))[0] == side)
                for group in bins.groups
                for side in (False, True)
            ]
            parted = replace(bins, groups=tuple(filter(None, halves)))
            parents = bins.assign(np.array([group[0] for group in parted.groups], np.float64))
        else:
            parted = replace(bins, cuts=tuple(sorted({*bins.cuts, AGE_CUT})))
            parents = bins.ordinary.start + np.searchsorted(bins.cuts, [*parted.cuts, np.inf])
        source = [*range(bins.ordinary.start), *parents, bins.unseen]
        return type(self)(fine.regroup(parted), self.woe[source], tuple(self.notes[at] for at in source))

    def _set(self, bins: int | np.ndarray, woe: float, note: str) -> Self:
        values, notes = self.woe.copy(), np.array(self.notes, dtype=object)
        values[bins], notes[bins] = woe, note
        return replace(self, woe=values, notes=tuple(notes))

    def applied(self) -> dict[str, Any]:
        return {"woe": self.woe.tolist(), "notes": list(self.notes)}


def _elderly_bins(bins: Bins) -> np.ndarray:
    elderly = np.zeros(len(bins), dtype=bool)
    if bins.feature.categorical:
        codes = np.arange(-1.0, len(bins.feature.categories))
        elderly[bins.assign(codes[is_elderly(bins.feature, codes)])] = True
    else:
        elderly[bins.ordinary] = np.array([-np.inf, *bins.cuts]) >= AGE_CUT
    return elderly

"""From a feature's fine counts to its fuzzy terms and its weight."""

from dataclasses import dataclass
from typing import Any, Literal, Self, get_args

import numpy as np

from credit_models.bayes.attributes import category_bins, mid_rank_shares
from credit_models.binning.bins import Bins
from credit_models.binning.counts import Counts
from credit_models.binning.statistics import one_versus_rest_aucs, ordered_auc
from credit_models.fuzzy.terms import strongest_term

Scaling = Literal["rank", "min_max"]
Weighting = Literal["auc", "gini", "raw_auc"]


@dataclass(frozen=True)
class FuzzyFeature:
    """A feature's levels and its weight. `terms` names the fuzzy term of each range of a numeric one."""

    bins: Bins
    terms: tuple[int, ...]
    weight: float

    @classmethod
    def fit(cls, fine: Counts, terms: int, scaling: Scaling, weighting: Weighting) -> Self:
        for name, value, allowed in (("scaling", scaling, Scaling), ("weighting", weighting, Weighting)):
            if value not in get_args(allowed):
                raise ValueError(f"{name} must be one of {', '.join(get_args(allowed))}, not {value!r}.")
        bins, used = _levels(fine, terms, scaling)
        return cls(bins, used, _weight(fine.regroup(bins), weighting))

    def evidence(self, counts: np.ndarray) -> np.ndarray:
        """Bins by classes, like `counts`: the weighted log-likelihood. A bin without rows says nothing.

        The weight enters twice, in the counts and as the exponent, which is what makes the weighting deep.
        """
        seen = counts.sum(axis=1, keepdims=True) > 0
        likelihood = (self.weight * counts + 1) / (self.weight * counts.sum(axis=0) + seen.sum())
        return np.where(seen, self.weight * np.log(likelihood), 0.0)

    def to_dict(self) -> dict[str, Any]:
        return {"bins": self.bins.to_dict(), "terms": self.terms, "weight": self.weight}

    @classmethod
    def from_dict(cls, saved: dict[str, Any]) -> Self:
        return cls(Bins.from_dict(saved["bins"]), tuple(saved["terms"]), saved["weight"])


def _levels(fine: Counts, terms: int, scaling: Scaling) -> tuple[Bins, tuple[int, ...]]:
    feature, ordinary = fine.bins.feature, fine.bins.ordinary
    totals = fine.totals[ordinary]
    if feature.categorical:
        codes = np.array([group[0] for group in fine.bins.groups], dtype=np.intp)
        return category_bins(feature, np.bincount(codes, totals)), ()
    cells = np.flatnonzero(totals)
    if len(cells) < 2:
        return Bins(feature), ()
    if scaling == "rank":
        positions = mid_rank_shares(totals[cells])
    else:
        low, high = fine.value_range
        middles = (fine.lowest[ordinary][cells] + fine.highest[ordinary][cells]) / 2
        positions = (middles - low) / (high - low)
    term_of_cell = strongest_term(positions, terms)
    cuts = tuple(fine.bins.cuts[cell] for cell in cells[:-1][np.diff(term_of_cell) > 0])
    return Bins(feature, cuts=cuts), tuple(np.unique(term_of_cell).tolist())


def _weight(counts: Counts, weighting: Weighting) -> float:
    if weighting == "raw_auc":
        table = counts.weights[counts.bins.ordinary]
        aucs = [ordered_auc(table.sum(axis=1) - own, own) for own in table.T]
        return float(np.nan_to_num(aucs, nan=0.5).mean())
    auc = float(one_versus_rest_aucs(counts.effective).mean())
    return auc if weighting == "auc" else max(0.0, 2 * auc - 1)

"""Weighted counts by bin and class: the mergeable state behind every statistic."""

from dataclasses import dataclass, field
from typing import Any, Self

import numpy as np

from credit_models.binning.bins import Bins
from credit_models.binning.rules import BinningRule

# Weights are rounded to this step, so that their sums are exact and do not depend on the order of adding.
_WEIGHT_STEP = 2.0**-20
_THIN_ROWS = 30


@dataclass(frozen=True)
class Counts:
    """`weights[bin, class]`, with the lowest and highest encoded value met in each bin."""

    bins: Bins
    weights: np.ndarray
    lowest: np.ndarray
    highest: np.ndarray
    # The profile and the scorecard bin the same counts by the same rule, and the search is slow.
    learned: dict[BinningRule, Bins] = field(default_factory=dict, init=False, repr=False, compare=False)

    @classmethod
    def of(
        cls, bins: Bins, column: np.ndarray, labels: np.ndarray, weights: np.ndarray, n_classes: int
    ) -> Self:
        assigned = bins.assign(column)
        rounded = np.rint(weights / _WEIGHT_STEP) * _WEIGHT_STEP
        table = np.bincount(assigned * n_classes + labels, rounded, minlength=len(bins) * n_classes)
        lowest, highest = np.full(len(bins), np.inf), np.full(len(bins), -np.inf)
        known = np.where(np.isnan(column), 0.0, column)
        np.minimum.at(lowest, assigned, known)
        np.maximum.at(highest, assigned, known)
        return cls(bins, table.astype(np.float64).reshape(len(bins), n_classes), lowest, highest)

    def __add__(self, other: Self) -> Self:
        lowest, highest = np.minimum(self.lowest, other.lowest), np.maximum(self.highest, other.highest)
        return type(self)(self.bins, self.weights + other.weights, lowest, highest)

    @property
    def goods(self) -> np.ndarray:
        return self.weights[:, 0]

    @property
    def bads(self) -> np.ndarray:
        """Defaults of any severity."""
        return self.weights[:, 1:].sum(axis=1)

    @property
    def totals(self) -> np.ndarray:
        return self.weights.sum(axis=1)

    @property
    def thin(self) -> np.ndarray:
        """Which bins have rows, but too few to say how risky they are."""
        return (self.totals > 0) & (self.totals < _THIN_ROWS)

    @property
    def value_range(self) -> tuple[float, float]:
        """The lowest and highest ordinary value; (inf, -inf) if there was none."""
        ordinary = self.bins.ordinary
        return self.lowest[ordinary].min(initial=np.inf), self.highest[ordinary].max(initial=-np.inf)

    def regroup(self, bins: Bins) -> Self:
        """These counts in coarser bins, each of which must be a union of the present ones."""
        if bins.feature.categorical:
            members = [group[0] for group in self.bins.groups]
        elif set(bins.cuts) <= set(self.bins.cuts):
            members = np.searchsorted(bins.cuts, [*self.bins.cuts, np.inf], side="left").tolist()
        else:
            raise ValueError(f"The cuts for {bins.feature.name!r} are not among those it was counted on.")
        start = bins.ordinary.start
        ordinary = (
            bins.assign(np.array(members, float)) if bins.feature.categorical else np.add(members, start)
        )
        target = np.concatenate([np.arange(start), ordinary, [bins.unseen]]).astype(np.intp)
        weights = np.zeros((len(bins), self.weights.shape[1]))
        lowest, highest = np.full(len(bins), np.inf), np.full(len(bins), -np.inf)
        np.add.at(weights, target, self.weights)
        np.minimum.at(lowest, target, self.lowest)
        np.maximum.at(highest, target, self.highest)
        return type(self)(bins, weights, lowest, highest)

    def to_dict(self) -> dict[str, Any]:
        met = self.lowest <= self.highest
        return {
            "bins": self.bins.to_dict(),
            "weights": self.weights.tolist(),
            "ranges": [
                [low, high] if any_met else None
                for low, high, any_met in zip(self.lowest.tolist(), self.highest.tolist(), met, strict=True)
            ],
        }

    @classmethod
    def from_dict(cls, saved: dict[str, Any]) -> Self:
        lowest, highest = np.array([ends or [np.inf, -np.inf] for ends in saved["ranges"]]).T
        return cls(Bins.from_dict(saved["bins"]), np.array(saved["weights"]), lowest, highest)

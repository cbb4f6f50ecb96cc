"""Weighted counts by bin and class: the mergeable state behind every statistic."""

from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, Self

import numpy as np

from credit_models.binning.bins import Bins
from credit_models.binning.evidence import Evidence, ratio, squared_weights

# Weights and their squares are rounded to these steps, so that sums do not depend on the order of adding.
_WEIGHT_STEP, _SQUARE_STEP = 2.0**-20, 2.0**-30


@dataclass(frozen=True)
class Counts:
    """By bin and class: the `weights`, the number of loans (`rows`) and the sum of their squared weights.

    `lowest` and `highest` are the extreme encoded values met in each bin.
    """

    bins: Bins
    weights: np.ndarray
    rows: np.ndarray
    squares: np.ndarray
    lowest: np.ndarray
    highest: np.ndarray
    # The profile and the scorecard bin the same counts by the same rule, and the search is slow.
    learned: dict[str, Bins] = field(default_factory=dict, init=False, repr=False, compare=False)

    @classmethod
    def of(
        cls,
        bins: Bins,
        column: np.ndarray,
        labels: np.ndarray,
        weights: np.ndarray,
        n_classes: int,
        loans: np.ndarray | None = None,
    ) -> Self:
        """`weights` should average about 1 or more, as a `TrainingSet`'s do. `loans` is 1 a row by default."""
        assigned = bins.assign(column)
        slots = assigned * n_classes + labels

        def table(amounts: np.ndarray | None) -> np.ndarray:
            return (
                np.bincount(slots, amounts, len(bins) * n_classes).astype(np.float64).reshape(-1, n_classes)
            )

        if loans is None and (weights == 1).all():
            tables = [table(None)] * 3
        else:
            rounded = np.rint(weights / _WEIGHT_STEP) * _WEIGHT_STEP
            squares = np.ceil(squared_weights(rounded, loans) / _SQUARE_STEP) * _SQUARE_STEP
            tables = [table(rounded), table(weights > 0 if loans is None else loans), table(squares)]
        lowest, highest = np.full(len(bins), np.inf), np.full(len(bins), -np.inf)
        known = np.where(np.isnan(column), 0.0, column)
        np.minimum.at(lowest, assigned, known)
        np.maximum.at(highest, assigned, known)
        return cls.from_tables(bins, np.hstack(tables), lowest, highest)

    @classmethod
    def from_tables(cls, bins: Bins, tables: np.ndarray, lowest: np.ndarray, highest: np.ndarray) -> Self:
        weights, rows, squares = np.hsplit(tables, 3)
        return cls(bins, weights, rows, squares, lowest, highest)

    @property
    def tables(self) -> np.ndarray:
        """All that adds up, side by side."""
        return np.hstack([self.weights, self.rows, self.squares])

    def __add__(self, other: Self) -> Self:
        lowest, highest = np.minimum(self.lowest, other.lowest), np.maximum(self.highest, other.highest)
        return self.from_tables(self.bins, self.tables + other.tables, lowest, highest)

    def discounted(self, design_effect: float) -> Self:
        """The same rates, with this many rows giving the evidence of one."""
        return replace(self, squares=self.squares * design_effect)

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

    @cached_property
    def evidence(self) -> Evidence:
        """What the bins show of goods against bads, in loans' worth."""
        classes = self.weights.shape[1]
        two = self if classes == 2 else self.against_the_rest(list(range(1, classes)))
        goods, bads = two.effective.T
        squares = two.squares @ two._class_scales**2
        return Evidence(goods, bads, squares, float(goods.sum()), float(bads.sum()))

    @property
    def effective(self) -> np.ndarray:
        """`weights` with each class rescaled to its effective size: the table to test or to smooth."""
        return self.weights * self._class_scales

    @property
    def _class_scales(self) -> np.ndarray:
        return ratio(self.weights.sum(axis=0), self.squares.sum(axis=0))

    @cached_property
    def thin(self) -> np.ndarray:
        """Which bins have rows, but too few to say how risky they are."""
        return (self.totals > 0) & ~self.pooled.evidence.suffices[self.bins.hosts]

    def against_the_rest(self, classes: list[int]) -> Self:
        """Two classes: all the others, then these."""
        if classes == [1] and self.weights.shape[1] == 2:
            return self
        own = np.isin(np.arange(self.weights.shape[1]), classes)
        sides = np.kron(np.eye(3), np.column_stack([~own, own]))
        return self.from_tables(self.bins, self.tables @ sides, self.lowest, self.highest)

    @property
    def value_range(self) -> tuple[float, float]:
        """The lowest and highest ordinary value; (inf, -inf) if there was none."""
        ordinary = self.bins.ordinary
        return self.lowest[ordinary].min(initial=np.inf), self.highest[ordinary].max(initial=-np.inf)

    def regroup(self, bins: Bins) -> Self:
        """These counts in coarser bins, each of which must be a union of the present ones."""
        if not set(bins.cuts) <= set(self.bins.cuts):
            raise ValueError(f"The cuts for {bins.feature.name!r} are not among those it was counted on.")
        return self._moved(bins, self.bins.parents_in(bins))

    @property
    def pooled(self) -> Self:
        """With the rows of each placed value moved to the bin that it is scored with."""
        if not self.bins.placed:
            return self
        return replace(self._moved(self.bins, self.bins.hosts), lowest=self.lowest, highest=self.highest)

    def _moved(self, bins: Bins, target: np.ndarray) -> Self:
        tables = np.zeros((len(bins), self.tables.shape[1]))
        lowest, highest = np.full(len(bins), np.inf), np.full(len(bins), -np.inf)
        np.add.at(tables, target, self.tables)
        np.minimum.at(lowest, target, self.lowest)
        np.maximum.at(highest, target, self.highest)
        return self.from_tables(bins, tables, lowest, highest)

    def to_dict(self) -> dict[str, Any]:
        met = self.lowest <= self.highest
        return {
            "bins": self.bins.to_dict(),
            "weights": self.weights.tolist(),
            "rows": self.rows.tolist(),
            "squares": self.squares.tolist(),
            "ranges": [
                [low, high] if any_met else None
                for low, high, any_met in zip(self.lowest.tolist(), self.highest.tolist(), met, strict=True)
            ],
        }

    @classmethod
    def from_dict(cls, saved: dict[str, Any]) -> Self:
        lowest, highest = np.array([ends or [np.inf, -np.inf] for ends in saved["ranges"]]).T
        # Versions that stored only weights were fitted as if those counted loans.
        tables = np.hstack([saved.get(name, saved["weights"]) for name in ("weights", "rows", "squares")])
        return cls.from_tables(Bins.from_dict(saved["bins"]), tables, lowest, highest)

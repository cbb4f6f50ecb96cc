"""Encoded values as the complete, scaled numbers that regressions and networks need."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from scipy.sparse import csr_array
from scipy.special import ndtri

from credit_models.binning.bins import Bins
from credit_models.binning.prebins import fine_classing
from credit_models.binning.rules import BinningRule
from credit_models.features import Feature
from credit_models.training_set import TrainingSet

# The rarest categories beyond this many share a column.
MAX_INDICATORS = 50


@dataclass(frozen=True)
class Block:
    """One feature's columns: one for each bin that training `met`.

    The column of ordinary numbers holds their rank-normal `scores`, interpolated between `knots`; the others
    are indicators. A value unlike any in training leaves them all at 0.
    """

    bins: Bins
    met: list[int]
    knots: list[float]
    scores: list[float]

    @classmethod
    def learn(cls, feature: Feature, column: np.ndarray, weights: np.ndarray) -> Self:
        prebins = fine_classing(feature, column, weights, BinningRule())
        sizes = np.bincount(prebins.assign(column), weights, minlength=len(prebins))[prebins.ordinary]
        bins, knots, scores = Bins(feature), [], []
        if feature.categorical:
            codes = np.argsort(-sizes, kind="stable")[: np.count_nonzero(sizes)].tolist()
            groups = [(code,) for code in codes[:MAX_INDICATORS]] + [tuple(codes[MAX_INDICATORS:])]
            bins = Bins(feature, groups=tuple(filter(None, groups)))
        elif prebins.cuts:
            knots = list(prebins.cuts)
            scores = ndtri((np.cumsum(sizes) - sizes / 2)[:-1] / sizes.sum()).tolist()
        return cls(bins, np.unique(bins.assign(column)).tolist(), knots, scores)

    def entries(self, column: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """For each value, the one column that it sets and what it puts there."""
        assigned = self.bins.assign(column)
        place, known = np.zeros(len(self.bins), dtype=np.int32), np.zeros(len(self.bins))
        place[self.met], known[self.met] = np.arange(len(self.met)), 1.0
        amounts = known[assigned]
        if self.knots:
            scores = np.interp(column, self.knots, self.scores)
            amounts = np.where(assigned == self.bins.ordinary.start, scores, amounts)
        return place[assigned], amounts


@dataclass(frozen=True)
class Design:
    """A block of columns per feature."""

    blocks: Sequence[Block]

    @classmethod
    def learn(cls, data: TrainingSet) -> Self:
        data = data.take(data.weights > 0)
        columns = zip(data.features, data.values.T, strict=True)
        return cls([Block.learn(feature, column, data.weights) for feature, column in columns])

    def matrix(self, values: np.ndarray) -> csr_array:
        """Each row stores exactly one entry per feature, in their order, even where it is 0."""
        columns, amounts = np.empty(values.shape, dtype=np.int32), np.empty(values.shape)
        first = 0
        for position, block in enumerate(self.blocks):
            places, amounts[:, position] = block.entries(values[:, position])
            columns[:, position] = first + places
            first += len(block.met)
        starts = np.arange(len(values) + 1) * len(self.blocks)
        return csr_array((amounts.ravel(), columns.ravel(), starts), shape=(len(values), first))

    def to_dict(self) -> dict[str, Any]:
        return {"blocks": [{**vars(block), "bins": block.bins.to_dict()} for block in self.blocks]}

    @classmethod
    def from_dict(cls, saved: dict[str, Any]) -> Self:
        return cls([Block(**{**block, "bins": Bins.from_dict(block["bins"])}) for block in saved["blocks"]])

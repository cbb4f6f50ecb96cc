"""Grow a CHAID tree."""

import math
from collections import deque
from dataclasses import dataclass

import numpy as np

from credit_models.binning.bins import Bins
from credit_models.chaid.levels import predictor_levels
from credit_models.chaid.merging import Merging
from credit_models.chaid.significance import chi_squared, groupings, log_tail
from credit_models.chaid.tree import Node, Split, Tree
from credit_models.training_set import TrainingSet


@dataclass(frozen=True)
class Growth:
    """The rules of growth. Sizes and tests follow the rows' evidence, and a node's rates their weights."""

    max_depth: int
    min_parent: float
    min_child: float
    alpha_merge: float
    alpha_split: float
    bonferroni: bool
    intervals: int

    def __post_init__(self) -> None:
        for name in ("alpha_merge", "alpha_split"):
            if not 0 < getattr(self, name) <= 1:
                raise ValueError(f"{name} must be above 0 and at most 1, not {getattr(self, name)}.")
        for name, least in (("max_depth", 1), ("min_parent", 0), ("min_child", 0), ("intervals", 2)):
            if getattr(self, name) < least:
                raise ValueError(f"{name} must be at least {least}, not {getattr(self, name)}.")

    def grow(self, data: TrainingSet) -> Tree:
        data = data.take(data.weights > 0)
        levels = [
            predictor_levels(feature, column, data.weights, self.intervals)
            for feature, column in zip(data.features, data.values.T, strict=True)
        ]
        assigned = [
            bins.assign(column).astype(np.int32) for bins, column in zip(levels, data.values.T, strict=True)
        ]
        evidence, observed = data.evidence, data.observed
        nodes: list[Node] = []
        waiting = deque([(np.arange(len(data)), 0)])
        while waiting:
            rows, depth = waiting.popleft()
            labels, loans = data.labels[rows], evidence[rows]
            counts = np.bincount(labels, data.weights[rows], minlength=data.n_classes)
            candidates = []
            if depth < self.max_depth and loans.sum() >= self.min_parent and np.count_nonzero(counts) > 1:
                for position, bins in enumerate(levels):
                    cells = assigned[position][rows] * data.n_classes + labels
                    table = np.bincount(cells, loans, minlength=len(bins) * data.n_classes)
                    candidates.append(self._split(bins, table.reshape(len(bins), -1)))
            split = min(filter(None, candidates), key=lambda split: split.log_p, default=None)
            nodes.append(Node(counts.tolist(), split, float(observed[rows].sum())))
            if split:
                position = data.features.index(split.bins.feature)
                branches = split.branch_of_level[assigned[position][rows]]
                waiting.extend((rows[branches == branch], depth + 1) for branch in range(len(split.groups)))
        return Tree(nodes, (np.bincount(data.labels, evidence) / nodes[0].counts).tolist())

    def _split(self, bins: Bins, table: np.ndarray) -> Split | None:
        """This predictor's split, if it is significant."""
        observed = np.flatnonzero(table.sum(axis=1)).tolist()
        if len(observed) < 2:
            return None
        ordered = [] if bins.feature.categorical else [at for at in observed if at >= bins.ordinary.start]
        floating = observed[: len(observed) - len(ordered)]
        merging = Merging(table, self.alpha_merge, self.min_child)
        groups = merging.groups(ordered, floating)
        if len(groups) < 2:
            return None
        totals = merging.totals(groups)
        statistic, freedom = chi_squared(totals)
        log_p = float(log_tail(statistic, freedom))
        if self.bonferroni:
            log_p += math.log(groupings(len(ordered), len(floating), len(groups)))
        if log_p > math.log(self.alpha_split):
            return None
        largest = int(totals.sum(axis=1).argmax())
        return Split(bins, [sorted(group) for group in groups], largest, float(statistic), log_p)

"""A grown tree: where rows go, what each leaf predicts, and why."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Self

import numpy as np

from credit_models.binning.bins import Bins
from credit_models.features import Feature

# A node borrows this many rows at its parent's rates, so that no class has a probability of 0.
_BORROWED_ROWS = 2.0


@dataclass(frozen=True)
class Split:
    """`groups` holds the levels met in each branch. `log_p` includes the Bonferroni multiplier."""

    bins: Bins
    groups: list[list[int]]
    largest: int
    chi_squared: float
    log_p: float

    @cached_property
    def branch_of_level(self) -> np.ndarray:
        """An interval that held no rows joins the next one that did; other levels, the largest branch."""
        branches = np.full(len(self.bins), -1)
        for branch, group in enumerate(self.groups):
            branches[group] = branch
        intervals = branches[self.bins.ordinary]
        met = np.flatnonzero(intervals >= 0)
        if not self.bins.feature.categorical and len(met):
            following = np.searchsorted(met, np.arange(len(intervals))).clip(max=len(met) - 1)
            intervals[:] = intervals[met[following]]
        return np.where(branches < 0, self.largest, branches)

    def to_dict(self) -> dict[str, Any]:
        return {
            "feature": self.bins.feature.name,
            "groups": self.groups,
            "largest": self.largest,
            "chi_squared": self.chi_squared,
            "log_p": self.log_p,
        }


@dataclass(frozen=True)
class Node:
    """`counts` holds the training weight of each class, and `loans` the loans behind it. A leaf has no split."""

    counts: list[float]
    split: Split | None
    loans: float


class Tree:
    """Nodes in breadth-first order. Leaves are numbered from 0 in the same order.

    `worth` is the evidence, in loans, that a unit of each class's weight holds.
    """

    def __init__(self, nodes: Sequence[Node], worth: list[float] | None = None) -> None:
        self.nodes, self.worth = nodes, worth or [1.0] * len(nodes[0].counts)
        self.counts = np.array([node.counts for node in nodes])
        self.leaves = np.flatnonzero([node.split is None for node in nodes])
        self.leaf_sizes = self.counts[self.leaves].sum(axis=1)
        # Each split with the position of its node and those of its children.
        self.forks: list[tuple[int, Split, slice]] = []
        first = 1
        for position, node in enumerate(nodes):
            if node.split:
                self.forks.append((position, node.split, slice(first, first + len(node.split.groups))))
                first += len(node.split.groups)
        self.levels = {split.bins.feature.name: split.bins for _, split, _ in self.forks}

    def leaf_of(self, features: Sequence[Feature], values: np.ndarray) -> np.ndarray:
        """Each row's leaf, for encoded values with a column per entry of `features`."""
        assigned = {
            feature.name: self.levels[feature.name].assign(column)
            for feature, column in zip(features, values.T, strict=True)
            if feature.name in self.levels
        }
        rows_at = {0: np.arange(len(values))}
        for position, split, children in self.forks:
            rows = rows_at.pop(position)
            branches = split.branch_of_level[assigned[split.bins.feature.name][rows]]
            for branch in range(len(split.groups)):
                rows_at[children.start + branch] = rows[branches == branch]
        leaves = np.empty(len(values), dtype=np.intp)
        for leaf, position in enumerate(self.leaves.tolist()):
            leaves[rows_at[position]] = leaf
        return leaves

    @cached_property
    def leaf_probabilities(self) -> np.ndarray:
        loans = self.counts * self.worth
        sizes = loans.sum(axis=1, keepdims=True)
        shares = loans / sizes
        for position, _, children in self.forks:
            borrowed = _BORROWED_ROWS * shares[position]
            shares[children] = (loans[children] + borrowed) / (sizes[children] + _BORROWED_ROWS)
        rates = shares[self.leaves] / self.worth
        return rates if set(self.worth) == {1.0} else rates / rates.sum(axis=1, keepdims=True)

    def node_means(self, by_leaf: np.ndarray) -> np.ndarray:
        """For each node, the average over its training rows of a quantity that is known by leaf."""
        means = np.empty((len(self.nodes), *by_leaf.shape[1:]))
        means[self.leaves] = by_leaf
        for position, _, children in reversed(self.forks):
            means[position] = np.average(means[children], axis=0, weights=self.counts[children].sum(axis=1))
        return means

    def steps(self, features: Sequence[Feature], by_node: np.ndarray) -> np.ndarray:
        """Leaves by features: how far the splits on each feature move a quantity on the way from the root."""
        names = [feature.name for feature in features]
        steps = np.zeros((len(self.nodes), len(names), *by_node.shape[1:]))
        for position, split, children in self.forks:
            steps[children] = steps[position]
            steps[children, names.index(split.bins.feature.name)] += by_node[children] - by_node[position]
        return steps[self.leaves]

    def log_odds_steps(self, features: Sequence[Feature], leaf_probabilities: np.ndarray) -> np.ndarray:
        """`steps` of the log-odds of default. A feature that a leaf's rule never tests gets exactly 0."""
        means = self.node_means(leaf_probabilities)
        return self.steps(features, np.log(means[:, 1:].sum(axis=1) / means[:, 0]))

    def to_dict(self) -> dict[str, Any]:
        return {
            "worth": self.worth,
            "levels": [bins.to_dict() for bins in self.levels.values()],
            "nodes": [
                {**vars(node), "split": node.split.to_dict() if node.split else None} for node in self.nodes
            ],
        }

    @classmethod
    def from_dict(cls, saved: dict[str, Any]) -> Self:
        levels = {bins.feature.name: bins for bins in map(Bins.from_dict, saved["levels"])}

        def split(feature: str, **fields: Any) -> Split:
            return Split(levels[feature], **fields)

        return cls(
            [
                Node(
                    node["counts"],
                    split(**node["split"]) if node["split"] else None,
                    node.get("loans", sum(node["counts"])),
                )
                for node in saved["nodes"]
            ],
            saved.get("worth"),
        )

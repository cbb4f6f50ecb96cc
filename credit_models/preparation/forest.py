"""A fitted random forest as plain arrays, so that it is saved without pickle."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from sklearn.ensemble import RandomForestRegressor

from credit_models.features import LARGEST


@dataclass(frozen=True)
class Forest:
    """Each tree has arrays by node. `feature` is a position in `predictors`; a leaf is its own child."""

    predictors: list[str]
    depth: int
    trees: list[dict[str, np.ndarray]]

    @classmethod
    def of(cls, fitted: RandomForestRegressor, names: Sequence[str]) -> Self:
        grown = [estimator.tree_ for estimator in fitted.estimators_]
        used = np.unique(np.concatenate([tree.feature[tree.feature >= 0] for tree in grown]))
        trees = []
        for tree in grown:
            children = np.column_stack([tree.children_left, tree.children_right])
            trees.append(
                {
                    "feature": np.searchsorted(used, tree.feature),
                    # A split of missing values from all others has an infinite threshold, which JSON lacks.
                    "threshold": np.minimum(tree.threshold, LARGEST),
                    "missing_right": tree.missing_go_to_left == 0,
                    "children": np.where(children < 0, np.arange(tree.node_count)[:, None], children),
                    "value": tree.value[:, :, 0].copy(),
                }
            )
        return cls([names[position] for position in used], max(tree.max_depth for tree in grown), trees)

    def predict(self, columns: Mapping[str, np.ndarray], rows: np.ndarray) -> np.ndarray:
        """The given row positions by outputs."""
        # scikit-learn grew the trees on float32.
        inputs = np.array([columns[name][rows] for name in self.predictors], dtype=np.float32).T.ravel()
        starts = np.arange(len(rows)) * len(self.predictors)
        total = np.zeros((len(rows), self.trees[0]["value"].shape[1]))
        for tree in self.trees:
            node = np.zeros(len(rows), dtype=np.intp)
            for _ in range(self.depth):
                value = inputs[starts + tree["feature"][node]]
                right = (value > tree["threshold"][node]) | (np.isnan(value) & tree["missing_right"][node])
                node = tree["children"].ravel()[2 * node + right]
            total += tree["value"][node]
        return total / len(self.trees)

    def to_dict(self) -> dict[str, Any]:
        trees = [{name: array.tolist() for name, array in tree.items()} for tree in self.trees]
        return {"predictors": self.predictors, "depth": self.depth, "trees": trees}

    @classmethod
    def from_dict(cls, saved: dict[str, Any]) -> Self:
        trees = [{name: np.array(array) for name, array in tree.items()} for tree in saved["trees"]]
        return cls(saved["predictors"], saved["depth"], trees)

"""A feed-forward network on the leaves of a CHAID tree."""

from typing import Any

import numpy as np
import pandas as pd
from scipy.sparse import csr_array, eye_array, hstack
from scipy.special import softmax

from credit_models.chaid.model import Chaid
from credit_models.chaid.perceptron import Perceptron
from credit_models.estimator import AgeColumn, MissingRules, SpecialCodes
from credit_models.preparation.design import Design
from credit_models.training_set import TrainingSet

# Leaves alone leave nothing to overfit; with the features beside them there is plenty.
_L2_ON_LEAVES, _L2_WITH_FEATURES = 1e-4, 10.0
_STEPS_ON_LEAVES, _STEPS_WITH_FEATURES = 500, 200


class ChaidNetwork(Chaid):
    """Grows a tree as `Chaid` does, then trains a network on one indicator per leaf.

    Such a network can only learn the leaves' bad rates again. With `original_features` it also reads
    every feature, which is an extension of the published method.
    """

    def __init__(
        self,
        *,
        original_features: bool = False,
        hidden_units: int = 5,
        l2: float | None = None,
        max_depth: int = 3,
        min_parent: float = 100,
        min_child: float = 50,
        alpha_merge: float = 0.05,
        alpha_split: float = 0.05,
        bonferroni: bool = True,
        intervals: int = 10,
        calibrate: bool = True,
        special_codes: SpecialCodes = None,
        missing: MissingRules = None,
        age_column: AgeColumn = None,
    ) -> None:
        super().__init__(
            max_depth=max_depth,
            min_parent=min_parent,
            min_child=min_child,
            alpha_merge=alpha_merge,
            alpha_split=alpha_split,
            bonferroni=bonferroni,
            intervals=intervals,
            calibrate=calibrate,
            special_codes=special_codes,
            missing=missing,
            age_column=age_column,
        )
        self.original_features = original_features
        self.hidden_units = hidden_units
        self.l2 = l2

    @property
    def _leaf_decides(self) -> bool:
        return not self.original_features

    def _fit_raw(self, data: TrainingSet) -> None:
        if self.hidden_units < 1:
            raise ValueError(f"hidden_units must be at least 1, not {self.hidden_units}.")
        if self.l2 is not None and self.l2 < 0:
            raise ValueError(f"l2 must be at least 0, not {self.l2}.")
        super()._fit_raw(data)
        indicators = eye_array(len(self.tree_.leaves), format="csr")
        if self._leaf_decides:
            # A row per leaf and class, with the tree's smoothed counts as weights, stands for all rows.
            counts = self.tree_.leaf_probabilities * self.tree_.leaf_sizes[:, None]
            leaves, labels = np.indices(counts.shape).reshape(2, -1)
            self._train(indicators[leaves], labels, counts.ravel(), _L2_ON_LEAVES, _STEPS_ON_LEAVES)
            return
        self.design_ = Design.learn(data)
        originals = self.design_.matrix(data.values)
        inputs = hstack([originals, indicators[self.tree_.leaf_of(data.features, data.values)]], format="csr")
        self._train(inputs, data.labels, data.fit_weights, _L2_WITH_FEATURES, _STEPS_WITH_FEATURES)
        # What each feature's own columns give each hidden unit, for the average applicant.
        mean_drives = (data.weights @ inputs)[:, None] * self.network_.inner / data.weights.sum()
        starts = np.cumsum([0, *(len(block.met) for block in self.design_.blocks)])
        self.mean_drives_ = np.add.reduceat(mean_drives, starts)[:-1]

    def _train(
        self, inputs: csr_array, labels: np.ndarray, weights: np.ndarray, l2: float, steps: int
    ) -> None:
        l2 = l2 if self.l2 is None else self.l2
        self.network_ = Perceptron.fit(inputs, labels, weights, units=self.hidden_units, l2=l2, steps=steps)

    @property
    def _leaf_drives(self) -> np.ndarray:
        return self.network_.inner[-len(self.tree_.leaves) :]

    def _leaf_probabilities(self) -> np.ndarray:
        return softmax(self.network_.class_scores(self._leaf_drives), axis=1)

    def _drives(self, leaves: np.ndarray, originals: csr_array) -> np.ndarray:
        return originals @ self.network_.inner[: originals.shape[1]] + self._leaf_drives[leaves]

    def _raw_log_probabilities(self, values: np.ndarray) -> np.ndarray:
        if self._leaf_decides:
            return super()._raw_log_probabilities(values)
        leaves = self.tree_.leaf_of(self.features_, values)
        return self.network_.class_scores(self._drives(leaves, self.design_.matrix(values)))

    def _raw_assess(self, values: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        if self._leaf_decides:
            return super()._raw_assess(values)
        leaves, originals = self.tree_.leaf_of(self.features_, values), self.design_.matrix(values)
        drives, by_node = self._drives(leaves, originals), self.tree_.node_means(self._leaf_drives)
        slopes = self.network_.slopes(by_node[0] + self.mean_drives_.sum(axis=0), drives)
        # A feature moves the hidden units through its own columns and through the splits on it.
        through_tree = self.tree_.steps(self.features_, by_node) - self.mean_drives_
        columns, amounts = originals.indices.reshape(values.shape), originals.data.reshape(values.shape)
        contributions = np.empty(values.shape, order="F")
        for position in range(values.shape[1]):
            own = self.network_.inner[columns[:, position]] * amounts[:, position, None]
            contributions[:, position] = np.einsum("ru,ru->r", own + through_tree[leaves, position], slopes)
        return self.network_.class_scores(drives), contributions

    def describe(self) -> dict[str, pd.DataFrame]:
        inputs, units = self.network_.inner.shape
        leaves = len(self.tree_.leaves)
        shape = {"leaf_inputs": [leaves], "feature_inputs": [inputs - leaves], "hidden_units": [units]}
        return {**super().describe(), "Network": pd.DataFrame(shape)}

    def _raw_state(self) -> dict[str, Any]:
        state = {**super()._raw_state(), "network": self.network_.to_dict()}
        if self.original_features:
            state |= {"design": self.design_.to_dict(), "mean_drives": self.mean_drives_.tolist()}
        return state

    def _restore_raw(self, state: dict[str, Any]) -> None:
        super()._restore_raw(state)
        self.network_ = Perceptron.from_dict(state["network"])
        if self.original_features:
            self.design_, self.mean_drives_ = (
                Design.from_dict(state["design"]),
                np.array(state["mean_drives"]),
            )

"""Kass's chi-squared automatic interaction detection."""

from dataclasses import fields
from typing import Any

import numpy as np
import pandas as pd
from scipy.special import expit, logit

from credit_models.binning.bins import Bins
from credit_models.calibration import CalibratedModel, step_log_odds
from credit_models.chaid.growth import Growth
from credit_models.chaid.rules import leaf_table, split_table
from credit_models.chaid.tree import Tree
from credit_models.estimator import AgeColumn, MissingRules, SpecialCodes
from credit_models.training_set import TrainingSet


class Chaid(CalibratedModel):
    """A tree that merges each predictor's similar levels and splits on the most significant predictor."""

    def __init__(
        self,
        *,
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
        self.max_depth = max_depth
        self.min_parent = min_parent
        self.min_child = min_child
        self.alpha_merge = alpha_merge
        self.alpha_split = alpha_split
        self.bonferroni = bonferroni
        self.intervals = intervals
        self.calibrate = calibrate
        self.special_codes = special_codes
        self.missing = missing
        self.age_column = age_column

    @property
    def _leaf_decides(self) -> bool:
        """Whether all applicants in a leaf get one PD."""
        return True

    def _fit(self, data: TrainingSet) -> None:
        super()._fit(data)
        if self._leaf_decides:
            # Measured from the root, a feature that an applicant's rule never tests cannot be a reason.
            self.mean_contributions_ = np.zeros(len(self.features_))
            self.mean_log_odds_ = float(logit(1 - self.tree_.node_means(self._leaf_probabilities())[0, 0]))

    def _fit_raw(self, data: TrainingSet) -> None:
        self.tree_ = Growth(**{field.name: getattr(self, field.name) for field in fields(Growth)}).grow(data)
        used = tuple(feature for feature in data.features if feature.name in self.tree_.levels)
        # Scoring needs a column to count its rows by, even when the tree found no split.
        self.features_ = used if used and self._leaf_decides else data.features

    def _levels(self, position: int) -> Bins | None:
        return self.tree_.levels.get(self.features_[position].name) if self._leaf_decides else None

    def _leaf_probabilities(self) -> np.ndarray:
        return self.tree_.leaf_probabilities

    def _raw_log_probabilities(self, values: np.ndarray) -> np.ndarray:
        return np.log(self._leaf_probabilities())[self.tree_.leaf_of(self.features_, values)]

    def _raw_assess(self, values: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        leaves, by_leaf = self.tree_.leaf_of(self.features_, values), self._leaf_probabilities()
        return np.log(by_leaf)[leaves], self.tree_.log_odds_steps(self.features_, by_leaf)[leaves]

    def _raw_contributions(self, values: np.ndarray) -> np.ndarray:
        return self._raw_assess(values)[1]

    def apply(self, X: Any) -> np.ndarray:
        """Each row's leaf, as numbered in `describe`."""
        values = self.encode(X)
        return self.tree_.leaf_of(self.features_, values) + 1

    def describe(self) -> dict[str, pd.DataFrame]:
        replaced = {
            feature.name: np.append(self.neutral_values(position), [np.nan] if feature.missing else [])
            for position, feature in enumerate(self.features_)
        }
        leaves = leaf_table(self.tree_, replaced)
        if self._leaf_decides:
            leaves["pd"] = expit(self._calibrated(step_log_odds(np.log(self._leaf_probabilities())))[:, 0])
        return {"Leaves": leaves, "Splits": split_table(self.tree_, replaced)}

    def _raw_state(self) -> dict[str, Any]:
        return {"tree": self.tree_.to_dict()}

    def _restore_raw(self, state: dict[str, Any]) -> None:
        self.tree_ = Tree.from_dict(state["tree"])

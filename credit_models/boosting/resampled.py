"""SM-XGBoost (Zong 2025): boosted trees on rows that SMOTEENN has rebalanced."""

from typing import Any

import numpy as np
import pandas as pd

from credit_models.boosting.chain import Chain, Settings, check_options
from credit_models.boosting.coding import Coding
from credit_models.boosting.forest import Forest
from credit_models.calibration import CalibratedModel
from credit_models.estimator import AgeColumn, MissingRules, SpecialCodes
from credit_models.safeguards.stand_ins import with_each
from credit_models.training_set import TrainingSet

# SMOTE's six rows must remain when a fifth is set aside for calibration.
_MIN_ROWS_PER_CLASS = 8


class ResampledBoostedTrees(CalibratedModel):
    """Codes and standardises the features, resamples, boosts, and calibrates on untouched rows.

    `coding` is `label` or `one_hot`. With `resample`, it spans the study's four-way ablation. The trees
    have XGBoost's own defaults, as in the study.
    """

    def __init__(
        self,
        *,
        coding: str = "label",
        resample: bool = True,
        trees: int = 100,
        depth: int = 6,
        learning_rate: float = 0.3,
        calibrate: bool = True,
        seed: int = 0,
        special_codes: SpecialCodes = None,
        missing: MissingRules = None,
        age_column: AgeColumn = None,
    ) -> None:
        self.coding = coding
        self.resample = resample
        self.trees = trees
        self.depth = depth
        self.learning_rate = learning_rate
        self.calibrate = calibrate
        self.seed = seed
        self.special_codes = special_codes
        self.missing = missing
        self.age_column = age_column

    def _fit(self, data: TrainingSet) -> None:
        if self.resample and self.calibrate:
            data.require_rows_per_class(_MIN_ROWS_PER_CLASS, "SMOTE with calibration")
        super()._fit(data)

    def _fit_raw(self, data: TrainingSet) -> None:
        # Imported here so that a scoring worker loads neither XGBoost nor imbalanced-learn.
        from credit_models.boosting.smoteenn import rebalance
        from credit_models.boosting.training import Problem, grow

        check_options(self.trees, self.depth, self.learning_rate)
        if self.coding not in ("label", "one_hot"):
            raise ValueError(f"coding must be label or one_hot, not {self.coding!r}.")
        data = data.take(data.weights > 0)
        self.coding_ = Coding.fit(data, one_hot=self.coding == "one_hot")
        matrix, labels, weights = self.coding_.matrix(data.values), data.labels, data.fit_weights
        if self.resample:
            matrix, labels, weights = rebalance(matrix, data, self.seed)
        self.class_rows_ = [np.bincount(data.labels).tolist(), np.bincount(labels).tolist()]
        settings = Settings(
            self.trees, self.depth, self.learning_rate, l2=1, min_leaf_weight=1, row_share=1, column_share=1
        )
        forests = []
        for step in range(data.n_classes - 1):
            problem = Problem(matrix, labels > step, weights, [False] * matrix.shape[1], (), self.seed)
            forests.append(Forest(grow(problem.take(labels >= step), settings)))
        self.chain_ = Chain(forests, [settings] * len(forests))

    def _raw_log_probabilities(self, values: np.ndarray) -> np.ndarray:
        return np.log(self.chain_.probabilities(self.coding_.matrix(values)))

    def _raw_assess(self, values: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        probabilities, contributions = self.chain_.assess(self.coding_.matrix(values), self.coding_.owners)
        return np.log(probabilities), contributions

    def _raw_contributions(self, values: np.ndarray) -> np.ndarray:
        return self._raw_assess(values)[1]

    def _risks(self, values: np.ndarray, position: int, candidates: np.ndarray) -> np.ndarray:
        examples = self.coding_.matrix(with_each(values[:1], position, candidates))
        return self.chain_.risks(self.coding_.matrix(values), self.coding_.owners, position, examples)

    def describe(self) -> dict[str, pd.DataFrame]:
        before, after = self.class_rows_
        resampling = pd.DataFrame({"class": self.classes_, "rows_before": before, "rows_after": after})
        return {**self.chain_.describe(self.features_, self.coding_.owners), "Resampling": resampling}

    def _raw_state(self) -> dict[str, Any]:
        return {**self.chain_.to_dict(), "coding": self.coding_.to_dict(), "class_rows": self.class_rows_}

    def _restore_raw(self, state: dict[str, Any]) -> None:
        self.chain_ = Chain.from_dict(state)
        self.coding_ = Coding.from_dict(self.features_, state["coding"])
        self.class_rows_ = state["class_rows"]

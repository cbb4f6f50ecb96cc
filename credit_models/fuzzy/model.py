"""Naive Bayes on fuzzy terms, with each feature weighted by its multi-class AUC."""

from typing import Any

import numpy as np
import pandas as pd
from sklearn.utils import Tags

from credit_models.bayes.evidence import EvidenceModel, log_prior
from credit_models.binning.bins import Bins
from credit_models.binning.prebins import fine_counts
from credit_models.binning.rules import BinningRule
from credit_models.estimator import AgeColumn, MissingRules, SpecialCodes
from credit_models.fuzzy.features import FuzzyFeature, Scaling, Weighting
from credit_models.fuzzy.terms import triangles
from credit_models.training_set import TrainingSet


class FuzzyBayes(EvidenceModel):
    """Puts each number on [0, 1] by `scaling`, and reads it as the strongest of `terms` triangular terms.

    `weighting` is the mean one-versus-rest AUC of a feature's levels (`auc`), twice its excess over a half
    (`gini`), or the mean AUC of the levels in their own order (`raw_auc`).
    """

    def __init__(
        self,
        *,
        terms: int = 3,
        scaling: Scaling = "rank",
        weighting: Weighting = "auc",
        calibrate: bool = True,
        special_codes: SpecialCodes = None,
        missing: MissingRules = None,
        age_column: AgeColumn = None,
    ) -> None:
        self.terms = terms
        self.scaling = scaling
        self.weighting = weighting
        self.calibrate = calibrate
        self.special_codes = special_codes
        self.missing = missing
        self.age_column = age_column

    def learn_features(self, data: TrainingSet) -> list[FuzzyFeature]:
        """Each feature's levels and weight, from the counts of the whole training part if it has them."""
        return [
            FuzzyFeature.fit(
                fine_counts(data, position, BinningRule()), self.terms, self.scaling, self.weighting
            )
            for position in range(len(data.features))
        ]

    def _fit(self, data: TrainingSet) -> None:
        # The rows lose their counts when calibration splits them, so the features are settled first.
        self.fuzzy_features_ = self.learn_features(data)
        super()._fit(data)

    def _fit_raw(self, data: TrainingSet) -> None:
        self.log_prior_ = log_prior(data)
        self.evidence_ = evidence_tables(self.fuzzy_features_, data, self._class_scales(data))

    def _levels(self, position: int) -> Bins:
        return self.fuzzy_features_[position].bins

    def _evidence(self, values: np.ndarray) -> np.ndarray:
        columns = zip(self.fuzzy_features_, self.evidence_, values.T, strict=True)
        terms = [table.T.take(fuzzy.bins.assign(column), axis=1) for fuzzy, table, column in columns]
        return np.stack(terms, axis=1)

    def describe(self) -> dict[str, pd.DataFrame]:
        names = [feature.name for feature in self.features_]
        weights = pd.DataFrame({"feature": names, "weight": [fuzzy.weight for fuzzy in self.fuzzy_features_]})
        levels = [self._level_table(*pair) for pair in zip(self.fuzzy_features_, self.evidence_, strict=True)]
        return {
            "Weights": weights.sort_values("weight", ascending=False, kind="stable", ignore_index=True),
            "Levels": pd.concat(levels, ignore_index=True),
        }

    def _level_table(self, fuzzy: FuzzyFeature, evidence: np.ndarray) -> pd.DataFrame:
        incentres, terms = np.full(len(fuzzy.bins), np.nan), triangles(self.terms)
        if fuzzy.terms:
            incentres[fuzzy.bins.ordinary] = [terms[term].incentre for term in fuzzy.terms]
        table = pd.DataFrame(
            {"feature": fuzzy.bins.feature.name, "level": fuzzy.bins.labels, "incentre": incentres}
        )
        for label, column in zip(self.classes_[1:], evidence.T[1:], strict=True):
            table[f"log-odds of class {label}"] = column - evidence[:, 0]
        return table

    def _raw_state(self) -> dict[str, Any]:
        return {
            "indices": [fuzzy.to_dict() for fuzzy in self.fuzzy_features_],
            "log_prior": self.log_prior_.tolist(),
            "evidence": [table.tolist() for table in self.evidence_],
        }

    def _restore_raw(self, state: dict[str, Any]) -> None:
        self.fuzzy_features_ = list(map(FuzzyFeature.from_dict, state["indices"]))
        self.log_prior_ = np.array(state["log_prior"])
        self.evidence_ = list(map(np.array, state["evidence"]))

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        # Three terms per feature are too coarse for scikit-learn's bar on two features.
        tags.classifier_tags.poor_score = True
        return tags


def evidence_tables(
    features: list[FuzzyFeature], data: TrainingSet, scales: np.ndarray | float = 1.0
) -> list[np.ndarray]:
    """For each feature, bins by classes: its term in each class's score, counted on these rows."""
    return [
        fuzzy.evidence(data.count(fuzzy.bins, column).effective * scales)
        for fuzzy, column in zip(features, data.values.T, strict=True)
    ]

"""The interface that every kind of model shares."""

from abc import ABC, abstractmethod
from typing import Any, Self

import numpy as np
import pandas as pd
from sklearn.base import ClassifierMixin
from sklearn.utils import check_consistent_length, column_or_1d
from threadpoolctl import threadpool_limits

from credit_models.age import require_ages
from credit_models.binning.statistics import ordered_auc, tied
from credit_models.errors import DataError
from credit_models.features import Feature
from credit_models.frames import AgeColumn, FrameEstimator, MissingRules, SpecialCodes, index_of
from credit_models.training_set import TrainingSet

__all__ = ["AgeColumn", "CreditModel", "MissingRules", "SpecialCodes"]


class CreditModel(ClassifierMixin, FrameEstimator, ABC):
    """A scikit-learn classifier for mixed columns with missing values. The first class is the good one.

    A kind implements `_fit`, `probabilities`, `risk_contributions`, `describe`, `_state` and `_restore`,
    all on encoded values (see `credit_models.features`). Its options are plain JSON values. `features_`
    lists the inputs that the fitted model reads, and `_fit` may narrow it.

    Every kind takes three options about the columns of X. `special_codes` and `missing` are by column name.
    `age_column` names the columns under the age rule; None finds them by name, and False says there are none.
    """

    classes_: np.ndarray

    @abstractmethod
    def _fit(self, data: TrainingSet) -> None: ...

    @abstractmethod
    def probabilities(self, values: np.ndarray) -> np.ndarray:
        """Rows by classes, for encoded values with a column per entry of `features_`."""

    @abstractmethod
    def risk_contributions(self, values: np.ndarray) -> np.ndarray:
        """Rows by `features_`: the log-odds of default that each adds, against the average applicant."""

    @abstractmethod
    def describe(self) -> dict[str, pd.DataFrame]:
        """What was learned, as titled tables for people to read."""

    @abstractmethod
    def _state(self) -> dict[str, Any]:
        """What was learned, as JSON values. A key that ends in `.json` is stored as a file of its own."""

    @abstractmethod
    def _restore(self, state: dict[str, Any]) -> None: ...

    def assess(self, values: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Probabilities and contributions together. Kinds override this to share work between them."""
        return self.probabilities(values), self.risk_contributions(values)

    def thin_values(self) -> list[np.ndarray] | None:
        """For each of `features_`, the encoded values that it had too few rows of. None if its bins say."""
        return None

    def fit_encoded(self, data: TrainingSet) -> Self:
        """Fit on rows that are already encoded."""
        present = np.unique(data.labels[data.weights > 0])
        if len(present) < 2:
            raise DataError("The training rows hold only one class; a model needs goods and bads.")
        data.require_rows_per_class(1, "A model")
        for feature, column in zip(data.features, data.values.T, strict=True):
            if feature.is_age:
                require_ages(feature, column)
        self.classes_ = np.arange(data.n_classes)
        self.features_ = data.features
        # Threads add up in another order, so the model's last digits would depend on the machine's cores.
        with threadpool_limits(1, user_api="blas"):
            self._fit(data)
        return self

    def fit(self, X: Any, y: Any, sample_weight: Any = None, counts: Any = None) -> Self:
        """`sample_weight` sets rates, and its scale means nothing. `counts` says how many loans each row is."""
        data, classes = self._training_set(X, y, sample_weight, counts)
        self.fit_encoded(data)
        self.classes_ = classes
        return self

    def predict_proba(self, X: Any) -> np.ndarray:
        values = self.encode(X)
        return self.probabilities(values)

    def predict(self, X: Any) -> np.ndarray:
        """The likeliest class. For decisions that weigh costs, see `credit_models.scoring.policy`."""
        likeliest = self.predict_proba(X).argmax(axis=1)
        return self.classes_[likeliest]

    def score(self, X: Any, y: Any = None, sample_weight: Any = None) -> float:
        """The AUC of the PD, which searches and cross-validation then go by.

        It replaces scikit-learn's accuracy, which is highest for approving everyone where defaults are rare.
        """
        if y is None:
            raise TypeError(
                "score(X, y) gives the AUC, as scikit-learn expects. For each applicant, use predict_proba(X), "
                "or a scorecard's credit_score(X) and points(X)."
            )
        default, y = 1 - self.predict_proba(X)[:, 0], column_or_1d(y)
        if unknown := set(np.unique(y).tolist()) - set(self.classes_.tolist()):
            raise ValueError(f"y holds {unknown.pop()!r}, but the classes are {self.classes_.tolist()}.")
        weights = np.ones(len(y)) if sample_weight is None else np.asarray(sample_weight, np.float64)
        check_consistent_length(default, y, weights)
        bad = y != self.classes_[0]
        return ordered_auc(*tied(default, weights * ~bad, weights * bad))

    def contributions(self, X: Any) -> pd.DataFrame:
        """`risk_contributions` for a frame."""
        values = self.encode(X)
        names = [feature.name for feature in self.features_]
        return pd.DataFrame(self.risk_contributions(values), columns=names, index=index_of(X))

    def to_dict(self) -> dict[str, Any]:
        """The fitted model as JSON values; `credit_models.kinds.load_model` reads them back."""
        return {
            "estimator": type(self).__name__,
            "options": self.get_params(deep=False),
            "classes": self.classes_.tolist(),
            "features": [feature.to_dict() for feature in self.features_],
            "state": self._state(),
        }

    @classmethod
    def from_dict(cls, saved: dict[str, Any]) -> Self:
        model = cls(**saved["options"])
        model.classes_ = np.array(saved["classes"])
        model.features_ = tuple(map(Feature.from_dict, saved["features"]))
        model._restore(saved["state"])
        return model

"""The interface that every kind of model shares."""

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any, Literal, Self

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils import Tags, check_array, check_consistent_length, column_or_1d
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import _check_sample_weight, check_is_fitted, validate_data
from threadpoolctl import threadpool_limits

from credit_models.age import looks_like_age, require_ages, reveals_age
from credit_models.errors import DataError
from credit_models.features import ELDERLY_FROM, Feature, encode_frame, infer_feature
from credit_models.outcomes import require_good_first
from credit_models.training_set import TrainingSet

SpecialCodes = Mapping[str, Sequence[float]] | None
AgeColumn = str | Sequence[str] | Literal[False] | None
MissingRules = Mapping[str, Literal["worst", "neutral"]] | None


def index_of(X: Any) -> pd.Index | None:
    return X.index if isinstance(X, pd.DataFrame) else None


class CreditModel(ClassifierMixin, BaseEstimator, ABC):
    """A scikit-learn classifier for mixed columns with missing values. The first class is the good one.

    A kind implements `_fit`, `probabilities`, `risk_contributions`, `describe`, `_state` and `_restore`,
    all on encoded values (see `credit_models.features`). Its options are plain JSON values. `features_`
    lists the inputs that the fitted model reads, and `_fit` may narrow it.

    Every kind takes three options about the columns of X. `special_codes` and `missing` are by column name.
    `age_column` names the columns under the age rule; None finds them by name, and False says there are none.
    """

    special_codes: SpecialCodes = None
    missing: MissingRules = None
    age_column: AgeColumn = None
    features_: tuple[Feature, ...]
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
        frame = self._frame(X, reset=True)
        if y is None:
            raise ValueError(f"{type(self).__name__} requires y to be passed, but the target y is None.")
        y = check_array(column_or_1d(y, warn=True), ensure_2d=False, dtype=None, input_name="y")
        check_consistent_length(frame, y)
        check_classification_targets(y)
        weights, loans = (
            _check_sample_weight(each, y, dtype=np.float64, ensure_non_negative=True)
            for each in (sample_weight, counts)
        )
        if (loans % 1).any():
            raise ValueError("counts must be whole numbers of loans. Give other weights as sample_weight.")
        kept = weights * loans > 0
        frame, y, weights, loans = frame[kept], y[kept], (weights * loans)[kept], loans[kept]
        classes, labels = np.unique(y, return_inverse=True)
        require_good_first(classes, labels, weights)
        features = self._features_of(frame)
        keys = np.arange(len(frame), dtype=np.uint64)
        values = encode_frame(features, frame)
        counted = None if counts is None else loans
        self.fit_encoded(TrainingSet(features, values, labels, weights, keys, len(classes), loans=counted))
        self.classes_ = classes
        return self

    def _features_of(self, frame: pd.DataFrame) -> tuple[Feature, ...]:
        codes, missing, ages = self.special_codes or {}, self.missing or {}, self._ages_in(list(frame))
        for option, names in (("special_codes", codes), ("missing", missing), ("age_column", ages)):
            if unknown := set(names) - set(frame.columns):
                raise ValueError(f"{option} names columns that X lacks: {sorted(unknown)}.")
        if wrong := set(missing.values()) - {"worst", "neutral"}:
            raise ValueError(f"missing must be worst or neutral for each column, not {wrong.pop()!r}.")
        return tuple(
            replace(
                infer_feature(name, column, codes.get(name, ())),
                missing=missing.get(name),
                is_age=name in ages,
            ).with_vocabulary(column)
            for name, column in frame.items()
        )

    def _ages_in(self, names: list[str]) -> Sequence[str]:
        given = [self.age_column] if isinstance(self.age_column, str) else self.age_column
        if given is True:
            raise ValueError("age_column must be a column's name, a list of names, None or False.")
        if given is not None and not given:
            return []
        ages = given or list(filter(looks_like_age, names))
        if hidden := [name for name in names if reveals_age(name) and name not in ages]:
            raise DataError(
                f"{hidden[0]!r} seems to give an age, so it could count against applicants of {ELDERLY_FROM} "
                "and over. Replace it by the age in years or, where the law allows it, set age_column=False."
            )
        return ages

    def predict_proba(self, X: Any) -> np.ndarray:
        values = self.encode(X)
        return self.probabilities(values)

    def predict(self, X: Any) -> np.ndarray:
        """The likeliest class. For decisions that weigh costs, see `credit_models.scoring.policy`."""
        likeliest = self.predict_proba(X).argmax(axis=1)
        return self.classes_[likeliest]

    def contributions(self, X: Any) -> pd.DataFrame:
        """`risk_contributions` for a frame."""
        values = self.encode(X)
        names = [feature.name for feature in self.features_]
        return pd.DataFrame(self.risk_contributions(values), columns=names, index=index_of(X))

    def encode(self, X: Any) -> np.ndarray:
        check_is_fitted(self, "features_")
        return encode_frame(self.features_, self._frame(X, reset=False))

    def _frame(self, X: Any, *, reset: bool) -> pd.DataFrame:
        named = isinstance(X, pd.DataFrame) and all(isinstance(name, str) for name in X.columns)
        if not isinstance(X, pd.DataFrame):
            X = check_array(X, dtype=None, ensure_all_finite=False)
        # Once fitted, columns are found by name, so their order and any extra ones do not matter.
        if reset or not named:
            validate_data(self, X, reset=reset, skip_check_array=True)
        if named:
            return X
        names = getattr(self, "feature_names_in_", [f"x{position}" for position in range(X.shape[1])])
        return pd.DataFrame(X).set_axis(list(names), axis=1)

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

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = True
        tags.input_tags.string = True
        return tags

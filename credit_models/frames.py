"""How an estimator reads what scikit-learn's callers give it: frames or arrays, labels and weights."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any, Literal

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator
from sklearn.utils import Tags, check_array, check_consistent_length, column_or_1d
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import _check_sample_weight, check_is_fitted, validate_data

from credit_models.age import looks_like_age, reveals_age
from credit_models.errors import DataError
from credit_models.features import ELDERLY_FROM, Feature, encode_frame, infer_feature
from credit_models.outcomes import require_good_first
from credit_models.training_set import TrainingSet

SpecialCodes = Mapping[str, Sequence[float]] | None
AgeColumn = str | Sequence[str] | Literal[False] | None
MissingRules = Mapping[str, Literal["worst", "neutral"]] | None


def index_of(X: Any) -> pd.Index | None:
    return X.index if isinstance(X, pd.DataFrame) else None


class FrameEstimator(BaseEstimator):
    """Takes mixed columns with missing values. `features_` lists those that it reads once fitted."""

    special_codes: SpecialCodes = None
    missing: MissingRules = None
    age_column: AgeColumn = None
    features_: tuple[Feature, ...]

    def _training_set(
        self, X: Any, y: Any, sample_weight: Any, counts: Any
    ) -> tuple[TrainingSet, np.ndarray]:
        """The encoded rows, and the classes in the order of their labels."""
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
        return TrainingSet(features, values, labels, weights, keys, len(classes), loans=counted), classes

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

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = True
        tags.input_tags.string = True
        return tags

"""Any kind of model, behind cleaning and imputation."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any, Literal, get_args

import numpy as np
import pandas as pd
from sklearn.base import clone
from sklearn.utils import Tags, get_tags
from sklearn.utils.validation import check_is_fitted

from credit_models.binning.bins import number_label
from credit_models.errors import DataError
from credit_models.estimator import AgeColumn, CreditModel, MissingRules, SpecialCodes
from credit_models.features import Feature, encode_frame
from credit_models.kinds import load_model
from credit_models.preparation.cleaning import Cleaning, Ranges, require_features, tukey_fences
from credit_models.preparation.imputation import Fill, constant_fill, filled, forest_fill, predictor_columns
from credit_models.training_set import TrainingSet
from credit_models.unrolling import unrolled

Imputation = Literal["median", "mode", "random_forest"]


class Prepared(CreditModel):
    """Drops rows from training, fills missing values, and fits a copy of `model` as `model_`.

    Every row is scored, whether or not it would have been dropped. `keep_ranges` includes its ends, and
    overrides the fences that `outlier_iqr` sets. Special codes are those of `model`; they are never filled
    and never outliers. A column with a `missing` rule is not filled, and no fill is predicted from an age.
    """

    def __init__(
        self,
        model: CreditModel,
        *,
        impute: Imputation | None = None,
        impute_columns: Sequence[str] | None = None,
        forest_trees: int = 50,
        forest_depth: int = 6,
        keep_ranges: Ranges | None = None,
        outlier_iqr: float | None = None,
        drop_missing: Sequence[str] = (),
        drop_duplicates: bool = False,
    ) -> None:
        self.model = model
        self.impute = impute
        self.impute_columns = impute_columns
        self.forest_trees = forest_trees
        self.forest_depth = forest_depth
        self.keep_ranges = keep_ranges
        self.outlier_iqr = outlier_iqr
        self.drop_missing = drop_missing
        self.drop_duplicates = drop_duplicates

    @property
    def special_codes(self) -> SpecialCodes:  # type: ignore[override]
        return self.model.special_codes

    @property
    def missing(self) -> MissingRules:  # type: ignore[override]
        return self.model.missing

    @property
    def age_column(self) -> AgeColumn:  # type: ignore[override]
        return self.model.age_column

    def _fit(self, data: TrainingSet) -> None:
        if isinstance(self.model, Prepared):
            raise ValueError("Prepared cannot wrap another Prepared. Give all the options to one.")
        if self.impute not in (None, *get_args(Imputation)):
            raise ValueError(f"impute {self.impute!r} is not one of {', '.join(get_args(Imputation))}.")
        if self.impute_columns and not self.impute:
            raise ValueError("impute_columns needs a method: set impute too.")
        require_features("impute_columns", self.impute_columns or (), data.features)
        ruled = [
            each.name for each in data.features if each.missing and each.name in (self.impute_columns or ())
        ]
        if ruled:
            raise ValueError(
                f"{ruled[0]!r} has a `missing` rule and is in impute_columns. Remove one of them."
            )
        data = self._clean(data)
        fills = self._learn_fills(data) if self.impute else {}
        gaps = dict(zip(data.features, np.isnan(data.values).sum(axis=0).tolist(), strict=True))
        if fills:
            data = replace(data, values=filled(fills, data.features, data.values), counts=None)
        self.model_ = clone(self.model).fit_encoded(data)
        used = [feature for feature in self.model_.features_ if feature.name in fills]
        self.fills_ = {feature.name: fills[feature.name] for feature in used}
        self.filled_ = [_fill_summary(feature, fills[feature.name], gaps[feature]) for feature in used]
        predictors = {name for fill in self.fills_.values() for name in fill.predictors}
        predictors -= {feature.name for feature in self.model_.features_}
        # The inner model's features come first, so that its columns are a slice of ours.
        self.features_ = (
            *self.model_.features_,
            *(each for each in data.features if each.name in predictors),
        )

    def _clean(self, data: TrainingSet) -> TrainingSet:
        fences = {} if self.outlier_iqr is None else tukey_fences(data, self.outlier_iqr)
        ranges = {**fences, **(self.keep_ranges or {})}
        self.cleaning_ = Cleaning(data.features, ranges, self.drop_missing or (), self.drop_duplicates)
        failures = self.cleaning_.failures(data.values, data.labels)
        self.dropped_: list[dict[str, Any]] = []
        if not failures:
            return data
        dropped = np.any(list(failures.values()), axis=0)
        for rule, rows in {**failures, "any rule": dropped}.items():
            share = float(np.average(rows, weights=data.weights))
            bads = int((rows & data.bad).sum())
            self.dropped_.append({"rule": rule, "rows": int(rows.sum()), "bads": bads, "share": share})
        kept = data.take(~dropped)
        left = np.bincount(kept.labels, kept.weights, minlength=data.n_classes)
        if not left.all():
            worst = max(self.dropped_[:-1], key=lambda entry: entry["rows"])
            raise DataError(
                f"Cleaning leaves no training rows of class {left.argmin()}. "
                f"The rule that drops most is: {worst['rule']} ({worst['rows']:,} of {len(data):,} rows)."
            )
        return kept

    def _learn_fills(self, data: TrainingSet) -> dict[str, Fill]:
        data = unrolled(data.take(data.weights > 0))
        columns, fills = predictor_columns(data.features, data.values), {}
        # Through a fill, age would reach the PD where the age rule cannot see it.
        ageless = {each.name: columns[each.name] for each in data.features if not each.is_age}
        for feature in data.features:
            column = columns[feature.name]
            wanted = self.impute_columns is None or feature.name in self.impute_columns
            if not wanted or feature.missing or not feature.is_ordinary(column).any():
                continue
            # A forest for every complete column would cost much and seldom be used.
            inputs = {**ageless, feature.name: column}
            worth_a_forest = len(inputs) > 1 and (self.impute_columns or np.isnan(column).any())
            if self.impute == "random_forest" and worth_a_forest:
                fill = forest_fill(feature, inputs, data.weights, self.forest_trees, self.forest_depth)
            else:
                fill = constant_fill(feature, column, data.weights, str(self.impute))
            fills[feature.name] = fill
        return fills

    def passes_cleaning(self, X: Any, y: Any = None) -> np.ndarray:
        """Which rows the cleaning rules would keep. With `y`, duplicates must also share their outcome."""
        check_is_fitted(self, "cleaning_")
        values = encode_frame(self.cleaning_.features, self._frame(X, reset=False))
        return self.cleaning_.passes(values, None if y is None else np.unique(y, return_inverse=True)[1])

    def model_inputs(self, values: np.ndarray) -> np.ndarray:
        """Encoded values as `model_` reads them: filled, and with a column for each of its own features."""
        return filled(self.fills_, self.features_, values)[:, : len(self.model_.features_)]

    def thin_values(self) -> list[np.ndarray] | None:
        if (inner := self.model_.thin_values()) is None:
            return None
        # The inner model met no gaps in a filled column, and meets none now.
        own = [
            thin[~np.isnan(thin)] if feature.name in self.fills_ else thin
            for feature, thin in zip(self.model_.features_, inner, strict=True)
        ]
        return own + [np.array([])] * (len(self.features_) - len(own))

    def probabilities(self, values: np.ndarray) -> np.ndarray:
        return self.model_.probabilities(self.model_inputs(values))

    def assess(self, values: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        probabilities, contributions = self.model_.assess(self.model_inputs(values))
        return probabilities, np.pad(contributions, [(0, 0), (0, values.shape[1] - contributions.shape[1])])

    def risk_contributions(self, values: np.ndarray) -> np.ndarray:
        return self.assess(values)[1]

    def describe(self) -> dict[str, pd.DataFrame]:
        added = {"Dropped from training": self.dropped_, "Filled": self.filled_}
        return self.model_.describe() | {title: pd.DataFrame(rows) for title, rows in added.items() if rows}

    def _state(self) -> dict[str, Any]:
        preparation = {
            "cleaning": self.cleaning_.to_dict(),
            "fills": {name: fill.to_dict() for name, fill in self.fills_.items()},
            "dropped": self.dropped_,
            "filled": self.filled_,
        }
        inner = self.model_.to_dict()
        state = inner.pop("state")
        # The inner state stays at the top level, where its `.json` keys become files of their own.
        return {**state, "preparation": {**preparation, "model": inner}}

    def _restore(self, state: dict[str, Any]) -> None:
        inner = dict(state)
        saved = inner.pop("preparation")
        self.model_ = load_model({**saved["model"], "state": inner})
        self.model = clone(self.model_)
        self.cleaning_ = Cleaning.from_dict(saved["cleaning"])
        self.fills_ = {name: Fill.from_dict(fill) for name, fill in saved["fills"].items()}
        self.dropped_, self.filled_ = saved["dropped"], saved["filled"]

    def to_dict(self) -> dict[str, Any]:
        saved = super().to_dict()
        # The inner model is saved with the state, and `_restore` puts it back in place of its name.
        saved["options"]["model"] = type(self.model).__name__
        return saved

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.classifier_tags = get_tags(self.model).classifier_tags
        return tags


def _fill_summary(feature: Feature, fill: Fill, rows: int) -> dict[str, Any]:
    if fill.value is None:
        source = f"predicted from {', '.join(fill.predictors) or 'the average'}"
    else:
        source = feature.categories[int(fill.value)] if feature.categorical else number_label(fill.value)
    return {"feature": feature.name, "method": fill.method, "value": source, "rows": rows}

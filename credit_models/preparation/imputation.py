"""Fill missing values. Nothing here is given the target."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from sklearn.ensemble import RandomForestRegressor

from credit_models.features import UNSEEN, Feature
from credit_models.preparation.forest import Forest

_ROWS_PER_TREE = 20_000
_ROWS_PER_LEAF = 5
# A forest chooses among this many of the commonest categories.
_CANDIDATES = 20
# The share of values at each end that is pulled in, so that one absurd income cannot set others' fills.
_TAIL = 0.001


@dataclass(frozen=True)
class Fill:
    """What replaces one feature's missing values: a forest's prediction if there is one, else `value`.

    The outputs of a categorical feature's forest are the shares of its `candidates`.
    """

    method: str
    value: float | None = None
    forest: Forest | None = None
    candidates: Sequence[float] = ()

    @property
    def predictors(self) -> list[str]:
        return self.forest.predictors if self.forest else []

    def values(self, columns: Mapping[str, np.ndarray], rows: np.ndarray) -> np.ndarray:
        if self.forest is None:
            return np.full(len(rows), self.value)
        outputs = self.forest.predict(columns, rows)
        return np.take(self.candidates, outputs.argmax(axis=1)) if self.candidates else outputs[:, 0]

    def to_dict(self) -> dict[str, Any]:
        return {**vars(self), "forest": self.forest.to_dict() if self.forest else None}

    @classmethod
    def from_dict(cls, saved: dict[str, Any]) -> Self:
        return cls(**{**saved, "forest": Forest.from_dict(saved["forest"]) if saved["forest"] else None})


def predictor_columns(features: Sequence[Feature], values: np.ndarray) -> dict[str, np.ndarray]:
    """The columns by name, as forests read them: an unseen category counts as missing."""
    return {
        feature.name: np.where(column == UNSEEN, np.nan, column) if feature.categorical else column
        for feature, column in zip(features, values.T, strict=True)
    }


def constant_fill(feature: Feature, column: np.ndarray, weights: np.ndarray, method: str) -> Fill:
    """The weighted mode or lower median of the ordinary values. Categories have only a mode."""
    known = feature.is_ordinary(column)
    if method == "mode" or feature.categorical:
        return Fill("mode", _commonest(column[known], weights[known])[0])
    return Fill(
        "median", float(np.quantile(column[known], 0.5, weights=weights[known], method="inverted_cdf"))
    )


def forest_fill(
    feature: Feature, columns: Mapping[str, np.ndarray], weights: np.ndarray, trees: int, depth: int
) -> Fill:
    """A forest that predicts the feature's ordinary values from the other columns."""
    known = feature.is_ordinary(columns[feature.name])
    target, weights = columns[feature.name][known], weights[known]
    candidates = _commonest(target, weights)[:_CANDIDATES] if feature.categorical else []
    if len(candidates) > 1:
        # Least squares on indicators is the Gini criterion, so one kind of forest serves both types.
        target = np.equal.outer(target, candidates).astype(np.float64)
    else:
        target = target.clip(*np.quantile(target, [_TAIL, 1 - _TAIL], weights=weights, method="inverted_cdf"))
    names = [name for name in columns if name != feature.name]
    forest = RandomForestRegressor(
        trees,
        max_depth=depth,
        min_samples_leaf=_ROWS_PER_LEAF,
        max_features=0.5,
        max_samples=min(len(target), _ROWS_PER_TREE),
        random_state=0,
    )
    forest.fit(np.column_stack([columns[name][known] for name in names]), target, sample_weight=weights)
    return Fill("random_forest", forest=Forest.of(forest, names), candidates=candidates)


def filled(fills: Mapping[str, Fill], features: Sequence[Feature], values: np.ndarray) -> np.ndarray:
    """A copy with the gaps filled. Forests read the values as they came, so their order does not matter."""
    columns, result = predictor_columns(features, values), np.array(values, order="F")
    for position, feature in enumerate(features):
        gaps = np.flatnonzero(np.isnan(values[:, position]))
        if feature.name in fills and len(gaps):
            result[gaps, position] = fills[feature.name].values(columns, gaps)
    return result


def _commonest(column: np.ndarray, weights: np.ndarray) -> list[float]:
    values, positions = np.unique(column, return_inverse=True)
    return values[np.argsort(-np.bincount(positions, weights), kind="stable")].tolist()

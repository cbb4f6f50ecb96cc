"""Turn encoded features into the columns that trees split on."""

from dataclasses import asdict, dataclass
from typing import Any, Self

import numpy as np

from credit_models.boosting.layout import MAX_CATEGORIES
from credit_models.features import Feature
from credit_models.training_set import TrainingSet

# XGBoost puts its outer cuts at twice the extreme values, and those must still fit a float32.
LARGEST_INPUT = 1e37


@dataclass(frozen=True)
class Reading:
    """How one feature is read. What training never saw is read as a typical value, so it tips no score.

    A numeric feature has the special `codes` that training saw, and a `stand_in` for missing values if
    training had none. A categorical one has `levels`: one per category, then for missing, then for unseen.
    """

    codes: list[float]
    stand_in: float | None
    levels: list[int]


class TreeColumns:
    """A column per feature, then one for each feature with special codes.

    A special code is missing in its feature's own column and a category in the extra one, so that it is
    never read as a magnitude or bound by a monotonic constraint. `owners` gives each column's feature, and
    `level_counts` its number of categories, or 0 if it is numeric.
    """

    def __init__(self, features: tuple[Feature, ...], readings: list[Reading]) -> None:
        self.features, self.readings = features, readings
        coded = [position for position, reading in enumerate(readings) if reading.codes]
        self.owners = [*range(len(features)), *coded]
        self.level_counts = [max(reading.levels, default=-1) + 1 for reading in readings]
        self.level_counts += [len(readings[position].codes) + 1 for position in coded]

    @classmethod
    def fit(cls, data: TrainingSet, max_levels: int = MAX_CATEGORIES) -> Self:
        readings = [
            _read_categories(feature, column, data, max_levels)
            if feature.categorical
            else _read_numbers(feature, column, data.weights)
            for feature, column in zip(data.features, data.values.T, strict=True)
        ]
        return cls(data.features, readings)

    def matrix(self, values: np.ndarray) -> np.ndarray:
        matrix = np.zeros((len(values), len(self.owners)), dtype=np.float32, order="F")
        code_columns = iter(matrix.T[len(self.features) :])
        for position, (feature, reading) in enumerate(zip(self.features, self.readings, strict=True)):
            column, target = values[:, position], matrix[:, position]
            if feature.categorical:
                target[:] = np.array(reading.levels)[_slots(feature, column)]
                continue
            np.clip(column, -LARGEST_INPUT, LARGEST_INPUT, out=target)
            if feature.special_codes:
                target[np.isin(column, feature.special_codes)] = np.nan
            if reading.stand_in is not None:
                target[np.isnan(target)] = reading.stand_in
            if reading.codes:
                levels = next(code_columns)
                for level, code in enumerate(reading.codes, start=1):
                    matches = column == code
                    levels[matches], target[matches] = level, np.nan
        return matrix

    def to_list(self) -> list[dict[str, Any]]:
        return [asdict(reading) for reading in self.readings]

    @classmethod
    def from_list(cls, features: tuple[Feature, ...], saved: list[dict[str, Any]]) -> Self:
        return cls(features, [Reading(**reading) for reading in saved])


def sum_by_feature(terms: np.ndarray, owners: list[int]) -> np.ndarray:
    """Rows by features, from rows by columns."""
    sums = np.zeros((len(terms), max(owners) + 1), order="F")
    for column, owner in enumerate(owners):
        sums[:, owner] += terms[:, column]
    return sums


def weighted_median(values: np.ndarray, weights: np.ndarray) -> float:
    return float(np.quantile(values, 0.5, weights=weights, method="inverted_cdf")) if len(values) else 0.0


def _read_numbers(feature: Feature, column: np.ndarray, weights: np.ndarray) -> Reading:
    codes = [code for code in feature.special_codes if (column == code).any()]
    if np.isnan(column).any():
        return Reading(codes, None, [])
    ordinary = feature.is_ordinary(column)
    median = weighted_median(column[ordinary].clip(-LARGEST_INPUT, LARGEST_INPUT), weights[ordinary])
    return Reading(codes, median, [])


def _slots(feature: Feature, column: np.ndarray) -> np.ndarray:
    """Positions in `levels`. UNSEEN is -1, which picks the last."""
    return np.where(np.isnan(column), len(feature.categories), column).astype(np.intp)


def _read_categories(feature: Feature, column: np.ndarray, data: TrainingSet, max_levels: int) -> Reading:
    """The commonest categories get a level each and the rest share one. The typical one has median risk."""
    size = len(feature.categories) + 2
    slots = _slots(feature, column) % size
    rows = np.bincount(slots, data.weights, size)
    kept = np.sort(np.argsort(-rows, kind="stable")[: min(np.count_nonzero(rows), max_levels - 1)])
    levels = np.full(size, len(kept))
    levels[kept] = np.arange(len(kept))
    level_rows = np.bincount(levels[slots], data.weights)
    bads = np.bincount(levels[slots], data.weights * data.bad)
    by_risk = np.argsort(bads / level_rows.clip(np.finfo(float).tiny), kind="stable")
    levels[rows == 0] = by_risk[int(weighted_median(np.arange(len(by_risk)), level_rows[by_risk]))]
    return Reading([], None, levels.tolist())

"""Tree columns with no gaps and on one scale, so that distances between rows mean something."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from credit_models.boosting.columns import LARGEST_INPUT, TreeColumns, weighted_median
from credit_models.features import Feature
from credit_models.training_set import TrainingSet

# Bounds the width of the matrix. Rarer categories share the last indicator.
MAX_INDICATORS = 32


@dataclass(frozen=True)
class Coding:
    """Numbers are median-filled and standardised; categories are whole numbers or indicators.

    `scales` holds, for each numeric column, its median, least and greatest value, mean and deviation.
    """

    columns: TreeColumns
    one_hot: bool
    scales: list[list[float]]

    @classmethod
    def fit(cls, data: TrainingSet, *, one_hot: bool) -> Self:
        columns = TreeColumns.fit(data, MAX_INDICATORS) if one_hot else TreeColumns.fit(data)
        scales = [
            [] if count else _scale(column.astype(np.float64), data.weights)
            for column, count in zip(columns.matrix(data.values).T, columns.level_counts, strict=True)
        ]
        return cls(columns, one_hot, scales)

    @property
    def owners(self) -> list[int]:
        """The feature behind each column of the matrix."""
        widths = [max(count, 1) if self.one_hot else 1 for count in self.columns.level_counts]
        return np.repeat(self.columns.owners, widths).tolist()

    def matrix(self, values: np.ndarray) -> np.ndarray:
        coded = []
        plain = self.columns.matrix(values).T
        for column, count, scale in zip(plain, self.columns.level_counts, self.scales, strict=True):
            if scale:
                median, least, greatest, mean, deviation = scale
                filled = np.where(np.isnan(column), median, column.astype(np.float64)).clip(least, greatest)
                coded.append((filled - mean) / deviation)
            else:
                coded.extend([column == level for level in range(count)] if self.one_hot else [column])
        return np.array(coded, dtype=np.float32).T

    def to_dict(self) -> dict[str, Any]:
        return {"columns": self.columns.to_list(), "one_hot": self.one_hot, "scales": self.scales}

    @classmethod
    def from_dict(cls, features: tuple[Feature, ...], saved: dict[str, Any]) -> Self:
        return cls(TreeColumns.from_list(features, saved["columns"]), saved["one_hot"], saved["scales"])


def _scale(column: np.ndarray, weights: np.ndarray) -> list[float]:
    # One infinity would otherwise squeeze all other values into a single float32.
    finite = np.abs(column) < LARGEST_INPUT / 2
    if not finite.any():
        return [0.0, 0.0, 0.0, 0.0, 1.0]
    column, weights = column[finite], weights[finite]
    mean = float(np.average(column, weights=weights))
    deviation = float(np.sqrt(np.average((column - mean) ** 2, weights=weights)))
    return [
        weighted_median(column, weights),
        float(column.min()),
        float(column.max()),
        mean,
        deviation or 1.0,
    ]

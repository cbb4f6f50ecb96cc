"""The rules that keep rows out of training."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import asdict, dataclass
from typing import Any, Self

import numpy as np
import pandas as pd

from credit_models.binning.bins import number_label
from credit_models.features import Feature
from credit_models.training_set import TrainingSet

Ranges = Mapping[str, Sequence[float | None]]


def require_features(option: str, names: Iterable[str], features: Sequence[Feature]) -> None:
    if isinstance(names, str):
        raise ValueError(f"{option} must be a list of columns, such as [{names!r}].")
    if unknown := set(names) - {feature.name for feature in features}:
        raise ValueError(f"{option} names columns that are not features: {sorted(unknown)}.")


def tukey_fences(data: TrainingSet, width: float) -> dict[str, list[float]]:
    """For each numeric feature, the quartiles moved outwards by `width` interquartile ranges."""
    if width <= 0:
        raise ValueError(f"outlier_iqr must be above 0, not {width}.")
    fences = {}
    for feature, column in zip(data.features, data.values.T, strict=True):
        rows = feature.is_ordinary(column) & (data.weights > 0)
        if feature.categorical or not rows.any():
            continue
        low, high = np.quantile(column[rows], [0.25, 0.75], weights=data.weights[rows], method="inverted_cdf")
        # With equal quartiles, as in a count of late payments, everyone who was ever late would be dropped.
        if low < high:
            fences[feature.name] = [float(low - width * (high - low)), float(high + width * (high - low))]
    return fences


@dataclass(frozen=True)
class Cleaning:
    """Rules on encoded values with a column per entry of `features`."""

    features: tuple[Feature, ...]
    ranges: Ranges
    required: Sequence[str]
    distinct: bool

    def __post_init__(self) -> None:
        require_features("keep_ranges", self.ranges, self.features)
        require_features("drop_missing", self.required, self.features)
        categorical = {feature.name for feature in self.features if feature.categorical}
        for name, ends in self.ranges.items():
            if name in categorical:
                raise ValueError(f"keep_ranges needs numeric columns, but {name!r} is categorical.")
            given = [end for end in ends if end is not None]
            if len(ends) != 2 or given != sorted(given) or not np.isfinite(given).all():
                raise ValueError(
                    f"keep_ranges for {name!r} must be [low, high], with null for an open end, "
                    f"not {list(ends)}."
                )

    def failures(self, values: np.ndarray, labels: np.ndarray | None) -> dict[str, np.ndarray]:
        """For each rule, the rows that break it."""
        broken = {}
        for feature, column in zip(self.features, values.T, strict=True):
            if feature.name in self.required:
                broken[f"{feature.name} is missing"] = np.isnan(column)
            if feature.name in self.ranges:
                low, high = _bounds(self.ranges[feature.name])
                rule = f"{feature.name} is outside [{number_label(low)}, {number_label(high)}]"
                broken[rule] = feature.is_ordinary(column) & ((column < low) | (column > high))
        if self.distinct:
            rows = values if labels is None else np.column_stack([values, labels])
            broken["repeats an earlier row"] = pd.DataFrame(rows).duplicated().to_numpy()
        return broken

    def passes(self, values: np.ndarray, labels: np.ndarray | None = None) -> np.ndarray:
        return ~np.any([np.zeros(len(values), dtype=bool), *self.failures(values, labels).values()], axis=0)

    def to_dict(self) -> dict[str, Any]:
        return asdict(self)

    @classmethod
    def from_dict(cls, saved: dict[str, Any]) -> Self:
        return cls(**{**saved, "features": tuple(map(Feature.from_dict, saved["features"]))})


def _bounds(ends: Sequence[float | None]) -> tuple[float, float]:
    low, high = ends
    return -np.inf if low is None else low, np.inf if high is None else high

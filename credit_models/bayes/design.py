"""Attributes as the standardised columns that a discriminant projects."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any, Self

import numpy as np

from credit_models.bayes.attributes import UNKNOWN, Attribute, Numeric, Reading, learn_attributes
from credit_models.training_set import TrainingSet

# Standardised in full, one rare level would swamp every distance.
_MIN_SPREAD = 0.2


@dataclass(frozen=True)
class Design:
    """A column per continuous score and per level, each centred on the average training applicant.

    `shares` are those of each attribute's levels, and `fills` its median score. An unseen level reads
    as the average.
    """

    attributes: list[Attribute]
    shares: list[list[float]]
    fills: list[float]

    @classmethod
    def fit(cls, data: TrainingSet, numeric: Numeric) -> Self:
        attributes, shares, fills = learn_attributes(data, numeric), [], []
        for attribute, column in zip(attributes, data.values.T, strict=True):
            reading = attribute.read(column)
            totals = np.bincount(reading.level + 1, data.weights)[1:]
            shares.append((totals / totals.sum()).tolist())
            fills.append(_median(reading, data.weights) if attribute.continuous else 0.0)
        return cls(attributes, shares, fills)

    @cached_property
    def _indicators(self) -> list[np.ndarray]:
        """For each attribute, columns by levels. UNKNOWN picks the zeros at the end."""
        tables = []
        for shares in map(np.array, self.shares):
            spreads = np.maximum(np.sqrt(shares * (1 - shares)), _MIN_SPREAD)
            table = (np.eye(len(shares), len(shares) + 1) - shares[:, None]) / spreads[:, None]
            table[:, UNKNOWN] = 0
            tables.append(table if len(shares) > 1 else table[:0])
        return tables

    @cached_property
    def columns(self) -> list[tuple[int, str]]:
        """Each column's attribute, by position, and what the column holds."""
        return [
            (position, label)
            for position, attribute in enumerate(self.attributes)
            for label in ["score"] * attribute.continuous + attribute.level_labels * (len(attribute.seen) > 1)
        ]

    @cached_property
    def ownership(self) -> np.ndarray:
        """Columns by attributes: 1 where the column comes from the attribute."""
        return np.eye(len(self.attributes))[[position for position, _ in self.columns]]

    def matrix(self, values: np.ndarray) -> np.ndarray:
        """Rows by columns."""
        parts = []
        for position, attribute in enumerate(self.attributes):
            reading = attribute.read(values[:, position])
            if attribute.continuous:
                parts.append(np.where(reading.known, reading.value, self.fills[position]))
            parts.append(self._indicators[position].take(reading.level, axis=1))
        return np.vstack(parts).T

    def to_dict(self) -> dict[str, Any]:
        attributes = [attribute.to_dict() for attribute in self.attributes]
        return {"attributes": attributes, "shares": self.shares, "fills": self.fills}

    @classmethod
    def from_dict(cls, saved: dict[str, Any]) -> Self:
        return cls(list(map(Attribute.from_dict, saved["attributes"])), saved["shares"], saved["fills"])


def _median(reading: Reading, weights: np.ndarray) -> float:
    known = reading.known
    return float(np.quantile(reading.value[known], 0.5, weights=weights[known], method="inverted_cdf"))

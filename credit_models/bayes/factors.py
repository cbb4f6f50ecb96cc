"""Within one class, the distribution of an attribute, alone or given one parent."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from credit_models.bayes.attributes import UNKNOWN, Attribute, Reading

# The parentless estimate counts as this many rows, and no Gaussian or link is fitted on fewer.
SHRINKAGE = 5.0
# Scores have unit variance. Without a floor, a class with one value would overrule all other attributes.
MIN_VARIANCE = 0.01


def log_normal(value: np.ndarray, mean: np.ndarray | float, variance: np.ndarray | float) -> np.ndarray:
    return -0.5 * ((value - mean) ** 2 / variance + np.log(2 * np.pi * variance))


def _moments(value: np.ndarray, weights: np.ndarray) -> tuple[float, float]:
    if weights.sum() < SHRINKAGE:
        return 0.0, 1.0
    mean = float(np.average(value, weights=weights))
    return mean, max(float(np.average((value - mean) ** 2, weights=weights)), MIN_VARIANCE)


def _shares(level: np.ndarray, weights: np.ndarray, levels: int) -> np.ndarray:
    totals = np.bincount(level, weights, minlength=levels) + 1
    return totals / totals.sum()


def _moments_by_level(
    level: np.ndarray, value: np.ndarray, weights: np.ndarray, levels: int
) -> tuple[np.ndarray, np.ndarray]:
    """Each level's mean and variance, shrunk towards those of all levels."""
    mean, variance = _moments(value, weights)
    sizes = np.bincount(level, weights, minlength=levels) + SHRINKAGE
    means = (np.bincount(level, weights * value, minlength=levels) + SHRINKAGE * mean) / sizes
    squares = np.bincount(level, weights * (value - means[level]) ** 2, minlength=levels)
    variances = (squares + SHRINKAGE * (variance + (mean - means) ** 2)) / sizes
    return means, np.maximum(variances, MIN_VARIANCE)


@dataclass(frozen=True)
class Marginal:
    """An attribute with no parent: the shares of its levels and, if continuous, a Gaussian."""

    shares: list[float]
    moments: tuple[float, float] | None

    @classmethod
    def fit(cls, attribute: Attribute, reading: Reading, weights: np.ndarray) -> Self:
        seen = reading.level != UNKNOWN
        shares = _shares(reading.level[seen], weights[seen], len(attribute.seen))
        moments = _moments(reading.value, weights * reading.known) if attribute.continuous else None
        return cls(shares.tolist(), moments)

    def log_density(self, value: np.ndarray) -> np.ndarray:
        """Of known values: the part that a link replaces."""
        return log_normal(value, *self.moments) if self.moments else np.log(self.shares)[value]

    def evidence(self, reading: Reading) -> np.ndarray:
        # UNKNOWN picks the zero at the end.
        of_level = np.log([*self.shares, 1])[reading.level]
        return of_level + reading.known * self.log_density(reading.value) if self.moments else of_level


class Link(ABC):
    """A child given its parent. `fit` takes rows with both values, and each one's number of levels."""

    @classmethod
    @abstractmethod
    def fit(
        cls, parent: np.ndarray, child: np.ndarray, weights: np.ndarray, levels: tuple[int, int]
    ) -> tuple[Self, float]:
        """The link, and the log-likelihood that it gains on these rows."""

    @staticmethod
    @abstractmethod
    def extra_parameters(levels: tuple[int, int]) -> int: ...

    @abstractmethod
    def log_density(self, parent: np.ndarray, child: np.ndarray) -> np.ndarray: ...

    def to_dict(self) -> dict[str, Any]:
        return {name: np.asarray(value).tolist() for name, value in vars(self).items()}

    @classmethod
    def from_dict(cls, saved: dict[str, Any]) -> Self:
        return cls(**{name: np.array(value) for name, value in saved.items()})


@dataclass(frozen=True)
class Table(Link):
    """Discrete to discrete."""

    log_shares: np.ndarray

    @classmethod
    def fit(
        cls, parent: np.ndarray, child: np.ndarray, weights: np.ndarray, levels: tuple[int, int]
    ) -> tuple[Self, float]:
        table = np.bincount(parent * levels[1] + child, weights, minlength=np.prod(levels)).reshape(levels)
        of_parent, of_child = table.sum(axis=1, keepdims=True), table.sum(axis=0)
        shares = (table + SHRINKAGE * _shares(child, weights, levels[1])) / (of_parent + SHRINKAGE)
        met, if_independent = table > 0, of_parent * of_child / table.sum()
        return cls(np.log(shares)), float(table[met] @ np.log(table[met] / if_independent[met]))

    @staticmethod
    def extra_parameters(levels: tuple[int, int]) -> int:
        return (levels[0] - 1) * (levels[1] - 1)

    def log_density(self, parent: np.ndarray, child: np.ndarray) -> np.ndarray:
        return self.log_shares[parent, child]


@dataclass(frozen=True)
class GaussianByLevel(Link):
    """Discrete to continuous."""

    means: np.ndarray
    variances: np.ndarray

    @classmethod
    def fit(
        cls, parent: np.ndarray, child: np.ndarray, weights: np.ndarray, levels: tuple[int, int]
    ) -> tuple[Self, float]:
        link = cls(*_moments_by_level(parent, child, weights, levels[0]))
        alone = log_normal(child, *_moments(child, weights))
        return link, float(weights @ (link.log_density(parent, child) - alone))

    @staticmethod
    def extra_parameters(levels: tuple[int, int]) -> int:
        return 2 * (levels[0] - 1)

    def log_density(self, parent: np.ndarray, child: np.ndarray) -> np.ndarray:
        return log_normal(child, self.means[parent], self.variances[parent])


@dataclass(frozen=True)
class Regression(Link):
    """Continuous to continuous."""

    intercept: float
    slope: float
    variance: float

    @classmethod
    def fit(
        cls, parent: np.ndarray, child: np.ndarray, weights: np.ndarray, levels: tuple[int, int]
    ) -> tuple[Self, float]:
        (parent_mean, parent_variance), (mean, variance) = _moments(parent, weights), _moments(child, weights)
        covariance = float(np.average((parent - parent_mean) * (child - mean), weights=weights))
        slope = covariance / parent_variance
        left = max(variance - slope * covariance, MIN_VARIANCE)
        return cls(mean - slope * parent_mean, slope, left), float(
            weights.sum() * np.log(variance / left) / 2
        )

    @staticmethod
    def extra_parameters(levels: tuple[int, int]) -> int:
        return 1

    def log_density(self, parent: np.ndarray, child: np.ndarray) -> np.ndarray:
        return log_normal(child, self.intercept + self.slope * parent, self.variance)


@dataclass(frozen=True)
class Inversion(Link):
    """Continuous to discrete: Bayes' rule turns a Gaussian for each level round."""

    log_shares: np.ndarray
    means: np.ndarray
    variances: np.ndarray

    @classmethod
    def fit(
        cls, parent: np.ndarray, child: np.ndarray, weights: np.ndarray, levels: tuple[int, int]
    ) -> tuple[Self, float]:
        log_shares = np.log(_shares(child, weights, levels[1]))
        link = cls(log_shares, *_moments_by_level(child, parent, weights, levels[1]))
        return link, float(weights @ (link.log_density(parent, child) - log_shares[child]))

    @staticmethod
    def extra_parameters(levels: tuple[int, int]) -> int:
        return 2 * (levels[1] - 1)

    def log_density(self, parent: np.ndarray, child: np.ndarray) -> np.ndarray:
        joint = log_normal(parent, self.means[:, None], self.variances[:, None]) + self.log_shares[:, None]
        joint -= joint.max(axis=0)
        own = joint[child, np.arange(len(parent))]
        return own - np.log(np.exp(joint, out=joint).sum(axis=0))


def link_type(parent: Attribute, child: Attribute) -> type[Link]:
    if parent.continuous:
        return Regression if child.continuous else Inversion
    return GaussianByLevel if child.continuous else Table

"""The values of a feature that are not scored as they stand, and those that are tried in their place."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from credit_models.age import is_elderly
from credit_models.binning.bins import Bins
from credit_models.features import ELDERLY_FROM, UNSEEN, Feature, is_among
from credit_models.training_set import TrainingSet

# The average applicant is this many equal shares of the training rows, read at no more values than BLOCKS.
SHARES, _BLOCKS = 64, 8
_WORST_SHARES = (0.001, 0.01, 0.05, *np.linspace(0.1, 0.9, 9), 0.95, 0.99, 0.999)
_WORST_CATEGORIES = 16
_ADULT_FROM = 18


@dataclass(frozen=True)
class StandIns:
    """Encoded values of one feature.

    `thin` are those that too few training rows had, or none; they are scored as the mean over `typical`.
    A missing value gets the riskiest of `worst`, if there are any, and an elderly age the safest of `younger`.
    """

    thin: np.ndarray
    typical: np.ndarray
    worst: np.ndarray
    younger: np.ndarray

    @classmethod
    def learn(cls, data: TrainingSet, position: int) -> Self:
        feature, column = data.features[position], data.values[:, position]
        thin = _thin_values(data, feature, column)
        trusted = ~is_among(column, thin) & (data.weights > 0)
        if feature.missing:
            thin = thin[~np.isnan(thin)]
        rows = trusted & ~np.isnan(column) if feature.missing == "neutral" else trusted
        # Where every value is rare, the average is still that over all of them.
        values, weights = _ranked(data, feature, column, rows if rows.any() else data.weights > 0)
        blocks = _at_shares(values, weights, (np.arange(SHARES) + 0.5) / SHARES).reshape(_BLOCKS, -1)
        if len(np.unique(blocks)) > _BLOCKS:
            blocks[:] = blocks[:, [SHARES // _BLOCKS // 2]]
        # Shuffled, so that in a row with several thin values the lowest of each do not come together.
        typical = np.random.default_rng(position).permutation(blocks).ravel()
        worst = _worst_candidates(feature, values, weights) if feature.missing == "worst" else np.array([])
        return cls(thin, typical, worst, _younger(feature, values) if feature.is_age else np.array([]))

    def to_dict(self) -> dict[str, Any]:
        return {
            name: [None if np.isnan(value) else value for value in each.tolist()]
            for name, each in vars(self).items()
        }

    @classmethod
    def from_dict(cls, saved: dict[str, Any]) -> Self:
        return cls(**{name: np.array(each, dtype=np.float64) for name, each in saved.items()})


def only_thin_categories(data: TrainingSet, position: int) -> bool:
    """Whether every applicant would be scored as neutral on this feature."""
    feature, column = data.features[position], data.values[:, position]
    if not feature.categorical or feature.missing == "worst":
        return False
    return bool(is_among(column, _thin_values(data, feature, column)).all())


def with_each(values: np.ndarray, position: int, candidates: np.ndarray) -> np.ndarray:
    """All the rows with the first candidate in this column, then all with the second, and so on."""
    tried = np.tile(values.T, len(candidates)).T
    tried[:, position] = np.repeat(candidates, len(values))
    return tried


def _thin_values(data: TrainingSet, feature: Feature, column: np.ndarray) -> np.ndarray:
    codes = range(len(feature.categories))
    bins = Bins(feature, groups=tuple((code,) for code in codes))
    counts = data.count(bins, column)
    values = np.array([np.nan, *([*codes, UNSEEN] if feature.categorical else feature.special_codes)])
    return values[(counts.thin | (counts.totals == 0))[bins.assign(values)]]


def _ranked(
    data: TrainingSet, feature: Feature, column: np.ndarray, rows: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """The distinct values of these rows with their weights: numbers by size, categories by bad rate."""
    values, positions = np.unique(column[rows] + 0.0, return_inverse=True)
    weights = np.bincount(positions, data.weights[rows])
    if not feature.categorical:
        return values, weights
    rates = np.bincount(positions, (data.weights * data.bad)[rows]) / weights
    order = np.argsort(rates, kind="stable")
    return values[order], weights[order]


def _at_shares(values: np.ndarray, weights: np.ndarray, shares: np.ndarray) -> np.ndarray:
    return values[np.searchsorted(np.cumsum(weights), shares * weights.sum())]


def _worst_candidates(feature: Feature, values: np.ndarray, weights: np.ndarray) -> np.ndarray:
    if feature.is_age and not (elderly := is_elderly(feature, values)).all():
        # The age rule would turn an elderly age into the best one.
        values, weights = values[~elderly], weights[~elderly]
    if feature.categorical:
        return values[-_WORST_CATEGORIES:]
    ordinary = feature.is_ordinary(values)
    if ordinary.sum() <= len(_WORST_SHARES):
        return values
    spread = _at_shares(values[ordinary], weights[ordinary], np.array(_WORST_SHARES))
    return np.union1d(spread, values[~ordinary])


def _younger(feature: Feature, values: np.ndarray) -> np.ndarray:
    values = values[feature.is_ordinary(values)]
    if feature.categorical:
        return values[~is_elderly(feature, values)]
    # Every kind reads an age below its training range as the lowest in it.
    years = np.arange(max(values.min(initial=ELDERLY_FROM - 1), _ADULT_FROM), ELDERLY_FROM, dtype=np.float64)
    return years[feature.is_ordinary(years)]

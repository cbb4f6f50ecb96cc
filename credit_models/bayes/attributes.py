"""Features as the Bayesian kinds see them: discrete levels, or continuous scores near a unit normal."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any, Literal, NamedTuple, Self, get_args

import numpy as np
from scipy.special import ndtri

from credit_models.binning.bins import Bins
from credit_models.binning.prebins import fine_classing
from credit_models.binning.rules import BinningRule
from credit_models.features import Feature
from credit_models.training_set import TrainingSet

Numeric = Literal["rank_normal", "standard", "discretised"]
UNKNOWN = -1
# A Gaussian fits so few values badly, and its variance can collapse.
FEW_VALUES = 10
MAX_CATEGORY_LEVELS = 64
_SCORE_GRID = np.linspace(-5, 5, 126)
# ChiMerge tells low from high defaults; the scorecard's method sees only good and bad.
_DISCRETISING = BinningRule(method="chimerge")


class Reading(NamedTuple):
    """A column through an attribute. `value` is the score, or for a discrete attribute the level again."""

    level: np.ndarray
    value: np.ndarray
    known: np.ndarray


@dataclass(frozen=True)
class Attribute:
    """A level for each bin in `seen`, and, if continuous, a score that is interpolated between `knots`.

    A continuous attribute's levels only tell an ordinary value from a missing one or a special code.
    """

    bins: Bins
    seen: tuple[int, ...]
    knots: tuple[float, ...] = ()
    scores: tuple[float, ...] = ()

    @property
    def continuous(self) -> bool:
        return bool(self.knots)

    @property
    def varies(self) -> bool:
        return self.continuous or len(self.seen) > 1

    @property
    def level_labels(self) -> list[str]:
        labels = self.bins.labels
        if self.continuous:
            labels[self.bins.ordinary.start] = "ordinary"
        return [labels[position] for position in self.seen]

    @cached_property
    def _level_of_bin(self) -> np.ndarray:
        levels = np.full(len(self.bins), UNKNOWN)
        levels[list(self.seen)] = np.arange(len(self.seen))
        return levels

    def read(self, column: np.ndarray) -> Reading:
        assigned = self.bins.assign(column)
        level = self._level_of_bin[assigned]
        if not self.continuous:
            return Reading(level, level, level != UNKNOWN)
        known = assigned == self.bins.ordinary.start
        return Reading(level, np.where(known, np.interp(column, self.knots, self.scores), 0.0), known)

    def to_dict(self) -> dict[str, Any]:
        return {"bins": self.bins.to_dict(), "seen": self.seen, "knots": self.knots, "scores": self.scores}

    @classmethod
    def from_dict(cls, saved: dict[str, Any]) -> Self:
        return cls(Bins.from_dict(saved["bins"]), *(tuple(saved[key]) for key in ("seen", "knots", "scores")))


def learn_attributes(data: TrainingSet, numeric: Numeric) -> list[Attribute]:
    if numeric not in get_args(Numeric):
        raise ValueError(f"numeric must be one of {', '.join(get_args(Numeric))}, not {numeric!r}.")
    return [_learn(data, position, numeric) for position in range(len(data.features))]


def category_bins(feature: Feature, totals: np.ndarray) -> Bins:
    """A bin for each category with rows; past the limit, the rarest share the last one."""
    commonest = np.argsort(-totals, kind="stable")[: np.count_nonzero(totals)].tolist()
    alone, pooled = commonest[: MAX_CATEGORY_LEVELS - 1], commonest[MAX_CATEGORY_LEVELS - 1 :]
    groups = [(code,) for code in alone] + ([tuple(sorted(pooled))] if pooled else [])
    return Bins(feature, groups=tuple(sorted(groups)))


def mid_rank_shares(totals: np.ndarray) -> np.ndarray:
    """For rising values of these weights: the share below each, with ties as halves."""
    return (np.cumsum(totals) - totals / 2) / totals.sum()


def _learn(data: TrainingSet, position: int, numeric: Numeric) -> Attribute:
    feature, column = data.features[position], data.values[:, position]
    ordinary = feature.is_ordinary(column) & (data.weights > 0)
    values, inverse = np.unique(column[ordinary] + 0.0, return_inverse=True)
    totals = np.bincount(inverse, data.weights[ordinary])
    knots = scores = np.array([])
    if feature.categorical:
        bins = category_bins(feature, np.bincount(values.astype(np.intp), totals))
    elif len(values) <= FEW_VALUES:
        bins = Bins(feature, cuts=tuple(values[:-1].tolist()))
    elif numeric == "discretised":
        bins = _discretise(data, position)
    else:
        bins = Bins(feature)
        knots, scores = _score_curve(values, totals, numeric)
    seen = np.flatnonzero(np.bincount(bins.assign(column), data.weights))
    return Attribute(bins, tuple(seen.tolist()), tuple(knots.tolist()), tuple(scores.tolist()))


def _score_curve(values: np.ndarray, totals: np.ndarray, numeric: Numeric) -> tuple[np.ndarray, np.ndarray]:
    """Knots and their standardised scores. Beyond the training range, a score stays at its end."""
    scores, kept = values, np.array([0, len(values) - 1])
    if numeric == "rank_normal":
        scores = ndtri(mid_rank_shares(totals).clip(1e-9, 1 - 1e-9))
        # Keeping the value on each side of a grid line preserves the jumps around heavily tied values.
        above = np.searchsorted(scores, _SCORE_GRID + 1e-9)
        kept = np.unique(np.concatenate([kept, above, above - 1]).clip(0, len(values) - 1))
    centred = scores - np.average(scores, weights=totals)
    return values[kept], centred[kept] / np.sqrt(np.average(centred**2, weights=totals))


def _discretise(data: TrainingSet, position: int) -> Bins:
    from credit_models.binning.binner import bin_counts

    column = data.values[:, position]
    prebins = fine_classing(data.features[position], column, data.weights, _DISCRETISING)
    return bin_counts(data.count(prebins, column), _DISCRETISING).bins

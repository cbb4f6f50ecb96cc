"""Pre-bins: the grid on which a feature is counted before it is binned."""

from typing import TYPE_CHECKING

import numpy as np

from credit_models.binning.bins import Bins
from credit_models.binning.counts import Counts
from credit_models.binning.edges import MOST_DIGITS, has_digits, round_cuts
from credit_models.binning.manual import manual_cuts
from credit_models.binning.rules import BinningRule
from credit_models.binning.spacing import equal_width_cuts
from credit_models.features import ELDERLY_FROM, Feature

if TYPE_CHECKING:
    from credit_models.training_set import TrainingSet

MAX_PREBINS = 256
# Ranges include their upper end, so this cut parts the younger ages from those that the age rule protects.
AGE_CUT = float(ELDERLY_FROM - 1)


def fine_classing(feature: Feature, column: np.ndarray, weights: np.ndarray, rule: BinningRule) -> Bins:
    """A pre-bin per category or value, or weighted quantiles where values are too many. Cuts are round numbers."""
    if feature.categorical:
        return Bins(feature, groups=tuple((code,) for code in range(len(feature.categories))))
    ordinary = feature.is_ordinary(column) & (weights > 0)
    # Adding zero turns -0.0 into 0.0, so that row order cannot decide which of them names a cut.
    values, positions = np.unique(column[ordinary] + 0.0, return_inverse=True)
    totals, whole = np.bincount(positions, weights[ordinary]), bool((values == np.floor(values)).all())
    cuts = _quantile_cuts(values, totals) if len(values) > MAX_PREBINS else _value_cuts(values)
    even = equal_width_cuts(values, totals, rule.max_bins, whole) if rule.method == "equal_width" else []
    cuts = np.union1d(cuts, [*manual_cuts(feature, rule), *even, *[AGE_CUT] * feature.is_age])
    return Bins(feature, cuts=tuple(cuts.tolist()), even_cuts=tuple(even), whole=whole)


def _value_cuts(values: np.ndarray) -> np.ndarray:
    """Each value itself or, if it has many digits, a round number short of the next."""
    cuts, long = values.copy(), np.flatnonzero(~has_digits(values[:-1], MOST_DIGITS - 1))
    cuts[long] = round_cuts(values, long, long)
    return cuts


def _quantile_cuts(values: np.ndarray, totals: np.ndarray) -> np.ndarray:
    """The roundest number in each of so many equal shares."""
    running = np.cumsum(totals)
    shares = (running[:-1] / running[-1] * MAX_PREBINS).round(9)
    # A value heavy enough to fill a pre-bin, such as a zero balance, gets the pre-bin to itself.
    heavy = np.flatnonzero(totals >= running[-1] / MAX_PREBINS)
    beside = np.union1d(heavy - 1, heavy)
    beside = beside[(beside >= 0) & (beside < len(shares))]
    first = np.unique(np.floor(shares), return_index=True)[1]
    last = np.append(first[1:], len(shares)) - 1
    return round_cuts(values, np.append(first, beside), np.append(last, beside))


def fine_counts(data: "TrainingSet", position: int, rule: BinningRule) -> Counts:
    """A feature's counts over the whole training part if they came with the rows, else over the rows."""
    feature, column = data.features[position], data.values[:, position]
    if data.counts is not None:
        return data.counts[feature.name]
    prebins = fine_classing(feature, column, data.weights, rule)
    return data.count(prebins, column)

"""Fine cells: the grid on which a feature is counted before it is binned."""

from typing import TYPE_CHECKING

import numpy as np

from credit_models.binning.bins import Bins
from credit_models.binning.counts import Counts
from credit_models.binning.rules import BinningRule
from credit_models.binning.spacing import equal_width_cuts
from credit_models.features import ELDERLY_FROM, Feature

if TYPE_CHECKING:
    from credit_models.training_set import TrainingSet

MAX_CELLS = 256
# Ranges include their upper end, so this cut parts the younger ages from those that the age rule protects.
AGE_CUT = float(ELDERLY_FROM - 1)


def fine_cells(feature: Feature, column: np.ndarray, weights: np.ndarray, rule: BinningRule) -> Bins:
    """A cell per category or value, or exact weighted quantiles where there are too many values."""
    if feature.categorical:
        return Bins(feature, groups=tuple((code,) for code in range(len(feature.categories))))
    ordinary = feature.is_ordinary(column) & (weights > 0)
    # Adding zero turns -0.0 into 0.0, so that row order cannot decide which of them names a cut.
    values, positions = np.unique(column[ordinary] + 0.0, return_inverse=True)
    cuts, totals = values, np.bincount(positions, weights[ordinary])
    if len(values) > MAX_CELLS:
        running = np.cumsum(totals)
        cuts = values[np.searchsorted(running, running[-1] * np.arange(1, MAX_CELLS) / MAX_CELLS)]
        # A value heavy enough to fill a cell, such as a zero balance, gets the cell to itself.
        heavy = np.flatnonzero(np.diff(running) >= running[-1] / MAX_CELLS)
        cuts = np.union1d(cuts, values[heavy])
    even = equal_width_cuts(values, totals, rule.max_bins) if rule.method == "equal_width" else []
    cuts = np.union1d(cuts, np.array([*(rule.manual or ()), *even, *[AGE_CUT] * feature.is_age], np.float64))
    return Bins(feature, cuts=tuple(cuts.tolist()), even_cuts=tuple(even))


def fine_counts(data: "TrainingSet", position: int, rule: BinningRule) -> Counts:
    """A feature's counts over the whole training part if they came with the rows, else over the rows."""
    feature, column = data.features[position], data.values[:, position]
    if data.counts is not None:
        return data.counts[feature.name]
    cells = fine_cells(feature, column, data.weights, rule)
    return data.count(cells, column)

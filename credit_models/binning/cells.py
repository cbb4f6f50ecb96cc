"""Fine cells: the grid on which a feature is counted before it is binned."""

from typing import TYPE_CHECKING

import numpy as np

from credit_models.binning.bins import Bins
from credit_models.binning.counts import Counts
from credit_models.binning.rules import BinningRule
from credit_models.features import Feature

if TYPE_CHECKING:
    from credit_models.training_set import TrainingSet

MAX_CELLS = 256


def equal_width_cuts(low: float, high: float, bins: int) -> np.ndarray:
    return np.unique(np.linspace(low, high, bins + 1)[1:-1]) if low < high else np.array([])


def fine_cells(feature: Feature, column: np.ndarray, weights: np.ndarray, rule: BinningRule) -> Bins:
    """A cell per category or value, or exact weighted quantiles where there are too many values."""
    if feature.categorical:
        return Bins(feature, groups=tuple((code,) for code in range(len(feature.categories))))
    ordinary = feature.is_ordinary(column) & (weights > 0)
    # Adding zero turns -0.0 into 0.0, so that row order cannot decide which of them names a cut.
    values, positions = np.unique(column[ordinary] + 0.0, return_inverse=True)
    cuts = values
    if len(values) > MAX_CELLS:
        running = np.cumsum(np.bincount(positions, weights[ordinary]))
        cuts = values[np.searchsorted(running, running[-1] * np.arange(1, MAX_CELLS) / MAX_CELLS)]
        # A value heavy enough to fill a cell, such as a zero balance, gets the cell to itself.
        heavy = np.flatnonzero(np.diff(running) >= running[-1] / MAX_CELLS)
        cuts = np.union1d(cuts, values[heavy])
    if rule.manual is not None:
        cuts = np.union1d(cuts, np.array(rule.manual, dtype=np.float64))
    elif rule.method == "equal_width" and len(values):
        cuts = np.union1d(
            cuts, [values[0], *equal_width_cuts(values[0], values[-1], rule.max_bins), values[-1]]
        )
    return Bins(feature, cuts=tuple(cuts.tolist()))


def fine_counts(data: "TrainingSet", position: int, rule: BinningRule) -> Counts:
    """A feature's counts over the whole training part if they came with the rows, else over the rows."""
    feature, column = data.features[position], data.values[:, position]
    if data.counts is not None:
        return data.counts[feature.name]
    cells = fine_cells(feature, column, data.weights, rule)
    return data.count(cells, column)

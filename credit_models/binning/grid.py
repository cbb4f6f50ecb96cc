"""Cells finer than a fit needs, cut at the numbers that a person would type, and counts put back together."""

from dataclasses import replace
from itertools import product

import numpy as np

from credit_models.binning.bins import Bins
from credit_models.binning.counts import Counts

_MOST_CUTS, _MOST_IN_ALL = 3800, 100_000
# With no more cells than this, each value has its own.
_FEW_CUTS = 32
_LARGEST_POWER = 15
# Significant digits, and the share of the values at each end that goes without them.
_FINER_AND_FINER = ((1, 0), (2, 0.001), (3, 0.25), (3, 0.05), (3, 0.01), (3, 0.001))


def counting_grid(cells: Bins, column: np.ndarray, features: int) -> Bins:
    """`cells` with as many round cuts added as there is room for, among so many `features`."""
    if len(cells.cuts) <= _FEW_CUTS:
        return cells
    values, room = column[cells.feature.is_ordinary(column)], min(_MOST_CUTS, _MOST_IN_ALL // features)
    if cells.whole and np.ptp(values) < room:
        added = np.arange(values.min(), values.max() + 1)
    else:
        added, signs = np.zeros(1), (1, -1) if np.median(values) >= 0 else (-1, 1)
        for (digits, tail), sign in product(_FINER_AND_FINER, signs):
            more = sign * _round_numbers(sign * values, digits, tail)
            wider = np.union1d(added, more[more % 1 == 0] if cells.whole else more)
            added = wider if len(wider) <= room else added
    return replace(cells, cuts=tuple(np.union1d(cells.cuts, added).tolist()))


def _round_numbers(values: np.ndarray, digits: int, tail: float) -> np.ndarray:
    """Those with so many significant digits that span the positive values, less this share of all at each end."""
    positive, beyond = values[values > 0], int(tail * len(values))
    if len(positive) <= 2 * beyond:
        return np.empty(0)
    ends = [beyond, len(positive) - 1 - beyond]
    low, high = np.partition(positive, ends)[ends].clip(10.0**-_LARGEST_POWER, 10.0**_LARGEST_POWER)
    counts = np.arange(10 ** (digits - 1), 10**digits)
    powers = np.arange(np.floor(np.log10(low)), np.floor(np.log10(high)) + 1)[:, None] - digits + 1
    # Dividing by a whole power of ten gives the float that the number's text would.
    numbers = np.where(powers >= 0, counts * 10 ** np.abs(powers), counts / 10 ** np.abs(powers)).ravel()
    return numbers[(numbers >= low) & (numbers <= high)]


def cuts_within(bins: Bins, lowest: np.ndarray, highest: np.ndarray) -> list[float]:
    """The cuts that would part the values of a cell, each of which runs from its `lowest` to its `highest`."""
    return [cut for cut in bins.cuts if ((lowest <= cut) & (cut < highest)).any()]


def counts_of_cells(bins: Bins, tables: np.ndarray, lowest: np.ndarray, highest: np.ndarray) -> Counts:
    """From cells that no cut parts, each with a row of `Counts.tables`. Missing values have NaN for their range."""
    places, sums = bins.assign(lowest), np.zeros((len(bins), tables.shape[1]))
    least, most = np.full(len(bins), np.inf), np.full(len(bins), -np.inf)
    np.add.at(sums, places, tables)
    np.minimum.at(least, places, np.nan_to_num(lowest))
    np.maximum.at(most, places, np.nan_to_num(highest))
    return Counts.from_tables(bins, sums, least, most)

"""Pre-bins finer than a fit needs, cut at the numbers that a person would type, and counts put back together."""

from dataclasses import replace
from itertools import product

import numpy as np

from credit_models.binning.bins import Bins
from credit_models.binning.counts import Counts

_MOST_CUTS, _MOST_IN_ALL = 3800, 100_000
# With no more pre-bins than this, each value has its own.
_FEW_CUTS = 32
_LARGEST_POWER = 15
# From 100 to 1000, and likewise between other powers of ten, cuts are so far apart as there is room for.
_STEPS = (100, 10, 5, 1)


def counting_grid(prebins: Bins, column: np.ndarray, features: int) -> Bins:
    """`prebins` with as many round cuts added as there is room for, among so many `features`."""
    if len(prebins.cuts) <= _FEW_CUTS:
        return prebins
    values, room = column[prebins.feature.is_ordinary(column)], min(_MOST_CUTS, _MOST_IN_ALL // features)
    if prebins.whole and np.ptp(values) < room:
        added = np.arange(values.min(), values.max() + 1)
    else:
        added = np.zeros(1)
        for step, (sign, power) in product(_STEPS, _decades(values)):
            counts, scale = sign * np.arange(100, 1000, step), 10.0 ** abs(power - 2)
            # Dividing by a whole power of ten gives the float that the number's text would.
            more = counts * scale if power >= 2 else counts / scale
            wider = np.union1d(added, more[more % 1 == 0] if prebins.whole else more)
            added = wider if len(wider) <= room else added
    return replace(prebins, cuts=tuple(np.union1d(prebins.cuts, added).tolist()))


def _decades(values: np.ndarray) -> list[tuple[int, int]]:
    """The signs and powers of ten that the values have, commonest first."""
    found = []
    for sign in (1, -1):
        powers = np.floor(np.log10(sign * values[sign * values > 0])).clip(-_LARGEST_POWER, _LARGEST_POWER)
        counts = np.bincount(powers.astype(np.intp) + _LARGEST_POWER)
        found += [(counts[at], sign, int(at) - _LARGEST_POWER) for at in np.flatnonzero(counts)]
    return [(sign, power) for _, sign, power in sorted(found, reverse=True)]


def cuts_within(bins: Bins, lowest: np.ndarray, highest: np.ndarray) -> list[float]:
    """The cuts that would part the values of a pre-bin, each of which runs from its `lowest` to its `highest`."""
    return [cut for cut in bins.cuts if ((lowest <= cut) & (cut < highest)).any()]


def counts_of_prebins(bins: Bins, tables: np.ndarray, lowest: np.ndarray, highest: np.ndarray) -> Counts:
    """From pre-bins that no cut parts, each with a row of `Counts.tables`. Missing values have NaN for their range."""
    places, sums = bins.assign(lowest), np.zeros((len(bins), tables.shape[1]))
    least, most = np.full(len(bins), np.inf), np.full(len(bins), -np.inf)
    np.add.at(sums, places, tables)
    np.minimum.at(least, places, np.nan_to_num(lowest))
    np.maximum.at(most, places, np.nan_to_num(highest))
    return Counts.from_tables(bins, sums, least, most)

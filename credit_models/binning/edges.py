"""Round numbers for the edges of bins."""

from bisect import bisect

import numpy as np

# An edge has at most this many significant digits, unless the values differ only in later ones.
MOST_DIGITS = 4
# A value this little above an edge, as 1.3 / 100 is above 0.013, is on it to a person and past it to a machine.
NOISE = 1e-12
# Up to this power of ten, a decimal converts to the float that its text would.
_EXACT_POWER = 22
# The search gets edges that are at least this share of the loans apart, if there are more than so many.
_LEAST_SHARE, _FEW_EDGES = 1 / 80, 48
# Two edges make a sliver if they are within this part both of their size and of the interquartile range.
_SLIVER = 0.1


def _multiples(counts: np.ndarray, power: int) -> np.ndarray:
    return counts * 10.0**power if power >= 0 else counts / 10.0**-power


def roundest(low: np.ndarray, high: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The roundest number from each `low` to its `high`, and the step that it is a multiple of.

    Steps go 10, 5, 1, 0.5 and so on. Where there is no such number, it is `low` with a step of 0.
    """
    spans_zero = (low <= 0) & (high >= 0)
    found, steps = np.where(spans_zero, 0.0, low), np.where(spans_zero, np.inf, 0.0)
    left = np.flatnonzero(~spans_zero)
    if not len(left):
        return found, steps
    top = min(int(np.log10(np.maximum(np.abs(low[left]), np.abs(high[left])).max())) + 1, _EXACT_POWER)
    for power in range(top, -_EXACT_POWER - 1, -1):
        for unit in (5, 1):
            step = unit * 10.0**power
            nearest = np.rint(low[left] / step)
            nearest += _multiples(nearest * unit, power) < low[left]
            tried = _multiples(nearest * unit, power)
            fits = (low[left] <= tried) & (tried <= high[left])
            found[left[fits]], steps[left[fits]] = tried[fits], step
            left = left[~fits]
        if not len(left):
            break
    return found, steps


def has_digits(numbers: np.ndarray, most: int) -> np.ndarray:
    """Which numbers are written in full with this many significant digits."""
    return np.array([float(f"{number:.{most}g}") == number for number in numbers.tolist()], dtype=bool)


def round_cuts(values: np.ndarray, first: np.ndarray, last: np.ndarray) -> np.ndarray:
    """The roundest cut that leaves, as the highest value below it, one of `values[first]` to `values[last]`."""
    above = values[last + 1]
    cuts = roundest(values[first], np.maximum(above - NOISE * np.abs(above), values[last]))[0]
    next_values = values[np.searchsorted(values, cuts, side="right")]
    # Such a cut moves past the value, to a number that cannot be taken for it.
    if (doubtful := (next_values - cuts < NOISE * np.abs(cuts)) & (first < last)).any():
        cuts[doubtful] = round_cuts(values, last[doubtful], last[doubtful])
    return cuts


def short_edges(edges: np.ndarray) -> np.ndarray:
    """The positions of the edges with few digits; of all, if most have many, as among dates like 20260131."""
    short = has_digits(edges, MOST_DIGITS)
    return np.flatnonzero(short) if short.mean() >= 0.5 else np.arange(len(edges))


def spaced_edges(edges: np.ndarray, shares: np.ndarray) -> np.ndarray:
    """The positions of edges that leave no sliver between them, the rounder of two close ones being kept.

    `shares` are those of the loans up to each edge.
    """
    quartiles = edges[np.searchsorted(shares[:-1], [0.25, 0.75])]
    widths = (_SLIVER * np.minimum(np.abs(edges), quartiles[1] - quartiles[0])).tolist()
    least = _LEAST_SHARE if len(edges) > _FEW_EDGES else 0.0
    # The edges of a value that a fifth of the loans share, such as a full limit, go before rounder ones.
    common = np.diff([0, *shares, 1]) >= 0.2
    order = np.lexsort((-roundest(edges, edges)[1], ~(common[:-1] | common[1:])))
    at_edge, at_share, kept = edges.tolist(), shares.tolist(), list[int]()
    for each in order.tolist():
        place = bisect(kept, each)
        if all(
            abs(at_share[each] - at_share[other]) >= least
            and (
                abs(at_edge[each] - at_edge[other]) >= widths[each]
                or (abs(each - other) == 1 and common[max(each, other)])
            )
            for other in kept[max(place - 1, 0) : place + 1]
        ):
            kept.insert(place, each)
    return np.array(kept, dtype=np.intp)

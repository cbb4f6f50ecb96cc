"""Which features differ from noise, allowing for all that was searched to make them look good.

The best bins of a column of noise have a handsome IV. So the tests here ignore the bins that were chosen: each
either takes the fine cells as they come, or pays for every choice that it tries.
"""

import numpy as np
from scipy.special import chdtrc

from credit_models.binning.counts import Counts
from credit_models.binning.evidence import THIN_CLASS, THIN_ROWS, Evidence, ratio
from credit_models.binning.greedy import equal_frequency_starts

# How often any column is kept from a history in which all, or all but the plainly real, are noise.
CHANCE = 0.01
# Where weak columns are shown to be real as a group, the share of noise to put up with among those kept.
_FALSE_DISCOVERIES = 0.5
_SPAN_CELLS = 64


def p_value(fine: Counts) -> float:
    """The chance that a column unrelated to the outcome looks as telling as this one."""
    evidence, met = fine.evidence, fine.totals > 0
    if fine.bins.feature.categorical:
        return _unordered(evidence[met])
    places = np.flatnonzero(met)
    ordered = (fine.bins.ordinary.start <= places) & (places < fine.bins.ordinary.stop)
    cells = evidence[places[ordered]]
    tests = [_trend(cells)] if len(cells) > 1 else []
    others = [_best_cut(cells), _best_span(cells)] if len(cells) > 2 else []
    apart = [[place] for place in places[~ordered & ~fine.thin[places]]]
    if apart:
        others.append(_unordered(evidence.grouped([*apart, places[ordered].tolist()])))
    # Most real features have a trend, so that test gets half of the chance to itself.
    return _any_of([*tests, _any_of(others)] if others else tests)


def p_value_of_bins(counts: Counts) -> float:
    """The same for bins that were set by hand, which no search has flattered."""
    bins = counts.pooled.evidence[(counts.pooled.totals > 0) & ~counts.thin]
    return float(chdtrc(len(bins) - 1, bins.deviance)) if len(bins) > 1 else 1.0


def beyond_chance(p_values: np.ndarray) -> np.ndarray:
    """Which of these columns to believe.

    Holm's method takes those that stand out among so many. A short history may also have several real columns too
    weak for that. If Fisher's method shows that the rest are not all noise, Benjamini and Hochberg's picks among them.
    """
    order = np.argsort(p_values, kind="stable")
    ranked = p_values[order]
    clear = int(np.logical_and.accumulate(ranked * np.arange(len(ranked), 0, -1) <= CHANCE).sum())
    rest, weak = ranked[clear:], 0
    if len(rest) and chdtrc(2 * len(rest), -2 * np.log(rest).sum()) <= CHANCE:
        ranks = np.arange(1, len(rest) + 1)
        weak = ranks[rest <= _FALSE_DISCOVERIES * ranks / len(rest)].max(initial=0)
    return np.isin(np.arange(len(order)), order[: clear + weak])


def _any_of(p_values: list[float]) -> float:
    """Simes's p-value for the best of several related tests."""
    return float((np.sort(p_values) * len(p_values) / np.arange(1, len(p_values) + 1)).min(initial=1.0))


def _trend(cells: Evidence) -> float:
    """The Cochran-Armitage test on mid-ranks, which asks whether the AUC is a half."""
    totals = cells.totals
    ranks = np.cumsum(totals) - totals / 2 - totals.sum() / 2
    rate = cells.bads.sum() / totals.sum()
    return float(chdtrc(1, ratio((ranks @ cells.bads) ** 2, rate * (1 - rate) * (ranks**2 @ cells.squares))))


def _best_cut(cells: Evidence) -> float:
    """Hunter and Worsley's bound, which charges little for a cut that is close to the one before."""
    sides = cells.running()[:-1].beside_the_rest(cells)
    legal = sides.suffices.all(axis=0)
    if not legal.any():
        return 1.0
    best, odds = sides.deviance[legal].max(), np.divide(*sides.totals[:, legal])
    angles = np.arccos(np.sqrt(np.minimum(odds[:-1] / odds[1:], 1)))
    return min(float(chdtrc(1, best) + np.exp(-best / 2) * angles.sum() / np.pi), 1.0)


def _best_span(cells: Evidence) -> float:
    # The ranges number the square of the cells, and finer ones add little but the charge for trying them.
    if len(cells) > _SPAN_CELLS:
        cells = cells.merged(equal_frequency_starts(cells.totals, _SPAN_CELLS))
    return _best_part(cells.spans(), cells)


def _best_part(parts: Evidence, whole: Evidence) -> float:
    """Bonferroni's bound for the part that differs most from the rest."""
    tried = parts.rows >= THIN_ROWS
    sides = parts[tried & parts.suffices].beside_the_rest(whole)
    return min(float(chdtrc(1, sides.deviance.max(initial=0)) * max(tried.sum(), 1)), 1.0)


def _unordered(cells: Evidence) -> float:
    """A degree of freedom for each category pays for every way to order and group them."""
    # Pooling goes by size alone: the bads that were met would pick out the unlucky categories.
    large = (cells.rows >= THIN_ROWS) & (cells.rows * min(cells.rate, 1 - cells.rate) >= THIN_CLASS)
    alone = np.flatnonzero(large)[:, None].tolist()
    pooled = cells.grouped([*alone, np.flatnonzero(~large).tolist()])
    pooled = pooled[pooled.suffices]
    tests = [float(chdtrc(len(pooled) - 1, pooled.deviance))] if len(pooled) > 1 else []
    return _any_of([*tests, _best_part(cells, cells)] if (~large).sum() > 1 else tests)

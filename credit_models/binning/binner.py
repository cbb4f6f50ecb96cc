"""From a feature's fine counts to its bins."""

from dataclasses import replace
from itertools import pairwise

import numpy as np
from scipy.special import chdtri

from credit_models.binning import greedy
from credit_models.binning.bins import Bins
from credit_models.binning.cells import MAX_CELLS, equal_width_cuts
from credit_models.binning.counts import Counts
from credit_models.binning.optimal import optimal_starts
from credit_models.binning.rules import BinningRule
from credit_models.binning.statistics import ordered_auc
from credit_models.errors import DataError
from credit_models.features import category_key


def bin_counts(fine: Counts, rule: BinningRule) -> Counts:
    """Bin a feature by its rule, and give the counts in those bins."""
    feature = fine.bins.feature
    if rule.manual is None:
        if rule not in fine.learned:
            fine.learned[rule] = _learn_bins(fine, rule)
        return fine.regroup(fine.learned[rule])
    if feature.categorical:
        return fine.regroup(Bins(feature, groups=_manual_groups(fine, rule)))
    return fine.regroup(Bins(feature, cuts=tuple(sorted(set(map(float, rule.manual))))))


def _learn_bins(fine: Counts, rule: BinningRule) -> Bins:
    feature = fine.bins.feature
    if feature.categorical:
        return Bins(feature, groups=_learn_groups(fine, rule))
    return Bins(feature, cuts=tuple(_learn_cuts(fine, rule)))


def _two_classes(weights: np.ndarray) -> np.ndarray:
    return np.column_stack([weights[:, 0], weights[:, 1:].sum(axis=1)])


def _learn_cuts(fine: Counts, rule: BinningRule) -> list[float]:
    ordinary = fine.bins.ordinary
    occupied = np.flatnonzero(fine.totals[ordinary] > 0)
    if len(occupied) < 2:
        return []
    weights = fine.weights[ordinary][occupied]
    edges = np.array([*fine.bins.cuts, np.inf])
    if rule.method == "equal_width":
        # Cells end at the range of the rows that they were made from, and hold that range's cuts.
        wanted = equal_width_cuts(edges[0], edges[-2], rule.max_bins)
        cuts = edges[np.searchsorted(edges, wanted)]
        first_above = np.searchsorted(edges[occupied], cuts, side="right")
        cut_at = {int(start): float(cut) for start, cut in zip(first_above[::-1], cuts[::-1], strict=True)}
        starts = sorted(start for start in cut_at if 0 < start < len(occupied))
        return [cut_at[start] for start in _tidy(fine, weights, starts, rule)]
    middles = (fine.lowest[ordinary][occupied] + fine.highest[ordinary][occupied]) / 2
    return [float(edges[occupied[start - 1]]) for start in _starts(fine, weights, middles, rule)]


def _learn_groups(fine: Counts, rule: BinningRule) -> tuple[tuple[int, ...], ...]:
    weights = fine.weights[fine.bins.ordinary]
    totals = weights.sum(axis=1)
    # Ranking rare categories by their own bad rate would fit noise, so they share one cell.
    telling = _rows_to_trust(weights[totals > 0]) if np.count_nonzero(totals) > rule.max_bins else 0.0
    rare = (totals > 0) & (totals < max(rule.min_rows, telling))
    cells = [[int(code)] for code in np.flatnonzero((totals > 0) & ~rare)]
    cells += [np.flatnonzero(rare).tolist()] if rare.any() else []
    cells.sort(key=lambda codes: 1 - weights[codes, 0].sum() / totals[codes].sum())
    if len(cells) > MAX_CELLS:
        sizes = np.array([totals[codes].sum() for codes in cells])
        cells = _joined(cells, greedy.equal_frequency_starts(sizes, MAX_CELLS))
    if len(cells) > 1:
        table = np.array([weights[codes].sum(axis=0) for codes in cells])
        rates = 1 - table[:, 0] / table.sum(axis=1)
        # Categories have no width; clustering their bad rates is the nearest thing.
        method = "kmeans" if rule.method == "equal_width" else rule.method
        cells = _joined(cells, _starts(fine, table, rates, replace(rule, method=method, trend="ascending")))
    return tuple(tuple(sorted(codes)) for codes in cells)


def _rows_to_trust(weights: np.ndarray) -> float:
    """The size from which a category's bad rate is more signal than noise, judged by how much they all differ."""
    goods, bads = _two_classes(weights).T
    totals, rate, freedom = goods + bads, bads.sum() / weights.sum(), len(weights) - 1
    spread = ((bads - rate * totals) ** 2 / totals).sum()
    if spread <= chdtri(freedom, 0.01) * rate * (1 - rate):
        return np.inf
    return float((totals.sum() - totals @ totals / totals.sum()) / (spread / (rate * (1 - rate)) - freedom))


def _joined(cells: list[list[int]], starts: list[int]) -> list[list[int]]:
    spans = pairwise([0, *starts, len(cells)])
    return [[code for codes in cells[start:stop] for code in codes] for start, stop in spans]


def _manual_groups(fine: Counts, rule: BinningRule) -> tuple[tuple[int, ...], ...]:
    """The listed groups, and one more for the categories that they leave out."""
    feature = fine.bins.feature
    listed = [[category_key(category) for category in group] for group in rule.manual or ()]
    keys = [key for group in listed for key in group]
    if unknown := [key for key in keys if key not in feature.codes]:
        raise DataError(
            f"The manual bins of {feature.name!r} name categories not seen in training: {unknown}."
        )
    if len(set(keys)) < len(keys):
        raise DataError(f"The manual bins of {feature.name!r} list a category twice.")
    rest = [key for key in feature.codes if key not in keys]
    return tuple(tuple(sorted(feature.codes[key] for key in group)) for group in [*listed, rest] if group)


def _starts(fine: Counts, weights: np.ndarray, positions: np.ndarray, rule: BinningRule) -> list[int]:
    goods, bads = _two_classes(weights).T
    match rule.method:
        case "optimal":
            return optimal_starts(goods, bads, rule, fine.goods.sum(), fine.bads.sum())
        case "chimerge":
            starts = greedy.chimerge_starts(weights, rule.max_bins)
        case "best_ks":
            starts = greedy.best_ks_starts(_two_classes(weights), rule.max_bins, _size_check(fine, rule))
        case "equal_frequency":
            starts = greedy.equal_frequency_starts(goods + bads, rule.max_bins)
        case _:
            starts = greedy.kmeans_starts(positions, goods + bads, rule.max_bins)
    return _tidy(fine, weights, starts, rule)


def _size_check(fine: Counts, rule: BinningRule) -> greedy.SizeCheck:
    all_rows, all_bads = fine.totals.sum(), fine.bads.sum()
    return lambda table: rule.big_enough(table.sum(axis=1), table[:, 1:].sum(axis=1), all_rows, all_bads)


def _tidy(fine: Counts, weights: np.ndarray, starts: list[int], rule: BinningRule) -> list[int]:
    """Hold a classic method's bins to the size limit, and to a trend if one was asked for."""
    starts = greedy.absorb_small_bins(weights, starts, _size_check(fine, rule))
    if rule.trend in ("auto", "none"):
        return starts
    table = _two_classes(weights)
    if rule.trend in ("peak", "valley"):
        goods, bads = np.add.reduceat(table, [0, *starts], axis=0).T
        kept = optimal_starts(goods, bads, rule, fine.goods.sum(), fine.bads.sum())
        return [starts[position - 1] for position in kept]
    rises = ordered_auc(*table.T) >= 0.5 if rule.trend == "monotonic" else rule.trend == "ascending"
    return greedy.pool_violators(table, starts, 1 if rises else -1)

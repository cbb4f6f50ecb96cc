"""From a feature's fine counts to its bins."""

from dataclasses import dataclass, replace
from itertools import pairwise

import numpy as np
from scipy.special import chdtri

from credit_models.binning import greedy
from credit_models.binning.bins import Bins
from credit_models.binning.counts import Counts
from credit_models.binning.edges import short_edges, spaced_edges
from credit_models.binning.evidence import Evidence, ratio
from credit_models.binning.manual import manual_cuts, manual_groups, placements, with_labels
from credit_models.binning.optimal import optimal_starts
from credit_models.binning.prebins import MAX_PREBINS
from credit_models.binning.rules import BinningRule
from credit_models.binning.spacing import bulk_range, equal_width_cuts
from credit_models.binning.statistics import ordered_auc


@dataclass(frozen=True)
class _Prebins:
    """Pre-bins in order: their evidence, the same for every class apart, and their shares of the population."""

    evidence: Evidence
    by_class: np.ndarray
    weights: np.ndarray

    @property
    def two_classes(self) -> np.ndarray:
        return np.column_stack([self.evidence.goods, self.evidence.bads])

    def merged(self, starts: list[int]) -> "_Prebins":
        by_class, weights = (np.add.reduceat(each, [0, *starts]) for each in (self.by_class, self.weights))
        return _Prebins(self.evidence.merged(starts), by_class, weights)


def bin_counts(fine: Counts, rule: BinningRule) -> Counts:
    """Bin a feature by its rule, and give the counts in those bins."""
    feature = fine.bins.feature
    blank = Bins(feature, whole=fine.bins.whole, placed=placements(feature, rule))
    if rule.bins is None:
        if (key := repr(rule)) not in fine.learned:
            fine.learned[key] = _learn_bins(fine, rule, blank)
        bins = fine.learned[key]
    elif feature.categorical:
        bins = replace(blank, groups=manual_groups(feature, rule))
    else:
        bins = replace(blank, cuts=manual_cuts(feature, rule))
    return fine.regroup(with_labels(bins, rule))


def _learn_bins(fine: Counts, rule: BinningRule, blank: Bins) -> Bins:
    if blank.placed:
        fine = replace(fine, bins=replace(fine.bins, placed=blank.placed)).pooled
    if blank.feature.categorical:
        return replace(blank, groups=_learn_groups(fine, rule))
    return replace(blank, cuts=tuple(_learn_cuts(fine, rule)))


def _learn_cuts(fine: Counts, rule: BinningRule) -> list[float]:
    ordinary = fine.bins.ordinary
    occupied = np.flatnonzero(fine.totals[ordinary] > 0)
    if len(occupied) < 2:
        return []
    places = ordinary.start + occupied
    prebins = _Prebins(fine.evidence[places], fine.effective[places], fine.totals[places])
    edges = np.array([*fine.bins.cuts, np.inf])
    # A pre-bin that holds only placed values has no range of its own.
    met, nearest = fine.lowest[places] <= fine.highest[places], edges[occupied.clip(max=len(edges) - 2)]
    lowest, highest = (np.where(met, ends[places], nearest) for ends in (fine.lowest, fine.highest))
    if rule.method == "equal_width":
        wanted = fine.bins.even_cuts or equal_width_cuts(highest, prebins.weights, rule.max_bins)
        cuts = edges[np.searchsorted(edges, wanted)]
        first_above = np.searchsorted(edges[occupied], cuts, side="right")
        cut_at = {int(start): float(cut) for start, cut in zip(first_above[::-1], cuts[::-1], strict=True)}
        starts = sorted(start for start in cut_at if 0 < start < len(occupied))
        return [cut_at[start] for start in _tidy(prebins, starts, rule)]
    edges = edges[occupied[:-1]]
    offered = short_edges(edges)
    if rule.method == "optimal":
        # Goods and bads count alike, which leaves edges close together among the few loans of highest risk.
        shares = np.mean([ratio(each.cumsum(), each.sum()) for each in prebins.two_classes.T], axis=0)
        offered = offered[spaced_edges(edges[offered], shares[offered])]
    prebins = prebins.merged((offered + 1).tolist())
    middles = (lowest[np.append(0, offered + 1)] + highest[np.append(offered, -1)]) / 2
    if rule.method == "kmeans":
        middles = middles.clip(*bulk_range(middles, prebins.weights, rule.max_bins))
    return [float(edges[offered[start - 1]]) for start in _starts(prebins, middles, rule)]


def _learn_groups(fine: Counts, rule: BinningRule) -> tuple[tuple[int, ...], ...]:
    ordinary = fine.bins.ordinary
    each, met = fine.evidence[ordinary], fine.totals[ordinary] > 0
    # Ranking rare categories by their own bad rate would fit noise, so they share one pre-bin.
    telling = _rows_to_trust(each[met]) if met.sum() > rule.max_bins else 0.0
    rare = met & (~each.suffices | (each.rows < max(rule.min_rows, telling)))
    groups = [[int(code)] for code in np.flatnonzero(met & ~rare)]
    apart: list[list[int]] = []
    if pool := np.flatnonzero(rare).tolist():
        # A thin pool stays a thin bin. Joined to the group nearest in rate, a few loans would pick its points.
        (groups if each.grouped([pool]).suffices[0] else apart).append(pool)
    if len(groups) > 1:
        groups = [groups[at] for at in np.argsort(each.grouped(groups).rates, kind="stable")]
        if len(groups) > MAX_PREBINS:
            groups = _joined(groups, greedy.equal_frequency_starts(each.grouped(groups).totals, MAX_PREBINS))
        by_class, weights = (
            np.array([table[codes].sum(axis=0) for codes in groups])
            for table in (fine.effective[ordinary], fine.totals[ordinary])
        )
        prebins = _Prebins(each.grouped(groups), by_class, weights)
        # Categories have no width; clustering their bad rates is the nearest thing.
        by_rate = replace(
            rule, method="kmeans" if rule.method == "equal_width" else rule.method, trend="ascending"
        )
        groups = _joined(groups, _starts(prebins, prebins.evidence.rates, by_rate))
    return tuple(tuple(sorted(codes)) for codes in [*groups, *apart])


def _rows_to_trust(categories: Evidence) -> float:
    """The size from which a category's bad rate is more signal than noise, judged by how much they all differ."""
    rows, spread, freedom = categories.rows, categories.chi_square, len(categories) - 1
    if spread <= chdtri(freedom, 0.01):
        return np.inf
    return float((rows.sum() - rows @ rows / rows.sum()) / (spread - freedom))


def _joined(prebins: list[list[int]], starts: list[int]) -> list[list[int]]:
    spans = pairwise([0, *starts, len(prebins)])
    return [[code for codes in prebins[start:stop] for code in codes] for start, stop in spans]


def _starts(prebins: _Prebins, positions: np.ndarray, rule: BinningRule) -> list[int]:
    match rule.method:
        case "optimal":
            return optimal_starts(prebins.evidence, rule)
        case "chimerge":
            starts = greedy.chimerge_starts(prebins.by_class, rule.max_bins)
        case "best_ks":
            allowed = rule.big_enough(prebins.evidence.spans())
            starts = greedy.best_ks_starts(prebins.two_classes, rule.max_bins, allowed)
        case "equal_frequency":
            starts = greedy.equal_frequency_starts(prebins.weights, rule.max_bins)
        case _:
            starts = greedy.kmeans_starts(positions, prebins.weights, rule.max_bins)
    return _tidy(prebins, starts, rule)


def _tidy(prebins: _Prebins, starts: list[int], rule: BinningRule) -> list[int]:
    """Hold a classic method's bins to the size limit, and to a trend if one was asked for."""
    starts = greedy.absorb_small_bins(prebins.by_class, starts, rule.big_enough(prebins.evidence.spans()))
    if rule.trend in ("auto", "none"):
        return starts
    if rule.trend in ("peak", "valley"):
        return [starts[position - 1] for position in optimal_starts(prebins.evidence.merged(starts), rule)]
    table = prebins.two_classes
    rises = ordered_auc(*table.T) >= 0.5 if rule.trend == "monotonic" else rule.trend == "ascending"
    return greedy.pool_violators(table, starts, 1 if rises else -1)

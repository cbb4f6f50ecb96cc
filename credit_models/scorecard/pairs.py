"""Find the pairs of features whose combinations say more than their own points do, and a small table for each."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import combinations, pairwise

import numpy as np

from credit_models.binning.bins import MISSING_BIN, Bins
from credit_models.binning.evidence import THIN_ROWS, ratio
from credit_models.binning.statistics import NO_ROWS, TOO_FEW_ROWS
from credit_models.scorecard.card import Term
from credit_models.scorecard.characteristic import Characteristic
from credit_models.scorecard.joint import Block
from credit_models.training_set import TrainingSet

# A table has at most this many ranges or groups a side, and pairs are sought among so many of the strongest features.
_SIDE, _MOST_FEATURES = 4, 30
# In the search, a cell's information is counted as this much more, so that a few loans cannot look telling.
_DAMPING = 10.0
# Twice the log-likelihood that one more cut must gain.
_CUT_EVIDENCE = 2.0


@dataclass(frozen=True)
class Pair:
    """`term` has the bins and counts. `hosts` has, for each cell, the one that it is scored with."""

    term: Term
    hosts: np.ndarray
    block: Block

    def with_points(self, points: np.ndarray) -> "Pair":
        return replace(self, term=replace(self.term, points=points[self.hosts] + 0.0))

    def centred(self) -> "Pair":
        """With a mean of 0. The cells of a value that training never had stay at 0."""
        weights = self.term.weights * self.block.free[self.hosts]
        met = np.bincount(self.hosts, weights, len(weights)).reshape(self.term.shape) > 0
        moved = self.block.free & np.outer(met.any(axis=1), met.any(axis=0)).ravel()
        return self.with_points(self.term.points - moved * ratio(weights @ self.term.points, weights.sum()))

    def with_missing_rules(self) -> Term:
        """A missing value gets the worst of its row or column, or nothing, as it does in its feature's own bins."""
        table, notes = (
            self.term.points.reshape(self.term.shape).copy(),
            np.array(self.term.notes, dtype=object),
        )
        sides = list(zip(self.term.features, (table, table.T), strict=True))
        for rule in ("neutral", "worst"):
            for side, (feature, rows) in enumerate(sides):
                if feature.missing == rule:
                    rows[MISSING_BIN] = rows.min(axis=0) if rule == "worst" else 0.0
                    np.moveaxis(notes.reshape(table.shape), side, 0)[MISSING_BIN] = (
                        f"by the rule missing: {rule}"
                    )
        return replace(self.term, points=table, notes=tuple(notes))


def find_pairs(
    own: Sequence[Characteristic], blocks: Sequence[Block], data: TrainingSet, chance: np.ndarray, most: int
) -> list[Pair]:
    """One at a time, each for what those before it leave. `chance` is each row's of being good, so far.

    An age is in no pair, where it could count against the elderly.
    """
    weights = data.fit_weights
    misses, spread = weights * (~data.bad - chance), weights * chance * (1 - chance)
    strength = [np.sqrt(np.cov(each.points, aweights=each.counts.totals, ddof=0)) for each in own]
    ranked = [
        at for at in np.argsort(strength, kind="stable")[::-1].tolist() if not own[at].bins.feature.is_age
    ]
    candidates = list(combinations(sorted(ranked[:_MOST_FEATURES]), 2))

    def search(both: tuple[int, int]) -> tuple[float, list[list[int]]]:
        first, second = (blocks[at] for at in both)
        shape = len(first.prior), len(second.prior)
        cells = first.cells * shape[1] + second.cells
        sums = np.array(
            [np.bincount(cells, each, shape[0] * shape[1]).reshape(shape) for each in (misses, spread)]
        )
        sums *= np.outer(first.free, second.free)
        # What a feature's own points could explain is not the pair's.
        for side in [side for side, at in enumerate(both) if own[at].slope] * 2:
            sums[0] -= sums[1] * ratio(*sums.sum(axis=2 - side, keepdims=True))
        return _best_table(sums, [own[at].bins.ordinary for at in both])

    gains, found = {both: search(both)[0] for both in candidates}, list[Pair]()
    # About what the best of so many would gain by chance.
    needed = 2 * np.log(len(candidates) + 20)
    while gains and len(found) < most:
        both = max(gains, key=gains.__getitem__)
        gains[both], starts = search(both)
        # Gains seldom grow as tables are added, so only the leader's is worked out again.
        if gains[both] < max(gains.values()):
            continue
        if gains.pop(both) < needed:
            break
        found.append(_pair([own[at] for at in both], starts, [data.values[:, at] for at in both], data))
        cells = found[-1].block.cells
        misses = (
            misses - spread * (np.bincount(cells, misses) / (np.bincount(cells, spread) + _DAMPING))[cells]
        )
    return found


def _best_table(sums: np.ndarray, ordinary: list[slice]) -> tuple[float, list[list[int]]]:
    """The gain of the best table, and the bins at which its rows and columns start. `sums` are misses and spread."""

    def gain(starts: list[list[int]]) -> float:
        misses, spread = np.add.reduceat(np.add.reduceat(sums, starts[0], axis=1), starts[1], axis=2)
        # By chance, a cell's squared misses are as large as its spread.
        return float(((misses**2 - spread) / (spread + _DAMPING)).sum())

    def cut(starts: list[list[int]], side: int, at: int) -> list[list[int]]:
        return [sorted([*each, at]) if position == side else each for position, each in enumerate(starts)]

    def further(starts: list[list[int]], side: int) -> list[list[list[int]]]:
        span = ordinary[side]
        full = len(starts[side]) - span.start - 1 >= _SIDE
        return (
            []
            if full
            else [cut(starts, side, at) for at in range(span.start, span.stop) if at not in starts[side]]
        )

    best = [[*range(span.start + 1), span.stop] for span in ordinary]
    # The features' own points leave nothing for a cut on one side alone, so the first two are chosen together.
    tried = [both for one in further(best, 0) for both in further(one, 1)] or further(best, 0) + further(
        best, 1
    )
    while tried and gain(better := max(tried, key=gain)) > gain(best) + _CUT_EVIDENCE:
        best = better
        tried = further(best, 0) + further(best, 1)
    return gain(best), best


def _pair(
    both: list[Characteristic], starts: list[list[int]], columns: list[np.ndarray], data: TrainingSet
) -> Pair:
    sides = [_side(each.bins, own) for each, own in zip(both, starts, strict=True)]
    shape = len(sides[0]), len(sides[1])
    cells = Term(tuple(sides), np.zeros(shape)).assign(columns)
    hosts = (sides[0].hosts[:, None] * shape[1] + sides[1].hosts).ravel()
    goods, bads, rows = (
        np.bincount(cells, each, len(hosts))
        for each in (data.weights * ~data.bad, data.weights * data.bad, data.evidence)
    )
    rows = np.bincount(hosts, rows, len(hosts))
    free = rows.round(2) >= THIN_ROWS
    notes = np.select([rows == 0, ~free], [NO_ROWS, TOO_FEW_ROWS], "")[hosts].tolist()
    grid, orders = np.arange(len(hosts)).reshape(shape), list[tuple[int, int]]()
    for each, side, lines in zip(both, sides, (grid.T, grid), strict=True):
        orders += _trend_orders(each, side, lines)
    # A neutral cell would break a trend that was asked for, so there it follows its neighbours.
    free[np.array(orders, np.intp).ravel()] = True
    notes = ["" if free[host] else note for host, note in zip(hosts, notes, strict=True)]
    zeros = np.zeros(len(hosts))
    block = Block(hosts[cells], zeros, free, np.array(orders, np.intp).reshape(-1, 2), zeros)
    return Pair(Term(tuple(sides), zeros, goods, bads, tuple(notes)), hosts, block)


def _side(bins: Bins, starts: list[int]) -> Bins:
    first = bins.ordinary.start
    return bins.joined([list(range(low - first, high - first)) for low, high in pairwise(starts[first:])])


def _trend_orders(own: Characteristic, side: Bins, lines: np.ndarray) -> list[tuple[int, int]]:
    """Where the modeller set a trend, the table steps the way that the feature's own points do."""
    if own.rule.trend in ("auto", "none") or side.feature.categorical:
        return []
    orders = []
    for at, cut in enumerate(side.cuts, start=side.ordinary.start):
        below = own.bins.ordinary.start + own.bins.cuts.index(cut)
        rates = ratio(own.counts.pooled.bads, own.counts.pooled.totals)[below : below + 2]
        step = 1 if (rates[0] >= rates[1]) == (own.slope >= 0) else -1
        orders += [tuple(line[at : at + 2][::step]) for line in lines[:-1]]
    return orders

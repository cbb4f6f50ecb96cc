"""What each bin is worth in points, by which a feature's drift becomes a move of the mean score."""

import numpy as np

from credit_models.binning.bins import Bins
from credit_models.features import UNSEEN
from credit_models.scoring.scorer import Scorer

_FEWEST_ROWS, _MOST_ROWS, _MOST_CELLS = 16, 256, 4_000_000
_SEARCHED_ROWS = 100_000


def points_by_bin(scorer: Scorer, values: np.ndarray, weights: np.ndarray) -> list[np.ndarray]:
    """For each feature and baseline bin, the mean score of some training rows when they are moved into it.

    For a card without pairs, the differences between bins are exactly those of their points.
    """
    cells = sum(len(each.bins) for each in scorer.baseline) * values.shape[1]
    count = int(np.clip(_MOST_CELLS // cells, _FEWEST_ROWS, _MOST_ROWS))
    random = np.random.default_rng(0)
    rows = values[random.choice(len(values), count, p=weights / weights.sum())]
    points = []
    for position, counts in enumerate(scorer.baseline):
        column = values[:_SEARCHED_ROWS, position]
        assigned, moved = counts.bins.assign(column), np.tile(rows, (len(counts.bins), 1))
        for place, stand_in in enumerate(_a_value_in_each(counts.bins, counts.lowest)):
            met = column[assigned == place]
            moved[place * count : (place + 1) * count, position] = (
                random.choice(met, count) if len(met) else stand_in
            )
        points.append(_unrounded_scores(scorer, moved).reshape(-1, count).mean(axis=1))
    return points


def points_by_bin_of_card(scorer: Scorer) -> list[np.ndarray]:
    """The same with no rows, for a model that adds up points on the baseline's own bins."""
    each = [_a_value_in_each(counts.bins, counts.lowest) for counts in scorer.baseline]
    usual = [own[counts.totals.argmax()] for own, counts in zip(each, scorer.baseline, strict=True)]
    moved, ends = np.tile(usual, (sum(map(len, each)), 1)), np.cumsum(list(map(len, each)))
    for position, (own, end) in enumerate(zip(each, ends, strict=True)):
        moved[end - len(own) : end, position] = own
    return np.split(_unrounded_scores(scorer, moved), ends[:-1])


def mean_shift(points: np.ndarray, expected: np.ndarray, actual: np.ndarray) -> float:
    return float(points @ (actual / actual.sum() - expected / expected.sum()))


def _a_value_in_each(bins: Bins, lowest: np.ndarray) -> np.ndarray:
    feature = bins.feature
    if feature.categorical:
        return np.array([np.nan, *(group[0] for group in bins.groups), UNSEEN])
    edges = np.array([*bins.cuts, np.nextafter(max(bins.cuts, default=0.0), np.inf)])
    met = lowest[bins.ordinary]
    # No number is unseen, so that bin never holds an account.
    return np.array([np.nan, *feature.special_codes, *np.where(np.isfinite(met), met, edges), np.nan])


def _unrounded_scores(scorer: Scorer, values: np.ndarray) -> np.ndarray:
    pd, _ = scorer.policy.adjust(scorer.model.probabilities(np.asfortranarray(values)))
    return scorer.policy.scaling.points(pd)

"""Find columns that record the outcome instead of predicting it."""

from collections.abc import Collection, Iterator

import numpy as np
from scipy.special import betainc

from credit_models.binning.bins import MISSING_BIN, number_label
from credit_models.binning.evidence import THIN_ROWS
from credit_models.binning.prebins import fine_counts
from credit_models.binning.rules import BinningRule
from credit_models.binning.statistics import ordered_auc, tied
from credit_models.training_set import TrainingSet
from credit_models.unrolling import unrolled

_SINGLE_AUC, _JOINT_AUC = 0.95, 0.98
_TELLING_ROWS, _TELLING_BAD_RATE = 100, 0.99
# Honest values seldom multiply the odds of default by more than this. A smaller or searched-for group of nearly
# all bads is suspect only if even such odds would give it less often than `_LUCK`.
_HONEST_ODDS_RATIO, _LUCK = 20, 0.01
# A category joins a group by being all bad in the other folds, with at least one of these numbers of loans.
_PURE_FROM = (1, 3, 10, 30)
_FOLDS = 5
_BOOSTER_ROWS = 40_000
# With fewer bads or goods than this in the inner test, a perfect AUC may be luck.
_FEWEST_TO_JUDGE = 10


def outcome_suspects(data: TrainingSet, allowed: Collection[str] = ()) -> dict[str, str]:
    """Each suspect column, with the evidence against it."""
    data = unrolled(data)
    folds = data.folds(_FOLDS, "leakage")
    suspects = {}
    for position, feature in enumerate(data.features):
        if feature.name not in allowed and (evidence := _evidence_alone(data, position, folds)):
            suspects[feature.name] = evidence
    others = [feature for feature in data.features if feature.name not in {*allowed, *suspects}]
    few = data.take(data.draws("leakage sample") < _BOOSTER_ROWS / len(data))
    return suspects | _joint_suspects(few.select(others))


def _auc(data: TrainingSet, risk: np.ndarray) -> float:
    return ordered_auc(*tied(risk, data.observed * ~data.bad, data.observed * data.bad))


def _evidence_alone(data: TrainingSet, position: int, folds: np.ndarray) -> str | None:
    feature, column = data.features[position], data.values[:, position]
    bins = fine_counts(data, position, BinningRule()).bins
    cells, loans = bins.assign(column), data.observed
    table = np.bincount((folds * len(bins) + cells) * 2 + data.bad, loans, _FOLDS * len(bins) * 2)
    table = table.reshape(_FOLDS, len(bins), 2)
    outside = table.sum(axis=0) - table
    risk = (outside[..., 1] + np.average(data.bad, weights=loans)) / (outside.sum(axis=2) + 1)
    auc = ordered_auc(*tied(risk.ravel(), table[..., 0].ravel(), table[..., 1].ravel()))
    if auc >= _SINGLE_AUC:
        return f"alone it reaches an out-of-fold AUC of {auc:.3f}"

    # Size is judged in rows; the rate by weight, because the rows may oversample bads.
    margins = data.weights * (data.bad - _TELLING_BAD_RATE)
    all_bad = (np.bincount(cells, margins, len(bins)) >= 0) & (table.sum(axis=(0, 2)) >= THIN_ROWS)
    labels = bins.labels if all_bad.any() else []
    places = [("is filled in", cells != MISSING_BIN, 1.0)]
    places += [(f"is {labels[cell]}", cells == cell, 1.0) for cell in np.flatnonzero(all_bad)]
    if not feature.categorical:
        places += _worst_range(data, column, feature.is_ordinary(column), margins)
    for least in _PURE_FROM:
        pure = (outside[..., 1] >= least) & (outside[..., 1] >= _TELLING_BAD_RATE * outside.sum(axis=2))
        places.append(
            ("has a value that is all bad in other rows", pure[folds, cells], float(len(_PURE_FROM)))
        )
    for place, rows, tries in places:
        if rows.any() and margins[rows].sum() >= -1e-9 and _beyond_luck(data, rows, tries):
            rate = np.average(data.bad[rows], weights=data.weights[rows])
            return f"{rate:.1%} of the {loans[rows].sum():,.0f} rows where it {place} are bad"
    return None


def _worst_range(
    data: TrainingSet, column: np.ndarray, ordinary: np.ndarray, margins: np.ndarray
) -> Iterator[tuple[str, np.ndarray, float]]:
    """The range with the most bads beyond the telling rate, its rows, and how many ranges were in effect tried."""
    if not ordinary.any():
        return
    values, positions = np.unique(column[ordinary], return_inverse=True)
    running = np.cumsum(np.pad(np.bincount(positions, margins[ordinary]), (1, 0)))
    stop = int((running - np.minimum.accumulate(running)).argmax())
    if stop:
        low, high = values[running[:stop].argmin()], values[stop - 1]
        # A run of bads can start after any good.
        tries = max(min(len(values), data.observed[~data.bad].sum()), 2.0)
        rows = ordinary & (column >= low) & (column <= high)
        ends = number_label(low) if low == high else f"from {number_label(low)} to {number_label(high)}"
        yield f"is {ends}", rows, tries


def _beyond_luck(data: TrainingSet, rows: np.ndarray, tries: float) -> bool:
    """Whether these rows, nearly all bad by weight, are too many to be an honest group's bad luck."""
    loans = data.observed
    goods, bads = np.bincount(data.bad[rows], loans[rows], 2)
    if tries == 1 and goods + bads >= _TELLING_ROWS and bads >= _TELLING_BAD_RATE * (goods + bads):
        return True
    # The many rows of one account are one piece of luck.
    share = len(np.unique(data.keys[rows])) / rows.sum()
    odds = _HONEST_ODDS_RATIO * loans[data.bad].sum() / loans[~data.bad].sum()
    chance = betainc(bads * share, goods * share + 1, odds / (1 + odds))
    return bool((goods + bads) * share >= THIN_ROWS and chance * tries < _LUCK)


def _joint_suspects(data: TrainingSet) -> dict[str, str]:
    """Set aside the columns that a near-perfect booster leans on, until the rest give an ordinary one."""
    import xgboost

    suspects: dict[str, str] = {}
    while data.features:
        fit, test = data.split(0.3, "leakage booster")
        if min(test.bad.sum(), (~test.bad).sum()) < _FEWEST_TO_JUDGE:
            break
        settings = {"objective": "binary:logistic", "max_depth": 5, "eta": 0.3, "nthread": 1}
        matrix = xgboost.DMatrix(fit.values, fit.bad, weight=fit.observed, nthread=1)
        booster = xgboost.train(settings, matrix, num_boost_round=60)
        auc = _auc(test, booster.inplace_predict(test.values))
        if auc < _JOINT_AUC:
            break
        gains = booster.get_score(importance_type="total_gain")
        shares = np.array([gains.get(f"f{position}", 0.0) for position in range(len(data.features))])
        leaned_on = np.flatnonzero(shares >= min(0.05 * shares.sum(), shares.max()))
        evidence = f"it is a main input of a quick booster that reaches an AUC of {auc:.3f}"
        suspects |= {data.features[position].name: evidence for position in leaned_on}
        data = data.select([feature for feature in data.features if feature.name not in suspects])
    return suspects

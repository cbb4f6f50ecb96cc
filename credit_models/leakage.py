"""Find columns that record the outcome instead of predicting it."""

from collections.abc import Collection

import numpy as np

from credit_models.binning.bins import MISSING_BIN
from credit_models.binning.cells import fine_counts
from credit_models.binning.rules import BinningRule
from credit_models.binning.statistics import ordered_auc, tied
from credit_models.training_set import TrainingSet

_SINGLE_AUC, _JOINT_AUC = 0.95, 0.98
_TELLING_ROWS, _TELLING_BAD_RATE = 100, 0.99
_FOLDS = 5
_BOOSTER_ROWS = 40_000
# With fewer bads or goods than this in the inner test, a perfect AUC may be luck.
_FEWEST_TO_JUDGE = 10


def outcome_suspects(data: TrainingSet, allowed: Collection[str] = ()) -> dict[str, str]:
    """Each suspect column, with the evidence against it."""
    folds = data.folds(_FOLDS, "leakage")
    suspects = {}
    for position, feature in enumerate(data.features):
        if feature.name not in allowed and (evidence := _evidence_alone(data, position, folds)):
            suspects[feature.name] = evidence
    others = [feature for feature in data.features if feature.name not in {*allowed, *suspects}]
    few = data.take(data.draws("leakage sample") < _BOOSTER_ROWS / len(data))
    return suspects | _joint_suspects(few.select(others))


def _auc(bad: np.ndarray, risk: np.ndarray) -> float:
    return ordered_auc(*tied(risk, ~bad, bad))


def _evidence_alone(data: TrainingSet, position: int, folds: np.ndarray) -> str | None:
    bins = fine_counts(data, position, BinningRule()).bins
    cells = bins.assign(data.values[:, position])
    table = np.bincount((folds * len(bins) + cells) * 2 + data.bad, minlength=_FOLDS * len(bins) * 2)
    table = table.reshape(_FOLDS, len(bins), 2)
    outside = table.sum(axis=0) - table
    risk = (outside[..., 1] + data.bad.mean()) / (outside.sum(axis=2) + 1)
    auc = ordered_auc(*tied(risk.ravel(), table[..., 0].ravel(), table[..., 1].ravel()))
    if auc >= _SINGLE_AUC:
        return f"alone it reaches an out-of-fold AUC of {auc:.3f}"
    # Size is judged in rows; the rate by weight, because the rows may oversample bads.
    rows, weights = table.sum(axis=(0, 2)), np.bincount(cells, data.weights, len(bins))
    bads = np.bincount(cells, data.weights * data.bad, len(bins))
    places = {"it is filled in": np.arange(len(bins)) != MISSING_BIN}
    places |= {
        f"it is {label}": cell for cell, label in enumerate(bins.labels) if rows[cell] >= _TELLING_ROWS
    }
    for place, where in places.items():
        count, weight, bad = rows[where].sum(), weights[where].sum(), bads[where].sum()
        if count >= _TELLING_ROWS and bad >= _TELLING_BAD_RATE * weight > 0:
            return f"{bad / weight:.1%} of the {count:,} rows where {place} are bad"
    return None


def _joint_suspects(data: TrainingSet) -> dict[str, str]:
    """Set aside the columns that a near-perfect booster leans on, until the rest give an ordinary one."""
    import xgboost

    suspects: dict[str, str] = {}
    while data.features:
        fit, test = data.split(0.3, "leakage booster")
        if min(test.bad.sum(), (~test.bad).sum()) < _FEWEST_TO_JUDGE:
            break
        settings = {"objective": "binary:logistic", "max_depth": 5, "eta": 0.3, "nthread": 1}
        booster = xgboost.train(settings, xgboost.DMatrix(fit.values, fit.bad, nthread=1), num_boost_round=60)
        auc = _auc(test.bad, booster.inplace_predict(test.values))
        if auc < _JOINT_AUC:
            break
        gains = booster.get_score(importance_type="total_gain")
        shares = np.array([gains.get(f"f{position}", 0.0) for position in range(len(data.features))])
        leaned_on = np.flatnonzero(shares >= min(0.05 * shares.sum(), shares.max()))
        evidence = f"it is a main input of a quick booster that reaches an AUC of {auc:.3f}"
        suspects |= {data.features[position].name: evidence for position in leaned_on}
        data = data.select([feature for feature in data.features if feature.name not in suspects])
    return suspects

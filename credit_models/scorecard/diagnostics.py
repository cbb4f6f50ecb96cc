"""What a validator asks of each term: whether it adds to the others, and how far they repeat it."""

import numpy as np
from scipy.special import chdtrc, expit

from credit_models.scorecard.card import Card
from credit_models.scorecard.selection import weighted_correlation
from credit_models.training_set import TrainingSet

# This keeps two forced copies of one feature from stopping the fit. Their VIF is then half its inverse.
_JITTER = 1e-9


def term_diagnostics(card: Card, data: TrainingSet, joint: bool) -> dict[str, dict[str, float]]:
    """By term, Wald's `p_value` and the `vif`, both of its points as a column beside the other terms'.

    Under the classic regression those are the WOE's, with one degree of freedom. Points that were fitted cell by
    cell are charged one for each distinct figure but the first.
    """
    if not card.terms:
        return {}
    values, weights = data.select(card.features).values, data.fit_weights
    columns = np.array(
        [term.points.take(own) for term, own in zip(card.terms, card.cells(values), strict=True)]
    ).T
    chance = expit((card.scaling.offset - card.base - columns.sum(axis=1)) / card.scaling.factor)
    spread = weights * chance * (1 - chance)
    centred = (columns - spread @ columns / spread.sum()) / card.scaling.factor
    statistics = spread @ centred**2 / _inflation(columns, spread)
    found = {}
    for term, statistic, vif in zip(card.terms, statistics, _inflation(columns, weights), strict=True):
        levels = len(np.unique(term.points[term.weights > 0]))
        freedom = max(levels - 1, 1) if joint or len(term.bins) > 1 else 1
        found[term.name] = {"p_value": float(chdtrc(freedom, statistic)), "vif": float(vif)}
    return found


def _inflation(columns: np.ndarray, weights: np.ndarray) -> np.ndarray:
    correlation = weighted_correlation(columns, weights)
    np.fill_diagonal(correlation, 1 + _JITTER)
    return np.diag(np.linalg.inv(correlation)) * (1 + _JITTER)

"""What a validator asks of each term: whether it adds to the others, and how far they repeat it."""

from collections.abc import Sequence

import numpy as np
from scipy.linalg import block_diag
from scipy.special import chdtrc

from credit_models.binning.evidence import ratio
from credit_models.scorecard.card import Card
from credit_models.scorecard.joint import JointFit
from credit_models.scorecard.selection import weighted_correlation
from credit_models.training_set import TrainingSet

# This keeps two forced copies of one feature from stopping the fit. Their VIF is then half its inverse.
_JITTER = 1e-9
# A feature may go if its p-value is over the first, and what it alone adds to the log-odds varies by under the second.
_DOUBTFUL, _SLIGHT = 0.1, 0.02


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
    scaling, sums = card.scaling, card.base + columns.sum(axis=1)
    chance, rise = (
        scaling.pd(sums),
        scaling.factor * (scaling.log_odds(sums + 0.5) - scaling.log_odds(sums - 0.5)),
    )
    spread = weights * chance * (1 - chance) * rise**2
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


def redundant_blocks(fit: JointFit, flat: np.ndarray, needed: Sequence[bool]) -> dict[int, float]:
    """The blocks that the others can stand in for, with Wald's p-values. They are taken out one at a time.

    What such a block adds is both small and within chance. In a short history nearly all are within chance, yet
    leaving those out would rank worse.
    """
    values = fit.apart(flat)[1]
    columns = block_diag([[1.0]], *(each[:, None] for each in values))[fit.free]
    information = columns.T @ fit.curvature(flat) @ columns + 1e-6 * np.eye(len(values) + 1)
    levels = [len(np.unique(own[block.free].round(6))) for own, block in zip(values, fit.blocks, strict=True)]
    freedom, optional = np.maximum(np.array([0, *levels]) - 1, 1), ~np.array([True, *needed])
    covariance, scales, found = np.linalg.inv(information), np.ones(len(values) + 1), dict[int, float]()
    while len(found) < len(values) - 1:
        statistics = ratio(scales**2, np.diag(covariance))
        p_values = chdtrc(freedom, statistics)
        weak = optional & (p_values > _DOUBTFUL) & (statistics < _SLIGHT**2 * information[0, 0])
        if not weak.any():
            break
        worst = int(np.where(weak, statistics, np.inf).argmin())
        found[worst - 1], optional[worst] = float(p_values[worst]), False
        # The others take up what it explained.
        taken = covariance[worst] / covariance[worst, worst]
        scales, covariance = scales - taken * scales[worst], covariance - np.outer(taken, covariance[worst])
    return found

"""Bring a card's PDs into line with its bad rates at every level of risk, where the regression leaves them out of it.

Risks may not add up: a second kind of late payment says less than the first. A card must add them, so by likelihood
its PDs come out too high at both ends and too low in the middle, where loans are refused. The score must stand for
the PD, so no curve can mend that afterwards. But the points can be moved until no band is much too low, in the
directions that cost least in ranking. All of that turns only on how goods and bads are spread over the score.
"""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import pandas as pd
from scipy.linalg import solve_triangular
from scipy.optimize import minimize
from scipy.special import chdtrc, expit, logit

from credit_models.scorecard.joint import JointFit
from credit_models.scoring.policy import MASTER_SCALE

# The log-odds of being good at which loans are counted, and the bands of risk with soft edges that they are judged in.
_STEP = 0.05
_GRID = np.arange(-240, 241) * _STEP
_LIMITS = -logit(list(MASTER_SCALE.values())[:-1])
_BANDS = np.diff(expit((_GRID[:, None] - [np.inf, *_LIMITS, -np.inf]) / 0.12))
_OUTRANKS = expit((_GRID[:, None] - _GRID) / 0.15)
# A card is left as it is unless its bands are this unlikely by chance.
_CHANCE = 1e-6
# Beside the deviance: the weights of the bands' chi-square, of the same over all loans, and of the AUC.
_BAND_WEIGHT, _MEAN_WEIGHT, _AUC_WEIGHT = 200.0, 60.0, 120.0
# A band whose PD is too high counts this much. It loses a customer at worst, where one too low loses a loan.
_TOO_HIGH = 0.03
_MOST_STEPS = 40


class _Spread:
    """Goods and bads over the grid, each loan shared between its two nearest places."""

    def __init__(self, fit: JointFit, flat: np.ndarray) -> None:
        places = (fit.log_odds(*fit.apart(flat)) - _GRID[0]) / _STEP
        self.below = places.clip(0, len(_GRID) - 2).astype(np.intp)
        past = (places - self.below).clip(0, 1)
        self.goods, self.bads = (
            np.bincount(self.below, own - own * past, len(_GRID))
            + np.bincount(self.below + 1, own * past, len(_GRID))
            for own in (fit.weights * fit.good, fit.weights * (1 - fit.good))
        )

    @property
    def excess(self) -> np.ndarray:
        """By band, the bads beyond those that the PDs expect."""
        return (self.bads * expit(_GRID) - self.goods * expit(-_GRID)) @ _BANDS

    @property
    def variances(self) -> np.ndarray:
        # A band that expects hardly any of the rarer outcome must not look certain.
        return (self.goods + self.bads) * expit(_GRID) * expit(-_GRID) @ _BANDS + 5


def straightened(
    fit: JointFit, intercept: float, values: Sequence[np.ndarray], penalties: Sequence[float]
) -> tuple[float, list[np.ndarray]] | None:
    """The intercept and values after the move, which keeps their orders. None if these are true enough."""
    start = np.concatenate([[intercept], *values])
    before = _Spread(fit, start)
    variances = before.variances
    if chdtrc(len(_LIMITS) - 1, before.excess**2 @ (1 / variances)) > _CHANCE:
        return None
    free, ridge, rises = fit.free, fit.ridge(penalties), fit.rises()
    # Along these axes the likelihood is equally steep, which the search needs.
    root = np.linalg.cholesky(fit.curvature(start) + np.diag(ridge))
    axes = np.zeros((len(start), free.sum()))
    axes[free] = solve_triangular(root, np.eye(len(root)), lower=True).T / np.sqrt(_BAND_WEIGHT)
    fit, goods, bads = _distinct_rows(fit), before.goods.sum(), before.bads.sum()
    per_pair = _AUC_WEIGHT / (goods + bads)

    def loss(move: np.ndarray) -> tuple[float, np.ndarray]:
        flat = start + axes @ move
        now, away = _Spread(fit, flat), (flat - fit.prior)[free]
        excess = now.excess
        pressure = _BAND_WEIGHT * np.where(excess > 0, 1, _TOO_HIGH) * excess / variances
        pressure += _MEAN_WEIGHT * excess.sum() / variances.sum()
        # What one more good, or one more bad, at each place would add.
        ranking = per_pair * (_OUTRANKS @ now.bads), per_pair * (now.goods @ _OUTRANKS)
        misfits = np.logaddexp(0, -_GRID), np.logaddexp(0, _GRID)
        for_good = misfits[0] - ranking[0] - _BANDS @ pressure * expit(-_GRID)
        for_bad = misfits[1] - ranking[1] + _BANDS @ pressure * expit(_GRID)
        value = (
            now.goods @ (misfits[0] - ranking[0])
            + now.bads @ misfits[1]
            + (pressure @ excess + ridge @ away**2) / 2
        )
        by_row = fit.good * np.diff(for_good).take(now.below) + (1 - fit.good) * np.diff(for_bad).take(
            now.below
        )
        return value, (fit.sums(fit.weights * by_row / _STEP)[free] + ridge * away) @ axes[free]

    room, normals = rises @ start, rises @ axes
    orders = [{"type": "ineq", "fun": lambda move: room + normals @ move, "jac": lambda _: normals}] * bool(
        len(room)
    )
    options = {"maxiter": _MOST_STEPS, "ftol": 0.05}
    origin = np.zeros(len(root))
    found = minimize(loss, origin, jac=True, method="SLSQP", constraints=orders, options=options)
    if not found.fun < loss(origin)[0]:
        return None
    return fit.apart(fit.levelled(start + axes @ found.x))


def _distinct_rows(fit: JointFit) -> JointFit:
    """The same fit, with rows that share all their cells as one, whose `good` is a share."""
    pattern = np.zeros(len(fit.good), np.intp)
    for block in fit.blocks:
        pattern = pd.factorize(pattern * len(block.prior) + block.cells)[0]
    first, weights = np.unique(pattern, return_index=True)[1], np.bincount(pattern, fit.weights)
    blocks = [replace(block, cells=block.cells[first]) for block in fit.blocks]
    return JointFit(
        blocks, np.bincount(pattern, fit.weights * fit.good) / np.maximum(weights, 1e-300), weights
    )

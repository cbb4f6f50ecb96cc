"""The curve from a card's sum to the odds, for a history whose risks do not add up.

A second kind of late payment says less than the first. A card must add them, so on a straight scale its PDs come out
too high at both ends and too low in the middle, where loans are refused. Moving the points mends that only at a cost
in ranking. So the points are fitted through a rising curve, which the scale then carries as a table.
"""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from scipy.special import chdtrc, expit

from credit_models.binning.evidence import THIN_CLASS
from credit_models.calibration import CalibrationCurve
from credit_models.scorecard.selection import balancing_shift
from credit_models.scoring.policy import MASTER_SCALE, Scaling

# Loans are counted in steps of this much log-odds, and the curve is tabulated at them.
_STEP = 0.02
# The scale stays straight unless the grades' bad rates are this unlikely by chance, and their log-odds this far
# from the PDs' on average.
_CHANCE, _SLIGHT = 1e-6, 0.1
# The curve rises at least this fast, so that no two scores share a PD.
_LEAST_SLOPE = 0.05


@dataclass(frozen=True)
class Link:
    """The log-odds of being good that are `found` at each of the `sums`, which are in log-odds too."""

    sums: np.ndarray
    found: np.ndarray

    @classmethod
    def fit(cls, sums: np.ndarray, good: np.ndarray, weights: np.ndarray) -> Self:
        steps = np.rint(sums / _STEP).astype(np.intp)
        grid = np.arange(steps.min(), steps.max() + 2) * _STEP
        goods, bads = (
            np.bincount(steps - steps.min(), weights * each, len(grid)) for each in (good, 1 - good)
        )
        curve = CalibrationCurve.fit(np.tile(grid, 2), np.repeat([1, 0], len(grid)), np.append(goods, bads))
        floor = _LEAST_SLOPE * grid
        return cls(grid, np.maximum.accumulate(curve(grid) - floor) + floor)

    def __call__(self, sums: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The log-odds, and how fast they rise. Past its ends the curve runs straight on."""
        below = ((sums - self.sums[0]) / _STEP).clip(0, len(self.sums) - 2).astype(np.intp)
        slopes = (np.diff(self.found) / _STEP).take(below)
        return self.found.take(below) + slopes * (sums - self.sums.take(below)), slopes


def is_bent(sums: np.ndarray, good: np.ndarray, weights: np.ndarray) -> bool:
    """Whether a straight scale is plainly off in the usual grades."""
    pd = expit(-sums)
    grades = np.searchsorted(list(MASTER_SCALE.values())[:-1], pd)
    excess, spread = (np.bincount(grades, weights * each) for each in (1 - good - pd, pd * (1 - pd)))
    # A grade that expects hardly any of the rarer outcome must not look certain.
    misfit = excess**2 @ (1 / (spread + THIN_CLASS))
    return bool(misfit > _SLIGHT**2 * spread.sum() and chdtrc(len(MASTER_SCALE) - 2, misfit) < _CHANCE)


def with_curve(scaling: Scaling, scores: np.ndarray, bad: np.ndarray, weights: np.ndarray) -> Scaling:
    """With the odds at round scores, at four digits, which make the mean PD the bad rate."""
    step = max(round(scaling.pdo), 1)
    knots = step * np.arange(np.floor(scores.min() / step), np.floor(scores.max() / step) + 2)
    link = Link.fit(scaling.log_odds(scores), 1.0 - bad, weights)
    log_odds = link(scaling.log_odds(knots))[0]
    log_odds -= balancing_shift(-np.interp(scores, knots, log_odds), bad, weights)
    odds = (float(f"{each:.4g}") for each in np.exp(log_odds))
    return replace(scaling, curve=tuple(zip(knots.tolist(), odds, strict=True)))

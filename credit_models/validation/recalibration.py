"""Refit PDs to outcomes. Each function takes groups of accounts: their PD, their number and their defaults."""

import numpy as np
from scipy.optimize import brentq
from scipy.special import expit, logit

_WIDEST_SHIFT, _LONGEST_STEP, _STEPS = 40, 3, 50


def level_shift(pd: np.ndarray, accounts: np.ndarray, defaults: np.ndarray) -> float:
    """The likeliest shift of all log-odds, which is the one that makes the mean PD the bad rate."""
    return float(
        brentq(
            lambda shift: accounts @ expit(logit(pd) + shift) - defaults.sum(), -_WIDEST_SHIFT, _WIDEST_SHIFT
        )
    )


def calibration_slope(pd: np.ndarray, accounts: np.ndarray, defaults: np.ndarray) -> tuple[float, float]:
    """The slope of the outcomes' log-odds on the predicted ones, and its standard error. NaN if there is no fit."""
    design = np.column_stack([np.ones(len(pd)), logit(pd)])
    fit = np.array([logit(defaults.sum() / accounts.sum()), 0.0])
    for _ in range(_STEPS):
        fitted = expit(design @ fit)
        information = design.T @ (design * (accounts * fitted * (1 - fitted))[:, None])
        if np.linalg.matrix_rank(information) < 2:
            break
        step = np.linalg.solve(information, design.T @ (defaults - accounts * fitted))
        # A whole step can overshoot into the flat, where defaults are rare and the PDs lie far apart.
        fit += step / max(np.abs(design @ step).max() / _LONGEST_STEP, 1)
        if np.abs(step).max() < 1e-9:
            return float(fit[1]), float(np.sqrt(np.linalg.inv(information)[1, 1]))
    return np.nan, np.nan

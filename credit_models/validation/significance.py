"""Whether outcomes contradict a model's PDs, or the power that it had in training."""

import numpy as np
import pandas as pd
from scipy.special import betainc, betaincinv, ndtr, ndtri

_TAIL = 0.025


def calibration_table(accounts: np.ndarray, defaults: np.ndarray, predicted: np.ndarray) -> pd.DataFrame:
    """Each group's bad rate with its Jeffreys interval and test. `predicted` is the sum of its PDs."""
    shape = defaults + 0.5, accounts - defaults + 0.5
    return pd.DataFrame(
        {
            "accounts": accounts,
            "defaults": defaults,
            "mean_pd": predicted / accounts,
            "bad_rate": defaults / accounts,
            "bad_rate_low": np.where(defaults > 0, betaincinv(*shape, _TAIL), 0.0),
            "bad_rate_high": np.where(defaults < accounts, betaincinv(*shape, 1 - _TAIL), 1.0),
            "jeffreys_p": betainc(*shape, predicted / accounts),
        }
    )


def calibration_by(
    groups: np.ndarray, bad: np.ndarray, risk: np.ndarray, weights: np.ndarray
) -> pd.DataFrame:
    """The same from rows, indexed by the group numbers that occur."""
    sums = np.array([np.bincount(groups, weights * each) for each in (1.0, bad, risk)])
    met = np.flatnonzero(sums[0])
    return calibration_table(*sums[:, met]).set_axis(met)


def auc_interval(auc: float, error: float) -> tuple[float, float]:
    """The 95% interval."""
    margin = ndtri(1 - _TAIL) * error
    return float(np.maximum(auc - margin, 0)), float(np.minimum(auc + margin, 1))


def auc_decline(training_auc: float, auc: float, error: float) -> tuple[float, float]:
    """The fall in standard errors, and its one-sided p-value. Both are NaN if there is no error to go by."""
    if not error > 0:
        return np.nan, np.nan
    fall = (training_auc - auc) / error
    return fall, float(ndtr(-fall))

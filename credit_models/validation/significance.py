"""Whether outcomes contradict a model's PDs, or the power that it had in training."""

import numpy as np
import pandas as pd
from scipy.special import betainc, betaincinv, ndtr, ndtri

from credit_models.binning.evidence import ratio, squared_weights
from credit_models.validation.observations import Observations, or_single_loans

_TAIL = 0.025


def calibration_table(
    accounts: np.ndarray, defaults: np.ndarray, predicted: np.ndarray, sizes: np.ndarray | None = None
) -> pd.DataFrame:
    """Each group's bad rate with its Jeffreys interval and test. `predicted` is the sum of its PDs.

    Where those three are weighted, `sizes` are the numbers of loans that the groups are worth.
    """
    scale = 1.0 if sizes is None else sizes / accounts
    shape = defaults * scale + 0.5, (accounts - defaults) * scale + 0.5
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
    groups: np.ndarray,
    bad: np.ndarray,
    risk: np.ndarray,
    weights: np.ndarray,
    observations: Observations | None = None,
) -> pd.DataFrame:
    """The same from rows, indexed by the group numbers that occur, with the `loans` observed in each."""
    observations = or_single_loans(observations, weights)
    sums = np.array([np.bincount(groups, weights * each) for each in (1.0, bad, risk)])
    met = np.flatnonzero(sums[0])
    sizes = _effective_sizes(groups, bad, weights, observations.loans)[met]
    if observations.accounts is not None:
        misses = weights * (bad - risk)
        sizes /= [_repetition(observations[groups == each], misses[groups == each]) for each in met]
    table = calibration_table(sums[0, met], sums[1, met], sums[2, met], sizes)
    return table.assign(loans=np.bincount(groups, observations.loans)[met]).set_axis(met)


def _effective_sizes(
    groups: np.ndarray, bad: np.ndarray, weights: np.ndarray, loans: np.ndarray
) -> np.ndarray:
    """The numbers of plain loans whose bad rates would vary as much as the groups' weighted ones.

    A low rate varies mostly with its bads, so heavy goods cost little. Kish's size would overstate the loss.
    """
    totals, squares = np.bincount(groups, weights), squared_weights(weights, loans)
    per_loan = np.zeros(len(totals))
    for members in (bad, ~bad):
        own, own_squares = (np.bincount(groups, each * members) for each in (weights, squares))
        # One loan of the class's usual weight is added, since a group may have none.
        usual = ratio(own_squares.sum(), own.sum()) or ratio(squares.sum(), weights.sum())
        per_loan += ratio(totals - own, totals) * (own_squares + usual**2) / (own + usual)
    return ratio(totals, per_loan)


def _repetition(observations: Observations, misses: np.ndarray) -> float:
    """How much more the sum varies because an account's rows miss together."""
    apart = Observations(observations.loans).variance(misses)
    return max(observations.variance(misses) / apart, 1.0) if apart else 1.0


def miscalibration_p(table: pd.DataFrame) -> pd.Series:
    """The Jeffreys test's p for a PD that is off either way, from the rows of a calibration table."""
    one_sided = table["jeffreys_p"].astype(float)
    # Where hardly a default is expected, the prior alone would call the PD of a spotless group too low.
    return (2 * one_sided.where(table["bad_rate"] > table["mean_pd"], 1 - one_sided)).clip(upper=1)


def auc_interval(auc: float, error: float) -> tuple[float, float]:
    """The 95% interval."""
    margin = ndtri(1 - _TAIL) * error
    return float(np.maximum(auc - margin, 0)), float(np.minimum(auc + margin, 1))


def auc_decline(training_auc: float, training_error: float, auc: float, error: float) -> tuple[float, float]:
    """The fall in standard errors, and its one-sided p-value. Both are NaN if there is no error to go by."""
    if not error > 0:
        return np.nan, np.nan
    fall = (training_auc - auc) / float(np.hypot(training_error, error))
    return fall, float(ndtr(-fall))

"""Uncertainty of cross-validated figures, by Nadeau and Bengio's corrected resampled t."""

import numpy as np
from scipy import stats

LEVEL = 0.05


def corrected_error(scores: np.ndarray, folds: int) -> float:
    """The standard error of the mean of the scores of every fold of every repeat.

    Folds share training rows, so their scores are correlated. The second term, test rows over training
    rows, allows for that, and keeps further repeats from shrinking the error to nothing.
    """
    return float(np.sqrt(scores.var(ddof=1) * (1 / len(scores) + 1 / (folds - 1))))


def margin(scores: np.ndarray, folds: int) -> float:
    """Half the width of the 95% interval of the mean."""
    return float(stats.t.isf(LEVEL / 2, len(scores) - 1) * corrected_error(scores, folds))


def paired_p_value(one: np.ndarray, other: np.ndarray, folds: int) -> float:
    """Two-sided, for equal means of two models' scores on the same folds."""
    gaps = one - other
    error = corrected_error(gaps, folds)
    if error == 0:
        return 0.0 if gaps.any() else 1.0
    return float(2 * stats.t.sf(abs(gaps.mean()) / error, len(gaps) - 1))

"""Rank what counts most against each applicant."""

from collections.abc import Iterable

import numpy as np

REASON_COUNT = 4
NO_REASON = -1
# These last bits of a shortfall, under a billionth of it, give way to its reason's number.
_TAG = (1 << 15) - 1
# A shortfall smaller than this is rounding error.
_NEGLIGIBLE = np.float64(1e-9).view(np.int64) | _TAG


def top_reasons(contributions: np.ndarray) -> np.ndarray:
    """Rows by REASON_COUNT: the columns that add most risk, then NO_REASON. Ties go to the earlier column."""
    columns = enumerate(np.asarray(contributions, dtype=np.float64).T)
    return ranked((entrant(column, position) for position, column in columns), len(contributions))


def entrant(contribution: np.ndarray, reason: int) -> np.ndarray:
    """Each with its reason's number in its last bits. Positive floats sort as their bits do, above all others."""
    tagged = contribution.view(np.int64) | _TAG
    tagged -= reason
    return tagged


def ranked(entrants: Iterable[np.ndarray], rows: int) -> np.ndarray:
    """Rows by REASON_COUNT: the reasons of the largest entrants, which are overwritten.

    A sorting network of whole-column minima and maxima is several times faster than sorting row by row.
    """
    best, spare = np.full((REASON_COUNT, rows), _NEGLIGIBLE), np.empty(rows, dtype=np.int64)
    for count, rising in enumerate(entrants):
        last = min(count, REASON_COUNT - 1)
        for holder in best[:last]:
            np.minimum(holder, rising, out=spare)
            np.maximum(holder, rising, out=holder)
            rising, spare = spare, rising
        np.maximum(best[last], rising, out=best[last])
    reasons = ~best.astype(np.int16) & _TAG
    reasons |= -(best == _NEGLIGIBLE).view(np.int8)
    return reasons.T

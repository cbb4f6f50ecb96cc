"""The features that count most against each applicant."""

import numpy as np

REASON_COUNT = 4
NO_REASON = -1
# A shortfall smaller than this is rounding error.
_NEGLIGIBLE = 1e-9
# These last bits of a shortfall, under a billionth of it, give way to its column's number.
_TAG = (1 << 15) - 1


def top_reasons(contributions: np.ndarray) -> np.ndarray:
    """Rows by REASON_COUNT: the columns that add most risk, then NO_REASON. Ties go to the earlier column.

    Positive floats sort as their bits do. So each shortfall carries its column's number through a sorting
    network of whole-column minima and maxima, which is several times faster than sorting row by row.
    """
    best = np.zeros((REASON_COUNT, len(contributions)), dtype=np.int64)
    for position, column in enumerate(np.asarray(contributions, dtype=np.float64).T):
        entrant = (column.view(np.int64) | _TAG) - position
        entrant *= column > _NEGLIGIBLE
        for holder in best[: position + 1]:
            displaced = np.minimum(holder, entrant)
            np.maximum(holder, entrant, out=holder)
            entrant = displaced
    return np.where(best > 0, (~best & _TAG).astype(np.int16), np.int16(NO_REASON)).T

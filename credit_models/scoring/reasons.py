"""The features that count most against each applicant."""

import numpy as np

REASON_COUNT = 4
NO_REASON = -1
# A shortfall smaller than this is rounding error.
_NEGLIGIBLE = 1e-9


def top_reasons(contributions: np.ndarray) -> np.ndarray:
    """Rows by REASON_COUNT: the columns that add most risk, then NO_REASON. Ties go to the earlier column."""
    remaining = np.array(contributions, order="C")
    rows = np.arange(len(remaining))
    reasons = np.full((len(remaining), REASON_COUNT), NO_REASON, dtype=np.int16, order="F")
    for rank in range(min(REASON_COUNT, remaining.shape[1])):
        largest = remaining.argmax(axis=1)
        reasons[:, rank] = np.where(remaining[rows, largest] > _NEGLIGIBLE, largest, NO_REASON)
        remaining[rows, largest] = -np.inf
    return reasons

"""Mark the rows whose inputs are unlike anything in training."""

from collections.abc import Sequence

import numpy as np

from credit_models.binning.bins import MISSING_BIN
from credit_models.binning.counts import Counts


def flag_rows(baseline: Sequence[Counts], values: np.ndarray) -> np.ndarray:
    """Each row's flags as text, such as `unseen:purpose;out_of_range:age`, or None."""
    flags = np.full(len(values), None, dtype=object)
    flagged = np.zeros(len(values), dtype=bool)

    def add(rows: np.ndarray, text: str) -> None:
        if rows.any():
            flags[rows & flagged] += f";{text}"
            flags[rows & ~flagged] = text
            flagged[rows] = True

    usable = np.zeros(len(values), dtype=bool)
    for counts, column in zip(baseline, values.T, strict=True):
        feature, empty = counts.bins.feature, counts.totals == 0
        missing = np.isnan(column)
        if feature.categorical:
            empty[counts.bins.unseen] = True
            unseen = empty[counts.bins.assign(column)]
        else:
            unseen = missing & empty[MISSING_BIN]
            low, high = counts.value_range
            outside = (column < low) | (column > high)
            for position, code in enumerate(feature.special_codes, start=1):
                special = column == code
                outside &= ~special
                unseen |= special & empty[position]
            add(outside, f"out_of_range:{feature.name}")
        add(unseen, f"unseen:{feature.name}")
        usable |= ~missing & ~unseen
    add(~usable, "no_usable_input")
    return flags

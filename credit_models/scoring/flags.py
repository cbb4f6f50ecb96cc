"""Mark the rows whose inputs training had little or nothing like."""

from collections.abc import Sequence

import numpy as np

from credit_models.binning.bins import MISSING_BIN
from credit_models.binning.counts import Counts
from credit_models.features import is_among

SCOPE_FLAG, SHORT_PAST_FLAG = "out_of_scope", "short_past"


def add_flag(flags: np.ndarray, rows: np.ndarray, flag: str) -> None:
    at = np.flatnonzero(rows)
    flags[at] = [f"{others};{flag}" if others else flag for others in flags[at]]


def flag_rows(
    baseline: Sequence[Counts], values: np.ndarray, thin_values: Sequence[np.ndarray] | None = None
) -> np.ndarray:
    """Each row's flags as text, such as `unseen:purpose;out_of_range:age`, or None.

    `thin_values` are those of a model that does not score by the baseline's bins.
    """
    flags = np.full(len(values), None, dtype=object)
    flagged = np.zeros(len(values), dtype=bool)

    def add(rows: np.ndarray, text: str) -> None:
        if rows.any():
            flags[rows & flagged] += f";{text}"
            flags[rows & ~flagged] = text
            flagged[rows] = True

    usable = np.zeros(len(values), dtype=bool)
    for at, (counts, column) in enumerate(zip(baseline, values.T, strict=True)):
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
            if empty[counts.bins.ordinary].any():
                unseen |= empty[counts.bins.assign(column)] & ~outside
            add(outside, f"out_of_range:{feature.name}")
        add(unseen, f"unseen:{feature.name}")
        thin = _thin_rows(counts, column, None if thin_values is None else thin_values[at]) & ~unseen
        add(thin, f"thin:{feature.name}")
        usable |= ~(missing | unseen | thin)
    add(~usable, "no_usable_input")
    return flags


def _thin_rows(counts: Counts, column: np.ndarray, thin_values: np.ndarray | None) -> np.ndarray:
    bins, thin = counts.bins, counts.thin.copy()
    # Under a `missing` rule, nothing rests on the few loans that had no value.
    thin[MISSING_BIN] &= bins.feature.missing is None
    if thin_values is None and thin[bins.ordinary].any():
        return thin[bins.assign(column)]
    coded = np.array([np.nan, *bins.feature.special_codes])[thin[: bins.ordinary.start]]
    return is_among(column, coded if thin_values is None else np.union1d(coded, thin_values))

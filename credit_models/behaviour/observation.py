"""Which of a history's dates can be learned from, and which of those are held out."""

from collections.abc import Sequence
from datetime import date

import numpy as np
import pandas as pd

from credit_models.behaviour.calendar import Calendar, Days, Period
from credit_models.behaviour.faults import has_fallen

# A slot with less than this share of the usual rows holds mistyped dates, and is no snapshot.
_STRAY = 0.01
# Nor is one that lies this many steps from every other, as a placeholder such as 1900-01-01 does.
_FAR = 12
_FEWEST_TRAINED_ON = _MOST_MISSING = 0.25


def complete_snapshots(rows: pd.Series, calendar: Calendar) -> list[date]:
    """From the rows by date, the last date of each slot that has a snapshot.

    A last one that falls short of the trend is taken as partly delivered: the other accounts would pass for closed.
    """
    if rows.empty:
        return []
    slots = rows.rename("rows").rename_axis("day").reset_index().groupby(calendar.slot(list(rows.index)))
    sizes = slots.agg({"day": "max", "rows": "sum"})
    gaps = np.diff(sizes.index, prepend=-np.inf, append=np.inf)
    is_near = np.minimum(gaps[:-1], gaps[1:]) <= _FAR * calendar.longest_step
    sizes = sizes[is_near] if is_near.any() else sizes
    usual = np.quantile(sizes["rows"], 0.5, weights=sizes["rows"], method="inverted_cdf")
    sizes = sizes[sizes["rows"] >= _STRAY * usual]
    counts = sizes["rows"].tolist()
    while len(counts) > 1 and 2 * counts[-1] < counts[-2]:
        counts.pop()
    trend = min(np.median(np.divide(counts[1:-1], counts[:-2])), 1) if len(counts) > 2 else 1
    is_short = len(counts) > 1 and has_fallen(counts[-1], trend * counts[-2])
    return sizes["day"].tolist()[: len(counts) - is_short]


def has_too_many_gaps(days: Days, calendar: Calendar, within: Period, missing: Sequence[date]) -> np.ndarray:
    """Whether so many snapshots of the outcome period are missing that defaults would go unseen."""
    slots, start, end = (
        np.sort(calendar.slot(missing)),
        calendar.slot(days),
        calendar.slot(calendar.moved(days, within)),
    )
    lacking = slots.searchsorted(end, "right") - slots.searchsorted(start, "right")
    return lacking * calendar.every.count > _MOST_MISSING * (end - start)


def out_of_time_start(days: list[date], calendar: Calendar, within: Period, share: float) -> date | None:
    """The first of these observation dates to hold out, or None if too few have outcome periods that end by then."""
    slots, first = np.unique(calendar.slot(days), return_index=True)
    ends = calendar.slot(calendar.moved([days[at] for at in first], within))
    for held in range(min(max(round(share * len(slots)), 1), len(slots)), 0, -1):
        if (ends <= slots[-held]).mean() >= _FEWEST_TRAINED_ON:
            return days[first[-held]]
    return None

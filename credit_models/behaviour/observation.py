"""Which of a history's dates can be learned from, and which of those are held out."""

from datetime import date

import numpy as np
import pandas as pd

from credit_models.behaviour.calendar import Calendar, Period

# A slot with less than this share of the usual rows holds mistyped dates, and is no snapshot.
_STRAY = 0.01
_FEWEST_TRAINED_ON = 0.25


def whole_snapshots(rows: pd.Series, calendar: Calendar) -> list[date]:
    """From the rows by date, the last date of each slot that has a snapshot.

    A last one that has lost half the accounts is taken as partly delivered: the others would pass for closed.
    """
    if rows.empty:
        return []
    slots = rows.rename("rows").rename_axis("day").reset_index().groupby(calendar.slot(list(rows.index)))
    sizes = slots.agg({"day": "max", "rows": "sum"})
    usual = np.quantile(sizes["rows"], 0.5, weights=sizes["rows"], method="inverted_cdf")
    sizes = sizes[sizes["rows"] >= _STRAY * usual]
    while (
        calendar.every != Period(1, False)
        and len(sizes) > 1
        and 2 * sizes["rows"].iloc[-1] < sizes["rows"].iloc[-2]
    ):
        sizes = sizes[:-1]
    return sizes["day"].tolist()


def out_of_time_start(days: list[date], calendar: Calendar, within: Period, share: float) -> date | None:
    """The first of these observation dates to hold out, or None if too few have outcome periods that end by then."""
    slots, first = np.unique(calendar.slot(days), return_index=True)
    ends = calendar.slot(calendar.moved([days[at] for at in first], within))
    for held in range(min(max(round(share * len(slots)), 1), len(slots)), 0, -1):
        if (ends <= slots[-held]).mean() >= _FEWEST_TRAINED_ON:
            return days[first[-held]]
    return None

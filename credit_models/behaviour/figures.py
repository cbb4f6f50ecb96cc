"""One figure from an account's values over a period. NaN is a missing value, and is passed over."""

from collections.abc import Sequence

import numpy as np

from credit_models.behaviour.calendar import Period, month_of
from credit_models.behaviour.panel import Panel, Spans

_EXTREMES = {"min": np.fmin, "max": np.fmax}


def figure(
    take: str, values: np.ndarray, panel: Panel, spans: Spans, period: Period, codes: Sequence[float] = ()
) -> np.ndarray:
    """A condition holds where it is not 0. A special code is no amount: it is given only for want of one."""
    if not codes:
        return _figure(take, values, panel, spans, period)
    found = _figure(take, np.where(np.isin(values, codes), np.nan, values), panel, spans, period)
    if take in (*_EXTREMES, "last"):
        return np.where(np.isnan(found), _figure(take, values, panel, spans, period), found)
    return found


def _figure(take: str, values: np.ndarray, panel: Panel, spans: Spans, period: Period) -> np.ndarray:
    if take in _EXTREMES:
        return spans.reduce(_EXTREMES[take], values)
    known = ~np.isnan(values)
    count = spans.ends - spans.starts if known.all() else spans.count(known)
    with np.errstate(invalid="ignore", divide="ignore", over="ignore"):
        match take:
            case "last":
                found = values[spans.last(known)]
            case "change":
                found = np.where(count > 1, values[spans.last(known)] - values[spans.first(known)], np.nan)
            case "count":
                found = spans.count(known & (values != 0))
            case "months_since":
                latest = spans.last(known & (values != 0))
                found = np.where(latest < 0, period.months, _months_between(panel, latest, spans.ends - 1))
            case _:
                total = spans.reduce(np.add, np.where(known, values, 0.0))
                found = total / count if take == "mean" else total
    return np.where(count > 0, found, np.nan)


def _months_between(panel: Panel, earlier: np.ndarray, later: np.ndarray) -> np.ndarray:
    """Whole months, between these rows."""
    months = panel.by_day(lambda days: month_of(days).astype(np.int64))
    if panel.calendar.is_monthly:
        return months[later] - months[earlier]
    day, is_end = (
        panel.by_day(lambda days: days - month_of(days)),
        panel.by_day(lambda days: month_of(days + 1) != month_of(days)),
    )
    return months[later] - months[earlier] - ((day[later] < day[earlier]) & ~is_end[later])

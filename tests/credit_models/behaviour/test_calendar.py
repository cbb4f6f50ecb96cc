from datetime import date

import numpy as np
import pandas as pd
import pytest

from credit_models.behaviour.calendar import Calendar, Period
from credit_models.behaviour.observation import complete_snapshots, out_of_time_start

MONTHLY, DAILY = Calendar.of("1 month"), Calendar.of("1 day")
day = date.fromisoformat


def month_ends(count):
    return list(pd.date_range("2024-01-31", periods=count, freq="ME").date)


@pytest.mark.parametrize(
    ("calendar", "end", "period", "start"),
    [
        (DAILY, "2025-04-30", "3 months", "2025-01-31"),
        (DAILY, "2025-04-29", "3 months", "2025-01-29"),
        (DAILY, "2025-05-30", "3 months", "2025-02-28"),
        (DAILY, "2025-02-28", "1 year", "2024-02-29"),
        (DAILY, "2025-03-31", "2 weeks", "2025-03-17"),
        # The last working day of August. That of May is the 30th.
        (MONTHLY, "2025-08-29", "3 months", "2025-05-31"),
        (MONTHLY, "2025-08-29", "90 days", "2025-05-31"),
        (MONTHLY, "2025-08-01", "3 months", "2025-05-31"),
    ],
)
def test_where_a_period_starts(calendar, end, period, start):
    assert calendar.moved(day(end), Period.of(period), -1) == day(start)


@pytest.mark.parametrize(
    ("every", "observed", "latest", "run_out"),
    [
        ("1 month", "2025-02-28", "2025-05-30", True),
        ("1 month", "2025-02-28", "2025-04-30", False),
        ("1 month", "2025-02-01", "2025-05-01", True),
        ("1 month", "2025-02-20", "2025-05-10", False),
        ("7 days", "2025-01-03", "2025-03-28", True),
        ("7 days", "2025-01-03", "2025-03-21", False),
        ("1 day", "2025-01-03", "2025-04-03", True),
        ("1 day", "2025-01-03", "2025-04-02", False),
    ],
)
def test_when_three_months_have_run_out(every, observed, latest, run_out):
    assert Calendar.of(every).has_matured(day(observed), Period.of("3 months"), day(latest)) == run_out


@pytest.mark.parametrize(
    ("gaps", "found"),
    [([31, 28, 31, 61], "monthly"), ([90, 92], "quarterly"), ([7, 6, 8], "weekly"), ([1, 1, 1, 3], "daily")],
)
def test_how_often_snapshots_come(gaps, found):
    assert str(Calendar.from_gaps(np.array(gaps))) == found


def test_missing_snapshots_are_those_that_were_due():
    jan, feb, mar, apr, may = month_ends(5)
    assert MONTHLY.missing([mar, may], jan, may) == [feb, apr]
    assert Calendar.of("3 months").missing([feb, may], day("2023-11-30"), may) == []
    working_days = pd.bdate_range("2024-03-01", "2024-03-29").date
    assert DAILY.missing(working_days, feb, mar) == []


def test_mistyped_dates_and_a_partly_delivered_month_are_no_snapshots():
    days = month_ends(4)
    rows = pd.Series([1, 1000, 990, 980, 300, 2], [day("1924-01-31"), *days, day("2042-02-28")])
    assert complete_snapshots(rows, MONTHLY) == days[:3]


@pytest.mark.parametrize(
    ("dates", "months", "first_held"), [(13, 6, 10), (3, 1, 2), (2, 2, None), (13, 12, None)]
)
def test_the_holdout_starts_where_enough_outcome_periods_have_ended(dates, months, first_held):
    days = month_ends(dates)
    assert out_of_time_start(days, MONTHLY, Period(months, True), 0.2) == (first_held and days[first_held])


def test_a_weekly_calendar_takes_one_of_each_week_s_drops():
    drops = [day(f"2026-01-{each:02}") for each in (15, 9, 8, 2, 1)]
    assert Calendar.of("7 days").one_a_step(drops, day("2026-01-16")) == [drops[1], drops[3]]

from datetime import date

import numpy as np
import pandas as pd
import pytest

from credit_models.behaviour.calendar import Calendar
from credit_models.behaviour.rolls import Steps
from credit_models.behaviour.states import category_states, number_states
from credit_models.behaviour.vintages import curves

DAYS = [0] * 500 + list(range(1, 400))
MONTHS = [0] * 500 + [1] * 50 + list(range(2, 40))


def named(name, values, wanted, codes=(), cuts=()):
    states = number_states(name, pd.Series(values, dtype=float).value_counts(), codes, cuts)
    return states and [states.labels[each] for each in states.of(pd.Series(wanted, dtype=float))]


@pytest.mark.parametrize(
    ("name", "values", "codes", "cuts", "expected"),
    [
        (
            "dpd",
            DAYS,
            [],
            [],
            {-5: "0", 0: "0", 1: "1-29", 29: "1-29", 30: "30-59", 90: "90-119", 399: "180+"},
        ),
        ("DaysPastDue", [0, 30, 60], [999], [], {30: "30-59", 999: "999", None: "(missing)"}),
        ("verzug", DAYS, [], [], {59: "30-59"}),
        ("status", MONTHS, [], [], {0: "0", 11: "11", 12: "12+", 39: "12+"}),
        ("dpd_band", [0, 1, 2, 3], [], [], {0: "0", 3: "3"}),
        ("pay", [-2, -1, 0, 1, 2, 98], [98, -1, -2], [], {-2: "-2", -1: "-1", 0: "0", 2: "2", 98: "98"}),
        ("dpd", DAYS, [], [90, 30], {29: "0-29", 30: "30-89", 90: "90+"}),
        ("dpd", DAYS, [], [0, 30], {0: "0", 1: "1-29", 30: "30+"}),
        ("dpd", [-9, *DAYS], [], [], {-9: "<1", 0: "<1"}),
        ("use", [0, 0.25], [], [0.3, 0.9], {0.29: "<0.3", 0.3: "0.3 to <0.9", 0.9: "0.9+"}),
        ("owed", [0, 0.25], [], [0, 100], {0: "<=0", 0.25: ">0 to <100", 100: "100+"}),
    ],
)
def test_the_state_of_a_number(name, values, codes, cuts, expected):
    assert named(name, values, list(expected), codes, cuts) == list(expected.values())


@pytest.mark.parametrize(
    ("name", "values"), [("age", range(18, 90)), ("overdue_amount", DAYS), ("use", np.linspace(0, 1, 50))]
)
def test_other_numbers_need_cuts(name, values):
    assert named(name, values, [0]) is None


def test_codes_just_below_zero_are_up_to_date_and_others_are_off_the_scale():
    states = number_states("late", pd.Series(1, [-99.0, -1, 0, 1, 2, 98]), [-99, -1, 98])
    moves = {
        ("-1", "0"): "stay",
        ("-1", "1"): "forward",
        ("2", "1"): "back",
        ("2", "-1"): "cure",
        ("2", "-99"): "other",
        ("2", "98"): "other",
        ("(missing)", "0"): "other",
        ("98", "98"): "stay",
    }
    assert {pair: states.move(*map(states.labels.index, pair)) for pair in moves} == moves


@pytest.mark.parametrize(
    "labels",
    [
        ["Current", "In Grace Period", "Late (16-30 days)", "Late (31-120 days)", "Default", "Charged Off"],
        ["0", "<30", "30-59", "60-89", "90-119", "120+", "written_off"],
        ["bucket 0", "bucket 2", "bucket 10"],
        ["performing", "watch", "non-performing"],
        ["A", "B", "C"],
        ["false", "true"],
    ],
)
def test_categories_come_in_order_of_delinquency(labels):
    states = category_states(pd.Series(range(len(labels)), labels))
    assert [states.labels[each] for each in states.order] == [*labels, "(missing)"]
    assert states.move(*map(states.labels.index, (labels[-1], labels[0]))) == "cure"


@pytest.mark.parametrize(
    ("every", "days", "following"),
    [
        ("1 month", ["01-31", "02-27", "04-30", "05-29"], [1, -1, 3, -1]),
        ("3 months", ["03-31", "06-30", "12-31"], [1, -1, -1]),
        ("7 days", ["01-02", "01-08", "01-16", "01-30"], [1, 2, -1, -1]),
        ("7 days", ["01-01", "01-04", "01-08", "01-11"], [2, 3, -1, -1]),
        ("1 day", ["01-01", "01-02", "01-05", "01-20"], [1, 2, -1, -1]),
    ],
)
def test_a_step_survives_a_holiday_and_not_a_missing_snapshot(every, days, following):
    steps = Steps.of(Calendar.of(every), [date.fromisoformat(f"2026-{day}") for day in days])
    assert steps.following.tolist() == following


def test_a_joined_cohort_is_shown_only_as_far_as_its_youngest_month():
    rows = [(date(2025, month, 1), age, 20, age) for month in range(1, 9) for age in range(9 - month)]
    rates, sizes = curves(pd.DataFrame(rows, columns=["cohort", "months_on_book", "accounts", "bads"]), 10)
    assert sizes.to_dict() == {"2025Q1": 60, "2025Q2": 60}
    assert rates.loc["2025Q1"].tolist() == [age / 20 for age in range(6)]
    assert rates.loc["2025Q2"].dropna().index.tolist() == [0, 1, 2]

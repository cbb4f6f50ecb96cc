"""Figures and outcomes of a whole history."""

from datetime import date
from unittest.mock import patch

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from scorehouse.jobs.config.portfolio import Config
from scorehouse.jobs.config.schema import schema_for
from scorehouse.jobs.engines import dataset
from scorehouse.jobs.errors import DataRefused, UsageError
from scorehouse.jobs.ingest.names import CAUSE, KEY, LABEL, LEFT_OUT, SHORT_PAST
from scorehouse.jobs.ingest.snapshots import accounts
from scorehouse.jobs.ingest.snapshots.history import read_snapshots
from tests.jobs.snapshots import oracle
from tests.portfolio import ENGINE
from tests.real_data import taiwan_snapshots

TAKES = [*oracle.TAKES, "months_since"]
EVERY_TAKE = {take: {"of": "x", "over": "3 months", "take": take} for take in TAKES}
TARGET = {"ever": "x >= 4", "within": "2 months"}


def read(frame, folder, columns=EVERY_TAKE, target=TARGET):
    """In the frame's order. Its first two columns are the key and the date."""
    frame.to_parquet(path := folder / "history.parquet", index=False)
    key, dating = frame.columns[:2]
    given = dict.fromkeys(frame.columns[2:], "numeric") | columns
    config = Config.model_validate(
        {"history": {"path": path, "date": dating}, "key": key, "target": target, "columns": given}
    )
    schema = schema_for(config, [*given, dating], config.target.conditions)
    rows, _ = read_snapshots(ENGINE, path, config.history.csv, schema, folder, target=config.target)
    found = rows.all.collect().to_pandas().rename(columns={KEY: key}).drop_duplicates([key, dating])
    found["outcome"] = found[LABEL].map({0: "good", 1: "bad"}).fillna(found[LEFT_OUT])
    return frame[[key, dating]].astype({key: str}).merge(found, "left")


def ragged(seed, days=None, count=25):
    """Shuffled, with missing months and missing values."""
    random = np.random.default_rng(seed)
    days = pd.date_range("2024-01-31", periods=9, freq="ME") if days is None else days
    frame = pd.DataFrame(
        [(f"a{each}", day.date()) for each in range(count) for day in days], columns=["id", "day"]
    )
    frame["x"] = random.choice([0, 0, 0, 0.1, 1.7, 2, 3, 4, np.nan], len(frame))
    return frame.sample(frac=0.85, random_state=seed, ignore_index=True)


def one_account(values, start="2024-01-31", freq="ME"):
    days = pd.date_range(start, periods=len(values), freq=freq).date
    return pd.DataFrame({"id": "a", "day": days, "x": values})


@pytest.mark.parametrize("freq", ["ME", "BME", "MS"])
def test_every_figure_and_outcome_is_what_pandas_gives(tmp_path, monkeypatch, freq):
    monkeypatch.setattr(dataset, "_GROUP_VALUES", 200)
    monkeypatch.setattr(accounts, "_BATCH_ROWS", 20)
    frame = ragged(1, pd.date_range("2024-02-01", periods=9, freq=freq))
    found = read(frame, tmp_path, target=TARGET | {"indeterminate": "x = 3"})
    for take in TAKES:
        np.testing.assert_allclose(
            found[take], oracle.figures(frame, frame["x"], 3, take), 1e-14, err_msg=take
        )
    expected = oracle.outcomes(frame, frame["x"] >= 4, 2, frame["x"] == 3)
    assert found["outcome"].tolist() == expected.tolist() and expected.nunique() == 5
    assert found[SHORT_PAST].tolist() == (oracle.figures(frame, frame["id"].notna(), 3, "count") < 3).tolist()


def test_taiwan_s_figures_and_outcomes_are_what_pandas_gives(tmp_path):
    frame = taiwan_snapshots().query("account <= 150").reset_index(drop=True)
    columns = {
        "use": {"expression": "balance / credit_limit"},
        "mean_use": {"of": "use", "over": "3 months", "take": "mean"},
        "since": {"of": "months_late > 0", "over": "4 months", "take": "months_since"},
    }
    found = read(frame, tmp_path, columns, {"ever": "months_late >= 2", "within": "2 months"})
    np.testing.assert_allclose(
        found["mean_use"], oracle.figures(frame, frame.balance / frame.credit_limit, 3, "mean")
    )
    np.testing.assert_array_equal(
        found["since"], oracle.figures(frame, frame.months_late > 0, 4, "months_since")
    )
    assert found["outcome"].tolist() == oracle.outcomes(frame, frame.months_late >= 2, 2).tolist()


@settings(max_examples=8, derandomize=True, deadline=None)
@given(st.integers(0, 10_000), st.integers(2, 7))
def test_changing_anything_after_a_date_changes_nothing_at_it(tmp_path_factory, seed, month):
    folder, frame, other = tmp_path_factory.mktemp("after"), ragged(seed), ragged(seed + 1, count=40)
    cut = sorted(set(frame["day"]))[month]
    earlier = frame[frame["day"] <= cut]
    changed = pd.concat([earlier, *[other[other["day"] > cut].assign(x=lambda rows: rows["x"] * 1e17)] * 2])
    columns = EVERY_TAKE | {"above": {"of": "x > `mean`", "over": "2 months", "take": "count"}}
    with patch.object(dataset, "_GROUP_VALUES", 500):
        before, after = (read(each, folder, columns) for each in (frame, changed))
    compared = [*columns, SHORT_PAST, CAUSE]
    before, after = (each[each["day"] <= cut][compared].reset_index(drop=True) for each in (before, after))
    pd.testing.assert_frame_equal(before, after, check_exact=True)


def test_windows_and_expressions_build_on_each_other(tmp_path):
    columns = {
        "usual": {"of": "x", "over": "2 months", "take": "mean"},
        "rise": {"expression": "x - usual"},
        "steepest": {"of": "rise", "over": "2 months", "take": "max"},
        "doubled": {"expression": "2 * steepest"},
    }
    found = read(one_account([0, 2, 2, 1, 3.0]), tmp_path, columns, TARGET | {"within": "1 month"})
    assert found["doubled"].tolist() == [0, 2, 2, 0, 2]
    assert found[LEFT_OUT].eq("its past begins before the history").tolist() == [
        True,
        True,
        False,
        False,
        False,
    ]


def test_a_special_code_is_no_amount(tmp_path):
    columns = EVERY_TAKE | {"x": {"special_codes": [-9, 99]}}
    found = read(one_account([-9, 99, 2, 3.0]), tmp_path, columns, TARGET | {"ever": "x = 4"})
    assert found[["min", "max", "last"]].to_numpy().tolist() == [[-9] * 3, [-9, 99, 99], [2] * 3, [2, 3, 3]]
    np.testing.assert_array_equal(found["sum"], [np.nan, np.nan, 2, 5])


def test_categories_and_flags_are_followed_in_any_letter_case(tmp_path):
    frame = one_account(["Late", "LATE", None, "paid"]).assign(over=["yes", "no", "yes", None])
    columns = {
        "x": "category",
        "over": "boolean",
        "known": {"of": "x", "over": "2 months", "take": "last"},
        "late": {"of": "x = 'late'", "over": "3 months", "take": "count"},
        "times": {"of": "over", "over": "3 months", "take": "count"},
    }
    found = read(frame, tmp_path, columns, {"ever": "x = 'PAID'", "within": "1 month"})
    assert found["known"].tolist() == ["Late", "LATE", "LATE", "paid"]
    assert (found["late"].tolist(), found["times"].tolist()) == ([1, 2, 2, 1], [1, 1, 2, 1])
    assert found["outcome"][:3].tolist() == ["good", "good", "bad"]


def test_weekly_periods_run_by_the_day(tmp_path):
    found = read(one_account([1.0] + [0.0] * 14, "2024-01-05", "7D"), tmp_path)
    # Three months before 5 April is 5 January, which is not after it.
    assert found["sum"].tolist() == [1] * 13 + [0] * 2
    assert found["months_since"].tolist() == [0] * 5 + [1] * 4 + [2] * 4 + [3] * 2
    assert found[SHORT_PAST].tolist() == [True] * 12 + [False] * 3


@pytest.mark.parametrize(("closed", "repaid"), [("good", "good"), ("undecided", "closed within the period")])
def test_an_account_that_closes_is_good_unless_it_went_bad_first(tmp_path, closed, repaid):
    parts = {"stays": [0.0] * 3, "too": [0.0] * 3, "repays": [0.0] * 2, "is written off": [0, 4.0]}
    frame = pd.concat(one_account(values).assign(id=name) for name, values in parts.items())
    found = read(frame, tmp_path, {}, TARGET | {"closed": closed})
    assert found.groupby("id", sort=False)["outcome"].first().tolist() == ["good", "good", repaid, "bad"]


def test_a_mistyped_year_does_not_make_open_periods_look_finished(tmp_path):
    frame = ragged(2, count=300)
    mistyped = pd.concat([frame, pd.DataFrame({"id": ["new"], "day": date(2042, 1, 31), "x": 0.0})])
    assert read(mistyped, tmp_path, {})["outcome"][:-1].equals(read(frame, tmp_path, {})["outcome"])


def test_placeholder_dates_are_no_snapshots(tmp_path):
    frame = ragged(2, count=300)
    others = [frame[:200].drop_duplicates("id").assign(day=date(year, 1, 1)) for year in (1900, 2099, 2999)]
    found = read(pd.concat([frame, *others]), tmp_path)
    assert found[[LABEL, LEFT_OUT]][: len(frame)].equals(read(frame, tmp_path)[[LABEL, LEFT_OUT]])
    assert found[LEFT_OUT][len(frame) :].notna().all()


def test_a_month_that_was_appended_twice_leaves_the_goods_before_it_in(tmp_path):
    frame = pd.concat(
        one_account([0, 0, 0, 0, 4 * (each < 5), 0.0]).assign(id=f"a{each}") for each in range(25)
    )
    march = frame[frame["day"] == date(2024, 3, 31)]
    found = read(pd.concat([frame, march]), tmp_path, {}, TARGET | {"within": "4 months"})
    january = found["outcome"][found["day"] == date(2024, 1, 31)]
    assert january.value_counts().to_dict() == {"good": 20, "bad": 5}


def test_a_repeated_snapshot_spoils_only_the_rows_that_need_it(tmp_path):
    frame = one_account([0.0] * 9)
    found = read(pd.concat([frame, frame[4:5]]), tmp_path)[:9]
    assert found[CAUSE].notna().tolist() == [month == 4 for month in range(9)]
    assert found[LEFT_OUT][2:7].tolist() == [None] * 3 + ["an earlier snapshot was rejected"] * 2


def test_duplicates_do_not_raise_the_bad_rate_and_an_unreadable_value_is_no_good_outcome(tmp_path):
    frame = pd.concat(
        one_account([0, 0, 4 * (each % 5 == 0), 0.0]).assign(id=f"a{each}") for each in range(100)
    ).astype({"x": str})
    february = frame["day"] == date(2024, 2, 29)
    frame.loc[february & (frame["id"] == "a99"), "x"] = "unknown?"
    found = read(pd.concat([frame, frame[february][:15]]), tmp_path, {})
    january = found["outcome"][found["day"] == date(2024, 1, 31)]
    assert january.value_counts().to_dict() == {"good": 79, "bad": 20, "a later snapshot was rejected": 1}


def test_a_key_that_never_repeats_is_named(tmp_path):
    with pytest.raises(DataRefused, match="no 'id' has rows on two dates"):
        read(ragged(0).assign(id=lambda rows: rows.index), tmp_path)


@pytest.mark.parametrize(("freq", "within"), [("ME", "30 days"), ("ME", "90 days"), ("QE", "2 months")])
def test_an_outcome_period_that_could_miss_a_snapshot_is_refused(tmp_path, freq, within):
    with pytest.raises(UsageError, match="so give a number of months"):
        read(one_account([0.0] * 4, freq=freq), tmp_path, {}, TARGET | {"within": within})


@pytest.mark.parametrize("mishap", ["missing", "cut", "blank", "twice"])
def test_dates_whose_outcomes_lie_in_a_damaged_snapshot_are_left_out(tmp_path, mishap):
    frame = ragged(3, count=400)
    may = frame["day"] == date(2024, 5, 31)
    frame = {
        "missing": frame[~may],
        "cut": frame[~may | (frame["id"] < "a3")],
        "blank": frame.assign(x=frame["x"].mask(may)),
        "twice": pd.concat([frame, frame[may]]),
    }[mishap]
    found = read(frame, tmp_path, {})
    assert {day.month for day in found["day"][found["outcome"] == "its outcome period lacks snapshots"]} == {
        3,
        4,
    }


def test_two_snapshots_in_a_row_that_are_cut_off_are_both_damaged(tmp_path):
    frame = ragged(3, count=400)
    is_cut = frame["day"].isin([date(2024, 5, 31), date(2024, 6, 30)]) & (frame["id"] >= "a3")
    found = read(frame[~is_cut], tmp_path, {})
    obscured = found["day"][found["outcome"] == "its outcome period lacks snapshots"]
    assert {day.month for day in obscured} == {3, 4, 5}


def test_keys_that_are_written_anew_are_refused_in_a_daily_history_too(tmp_path):
    frame = ragged(3, pd.date_range("2024-01-01", periods=300), count=60)
    frame["id"] = frame["id"].mask(frame["day"] > date(2024, 5, 31), frame["id"].str.upper())
    with pytest.raises(
        DataRefused, match="Most accounts of 2024-06-01 are not in the snapshot of 2024-05-31"
    ):
        read(frame, tmp_path, {})


def test_keys_that_are_written_anew_are_refused(tmp_path):
    frame = ragged(3, count=100)
    frame["id"] = frame["id"].mask(frame["day"] > date(2024, 5, 31), frame["id"].str.upper())
    with pytest.raises(
        DataRefused, match="Most accounts of 2024-06-30 are not in the snapshot of 2024-05-31"
    ):
        read(frame, tmp_path, {})

"""Roll rates and vintages, against pandas and against portfolios worked by hand."""

from datetime import date
from itertools import pairwise

import numpy as np
import pandas as pd
import pytest

from scorehouse.jobs.demo.cards import card_snapshots
from scorehouse.jobs.engines import dataset
from tests.jobs.snapshots.cards import DAYS, MONTHS
from tests.pages import Page
from tests.portfolio import Portfolio

CONFIG = """
history: {path: history.csv, date: month_end}
key: account_id
target: {ever: dpd >= 60, within: 2 months}
columns: {dpd: numeric, balance: numeric, opened: date}
reports: {smallest_group: 1}
"""
PAIR = ["from_date", "to_date", "from_state", "to_state"]
ENDS = pd.date_range("2025-01-31", periods=12, freq="ME").date


@pytest.fixture
def undrawn(monkeypatch):
    monkeypatch.setattr("scorehouse.jobs.workflows.rolls.refresh_monitoring", lambda *_: None)


def started(folder, history, **settings):
    (folder / "drops").mkdir()
    (folder / "scorehouse.yaml").write_text(CONFIG)
    history.to_csv(folder / "history.csv", index=False)
    portfolio = Portfolio(folder)
    portfolio.configure(**settings)
    return portfolio


def by_hand(paths, column="dpd", **others):
    """Each account's values month by month, with `_` where it has no row."""
    rows = [
        {"account_id": account, "month_end": day, "dpd": 0, "balance": 100, "opened": None, column: value}
        for account, path in paths.items()
        for day, value in zip(ENDS, path.split(), strict=False)
        if value != "_"
    ]
    frame = pd.DataFrame(rows)
    return frame.assign(**{name: frame.account_id.map(values) for name, values in others.items()})


def moves(portfolio):
    sql = "select month(from_date), from_state, to_state, move, accounts from roll_rates where not stale"
    return {tuple(row[:4]): row[4] for row in portfolio.query(sql).to_numpy()}


def vintages(portfolio):
    rows = portfolio.query("from vintages where not stale")
    return {
        (each.cohort.month, each.months_on_book): (each.bads, each.accounts) for each in rows.itertuples()
    }


def page_of(portfolio):
    return Page(portfolio.folder / "warehouse" / "reports" / "monitoring.html")


@pytest.mark.parametrize("engine", ["embedded", "spark"])
def test_the_figures_are_those_of_pandas(tmp_path, engine, request, monkeypatch, undrawn):
    if engine == "spark":
        request.getfixturevalue("spark")
    monkeypatch.setattr(dataset, "_GROUP_VALUES", 25_000)
    months = list(card_snapshots(1000, 12, ENDS[-1]))
    months = [each.assign(balance=each.balance - 200) for each in months]
    portfolio = started(tmp_path, pd.concat(months[:11]).sample(frac=1, random_state=0), engine=engine)
    portfolio.write_drop(ENDS[-1], months[-1])
    portfolio.succeed("rollrates", "--by", "DPD", "--cuts", "1,60")

    rows = pd.concat(months, ignore_index=True)
    rows["state"] = pd.cut(rows.dpd, [-1, 0, 59, 999], labels=["0", "1-59", "60+"]).astype(str)
    pairs = pd.concat(
        rows[rows.month_end == first]
        .merge(rows[rows.month_end == second], "outer", "account_id")
        .assign(from_date=pd.Timestamp(first), to_date=pd.Timestamp(second))
        for first, second in pairwise(ENDS)
    ).assign(
        from_state=lambda each: each.state_x.fillna("(opened)"),
        to_state=lambda each: each.state_y.fillna("(closed)"),
        balance=lambda each: each.balance_x.fillna(each.balance_y).clip(0),
    )
    expected = pairs.groupby(PAIR).balance.agg(accounts="size", balance="sum")
    expected[["share", "balance_share"]] = expected / expected.groupby(PAIR[:3]).transform("sum")
    found = portfolio.query("from roll_rates").set_index(PAIR).sort_index()
    assert found.index.tolist() == expected.index.tolist()
    np.testing.assert_allclose(found[list(expected)], expected, rtol=1e-12)

    new = rows[rows.opened >= date(2025, 1, 1)]
    new = new.assign(cohort=[day.month for day in new.opened], month=[day.month for day in new.month_end])
    assert vintages(portfolio) == {
        (cohort, month - cohort): (own.query(f"dpd >= 60 and month <= {month}").account_id.nunique(), size)
        for cohort, own in new.groupby("cohort")
        for size in [own.account_id.nunique()]
        for month in range(cohort, 13)
    }


def test_gaps_repeats_blanks_and_codes(tmp_path, undrawn):
    history = by_hand(
        {
            "rolls": "0 30 65 _ 95 30",
            "cures": "30 0 0 _ 0 0",
            "closes": "0 0",
            "leaves in the gap": "0 0 0",
            "skips": "0 _ 0 _ 0 0",
            "twice": "0 0 0 _ 0 0",
            "unreadable": "0 0 0 _ x 0",
            "coded": "0 NA 999 _ 0 0",
            "opens": "_ _ 0 _ 0 0",
            "comes in the gap": "_ _ _ _ 0 0",
        }
    )
    history = pd.concat([history, history.query("account_id == 'twice'")[1:2]])
    portfolio = started(tmp_path, history, columns={"dpd": {"special_codes": [999]}})
    output = portfolio.succeed("rollrates", "--by", "dpd")
    assert moves(portfolio) == {
        (1, "0", "0", "stay"): 3,
        (1, "0", "30-59", "forward"): 1,
        (1, "0", "(missing)", "other"): 1,
        (1, "30-59", "0", "cure"): 1,
        (2, "0", "0", "stay"): 3,
        (2, "0", "(closed)", "closed"): 1,
        (2, "30-59", "60-89", "forward"): 1,
        (2, "(missing)", "999", "other"): 1,
        (2, "(opened)", "0", "opened"): 1,
        (5, "0", "0", "stay"): 6,
        (5, "90-119", "30-59", "back"): 1,
    }
    assert "no snapshot for 2025-04, so no move" in output
    assert "cannot be read, 3; moves of accounts that skip a snapshot and come back, 1." in output
    assert vintages(portfolio) == {(3, 0): (0, 1), (3, 2): (0, 1), (3, 3): (0, 1)}


@pytest.mark.parametrize("source", ["opened", "mob"])
def test_cohorts_hold_only_accounts_that_are_seen_from_their_opening(tmp_path, source, undrawn):
    paths = {
        "old": "90 90 90 90 90",
        "bad, then cured": "0 30 60 0 0",
        "closes": "0 0",
        "first statement later": "_ 0 30 60",
        "bought in": "_ _ _ 90 90",
        "young": "_ _ _ 0 0",
    }
    opened = dict.fromkeys(paths, "2025-01-10") | {"old": "2024-12-31", "young": "2025-04-02"}
    history = by_hand(paths, opened=opened)
    ends, starts = (pd.to_datetime(history[name]).dt.to_period("M") for name in ("month_end", "opened"))
    history["mob"] = ends.astype(int) - starts.astype(int)
    portfolio = started(tmp_path, history, columns={"mob": "numeric"})
    output = portfolio.succeed("rollrates", "--by", "dpd", "--opened", source)
    january = {(1, age): (bads, 3) for age, bads in enumerate([0, 0, 1, 2, 2])}
    assert vintages(portfolio) == january | {(4, 0): (0, 1), (4, 1): (0, 1)}
    assert "1 opened before the first snapshot; 1 first seen too long after they opened." in output


def test_a_month_that_is_under_way_closes_no_account(tmp_path, undrawn):
    days = {"a": 5, "b": 10, "c": 15, "d": 25}
    history = by_hand(dict.fromkeys(days, "0 0 0") | {"d": "0 0"})
    history["month_end"] = [row.month_end.replace(day=days[row.account_id]) for row in history.itertuples()]
    portfolio = started(tmp_path, history)
    output = portfolio.succeed("rollrates", "--by", "dpd")
    assert moves(portfolio) == {(1, "0", "0", "stay"): 4}
    assert "2025-03-15 is left out as incomplete" in output and "No cohort can be formed" in output


def test_the_balance_the_scope_and_a_drop_that_lacks_columns(tmp_path, undrawn):
    history = by_hand({"a": "0 0 30 0", "b": "0 0 0 0", "loan": "0 0 0 0"}, kind={"a": 1, "b": 1, "loan": 2})
    portfolio = started(
        tmp_path,
        history[history.month_end < ENDS[2]],
        columns={"kind": "numeric"},
        portfolio={"filter": "kind = 1"},
        expected_loss={"lgd": 1, "exposure": "2 * balance"},
    )
    for day in ENDS[2:4]:
        portfolio.write_drop(day, history[history.month_end == day][["account_id", "dpd", "kind"]])
    totals = "select sum(accounts) a, sum(balance) b from roll_rates where not stale group by from_date"
    for options, balance in (((), 400), (("--balance", "balance"), 200)):
        assert "is not there for 2025-03, 2025-04" in portfolio.succeed("rollrates", "--by", "dpd", *options)
        found = portfolio.query(f"{totals} order by from_date").fillna(-1)
        assert found.to_numpy().tolist() == [[2, balance], [2, balance], [2, -1]]


def test_the_scope_takes_words_in_any_case_as_a_night_does(tmp_path, undrawn):
    kinds = {"a": "Card", "b": "CARD", "c": "card", "d": "Loan"}
    history = by_hand(dict.fromkeys(kinds, "0 0"), kind=kinds)
    portfolio = started(
        tmp_path, history, columns={"kind": "category"}, portfolio={"filter": "kind = 'Card'"}
    )
    portfolio.succeed("rollrates", "--by", "dpd")
    assert moves(portfolio) == {(1, "0", "0", "stay"): 3}


def test_unknown_words_are_ranked_by_risk_or_as_told(tmp_path, undrawn):
    history = by_hand({"a": "gut mahnung kündigung", "b": "Gut gut gut", "c": "gut mahnung gut"}, "status")
    history["dpd"] = np.where(history.status == "kündigung", 90, 0)
    portfolio = started(tmp_path, history, columns={"status": "category"})
    order = "select state from roll_states where not stale order by position"
    portfolio.succeed("rollrates", "--by", "status")
    assert portfolio.query(order).state.tolist() == ["gut", "mahnung", "kündigung"]
    portfolio.succeed("rollrates", "--by", "status", "--order", "mahnung,GUT")
    assert portfolio.query(order).state.tolist() == ["mahnung", "gut", "kündigung"]
    assert moves(portfolio)[2, "mahnung", "gut", "forward"] == 1


def test_the_page_needs_no_model_and_tells_of_no_small_group(tmp_path):
    paths = {f"a{number}": "current <b>late current" for number in range(3)}
    paths |= {"one": "current deceased deceased deceased deceased", "two": "current " * 5}
    history = by_hand(paths, "status", opened=dict.fromkeys(paths, "2025-01-01"))
    portfolio = started(tmp_path, history, columns={"status": "category"}, reports={"smallest_group": 3})
    output, page = portfolio.succeed("rollrates", "--by", "status"), page_of(portfolio)
    assert ["current", "11", "36.4%", "27.3%", "9.1%", "27.3%", "27.3%", "36.4%", "", "9.1%"] in page.rows
    assert ["<b>late", "3", "100.0%", "", "", "", "", "", "100.0%", ""] in page.rows
    assert ["2025-01", "5", *["0.0%"] * 5] in page.rows
    assert "5 snapshots, taken monthly, from 2025-01-31 to 2025-05-31" in page.text
    assert "b" not in page.tags
    assert "deceased" not in page.source + output


def test_the_page_asks_for_a_refresh_once_a_later_date_is_published(cards):
    (drop := cards.folder / "drops" / f"{DAYS[-1]}.csv").rename(aside := cards.folder / "aside.csv")
    cards.succeed("rollrates", "--by", "mean_use", "--cuts", "0.3,0.6")
    advice = f"end at {DAYS[-2]}, and {DAYS[-1]} is published. Run scorehouse rollrates --by mean_use --cuts 0.3,0.6"
    assert advice in page_of(cards).text
    aside.rename(drop)
    cards.succeed("rollrates", "--by", "mean_use", "--cuts", "0.3,0.6")
    assert "is published. Run" not in page_of(cards).text


def test_a_restated_snapshot_makes_them_stale_and_a_rollback_restores_them(cards):
    def marks():
        tables = ("roll_rates", "roll_states", "vintages", "roll_summary")
        latest = "select stale from {} where run_id = (select arg_max(run_id, measured_at) from roll_summary)"
        return {stale for table in tables for stale in cards.query(latest.format(table))["stale"]}

    cards.succeed("rollrates", "--by", "dpd")
    cards.scored(day=DAYS[-2])
    assert marks() == {False}
    cards.write_drop(DAYS[-2], MONTHS[-2].assign(dpd=MONTHS[-2]["dpd"].clip(0, 45)))
    cards.scored("--accept", "restated", day=DAYS[-2])
    assert marks() == {True}
    assert "and the vintages were measured. Run scorehouse rollrates --by dpd" in page_of(cards).text
    cards.succeed("rollback", "--date", DAYS[-2])
    assert marks() == {False}
    assert "2025-11-30 was rolled back" in cards.succeed("rollrates", "--by", "dpd")
    assert marks() == {False} and "were measured. Run" not in page_of(cards).text


def test_a_late_snapshot_makes_them_stale_until_they_are_measured_again(cards):
    (cards.folder / f"drops/{DAYS[-2]}.csv").unlink()
    cards.succeed("rollrates", "--by", "dpd")
    cards.write_drop(DAYS[-2], MONTHS[-2])
    cards.scored()
    assert not moves(cards)
    cards.succeed("rollrates", "--by", "dpd")
    assert {month for month, *_ in moves(cards)} == set(range(1, 12))


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (["--by", "dpdd"], "Did you mean 'dpd'?"),
        (["--by", "opened"], "opened is of type date"),
        (["--by", "dpd", "--cuts", "30,sixty"], "'sixty' is not a number"),
        (["--by", "dpd", "--order", "0,30"], "takes --cuts and not --order"),
        (["--by", "balance"], "Say where each state begins"),
    ],
)
def test_what_cannot_be_meant_is_refused(tmp_path, options, message):
    paths = {f"a{number}": f"{number}.5 1" for number in range(20)}
    result = started(tmp_path, by_hand(paths, "balance")).run("rollrates", *options)
    assert result.status == 2 and message in result.output

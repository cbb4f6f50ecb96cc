"""Backfills, late and restated snapshots, and back-tests."""

import shutil
from unittest.mock import patch

import pandas as pd
import pytest
from sklearn.metrics import roc_auc_score

from scorehouse.jobs.ingest import arrival
from scorehouse.jobs.ingest.arrival import reason_to_wait
from scorehouse.jobs.monitoring.staleness import current_backtests
from tests.jobs.snapshots.cards import DAYS, MONTHS

STALE = "select as_of_date::text, snapshot_date::text from snapshots where stale order by all"
BACKFILL = ("backfill", "--from", DAYS[-2], "--to", "2026-06-30")


def test_a_backfill_follows_the_snapshots(cards):
    said = cards.succeed("backfill", "--from", "2020-01-01", "--to", "2030-01-01", "--dry-run")
    assert "3 too early, 8 to score, 1 unchanged." in said
    said = cards.succeed(*BACKFILL, "--every", "month-end", "--dry-run")
    assert "1 to score, 1 unchanged, 6 missing." in said


def test_a_late_snapshot_marks_the_dates_that_lacked_it_and_a_backfill_restates_them(cards):
    expected = cards.scores()
    (cards.folder / f"drops/{DAYS[-2]}.csv").unlink()
    assert "There is no snapshot for 2025-11" in cards.succeed("score", "--date", DAYS[-1])
    assert cards.scores()["flags"].str.contains("short_past").all()
    cards.write_drop(DAYS[-2], MONTHS[-2])
    assert "backfill --from 2025-12-31 --to 2025-12-31" in cards.succeed("score", "--date", DAYS[-2])
    assert cards.query(STALE).to_numpy().tolist() == [["2025-12-31", "2025-11-30"]]
    assert "has come or changed since" in (cards.config.warehouse / "reports/monitoring.html").read_text()
    assert "1 unchanged, 1 restated." in cards.succeed(*BACKFILL)
    assert cards.query(STALE).empty and cards.scores().equals(expected)


def test_only_a_change_in_what_was_read_restates_a_date(cards):
    def plan(history):
        history.to_csv(cards.folder / "history.csv", index=False, sep=";")
        return cards.succeed("backfill", "--from", DAYS[-1], "--to", DAYS[-1], "--dry-run")

    history = pd.concat(MONTHS[:10], ignore_index=True)
    history.loc[history["month_end"] < DAYS[-4], "dpd"] += 1
    assert "1 unchanged." in plan(history.assign(payment=0)[::-1])
    history.loc[history.index[-1], "balance"] += 0.01
    assert "the snapshot for 2025-10 has come or changed" in plan(history)
    assert cards.query(STALE).to_numpy().tolist() == [["2025-12-31", "2025-10-31"]]


def test_blanking_an_unreadable_value_restates_the_dates_that_rejected_its_account(cards):
    november = MONTHS[-2].astype({"dpd": str})
    spoilt = november["account_id"] == MONTHS[-1]["account_id"].iloc[0]
    cards.write_drop(DAYS[-2], november.assign(dpd=november["dpd"].mask(spoilt, "late")))
    assert len(cards.scored()) == len(MONTHS[-1]) - 1
    cards.write_drop(DAYS[-2], november.assign(dpd=november["dpd"].mask(spoilt)))
    assert "1 restated." in cards.succeed("backfill", "--from", DAYS[-1], "--to", DAYS[-1])
    assert len(cards.scores()) == len(MONTHS[-1])


def test_a_row_that_is_dated_after_its_drop_does_not_make_the_drop_seem_changed(cards):
    december = MONTHS[-1].assign(month_end=["2025-12-30"] + ["2025-12-29"] * (len(MONTHS[-1]) - 1))
    cards.write_drop("2025-12-29", december)
    assert len(cards.scored("--accept", "an early run", day="2025-12-29")) == len(december) - 1
    assert "1 unchanged." in cards.succeed("backfill", "--from", "2025-12-29", "--to", "2025-12-29")


def test_a_back_test_takes_its_outcomes_from_the_later_snapshots(cards):
    assert "No published date is due" in cards.succeed("backtest")
    result = cards.run("backtest", "--date", DAYS[-1])
    assert result.status == 3 and "need the snapshots up to 2026-02-28" in result.output
    scores = cards.scored(day=DAYS[-3]).query("dpd < 60")
    later = pd.concat(MONTHS[-2:]).groupby("account_id")["dpd"].max()
    bad = later.reindex(scores.index, fill_value=0) >= 60

    assert "Back-test of 2025-10-31" in cards.succeed("backtest")
    (test,) = cards.query("from backtests").itertuples()
    assert (test.accounts, test.defaults) == (len(scores), bad.sum())
    assert abs(test.auc - roc_auc_score(bad, scores["pd"])) < 1e-9
    assert "No published date is due" in cards.succeed("backtest")
    cards.scored()
    assert "No published date is due" in cards.succeed("backtest")

    cards.succeed("models", "revise", "v1")
    assert "No bad rates" not in cards.succeed("models", "compare", "v1", "v2", "--date", DAYS[-3])


def test_a_back_test_is_stale_while_a_snapshot_behind_it_is_withdrawn_or_restated(cards):
    def marks():
        return cards.query("select stale from backtests order by tested_at")["stale"].tolist()

    cards.scored(day=DAYS[-3])
    cards.scored(day=DAYS[-2])
    cards.succeed("backtest")
    said = " ".join(cards.succeed("withdraw", "--date", DAYS[-2]).split())
    assert "the gate blocks the dates that look back on 2025-11-30" in said
    assert "backfill --from 2025-11-30 --to 2025-12-31 --force" in said
    assert marks() == [True]
    assert "or a stale one" in cards.run("models", "recalibrate", "v1", "--date", DAYS[-3]).output
    assert (
        "changed after the back-test"
        in (cards.config.warehouse / f"reports/backtest-{DAYS[-3]}.html").read_text()
    )
    assert "it was withdrawn" in cards.succeed(*BACKFILL, "--dry-run")
    cards.succeed("rollback", "--date", DAYS[-2])
    assert marks() == [False]

    cards.write_drop(DAYS[-1], MONTHS[-1].assign(dpd=MONTHS[-1]["dpd"].mask(lambda dpd: dpd == 30, 60)))
    cards.scored("--accept", "Restated arrears")
    assert marks() == [True]
    cards.succeed("backtest")
    assert marks() == [True, False]
    cards.succeed("rollback", "--date", DAYS[-1])
    assert marks() == [False, True]


def test_a_back_test_of_a_snapshot_that_a_rollback_disowns_is_stale(cards):
    cards.scored(day=DAYS[-3])
    cards.write_drop(DAYS[-2], MONTHS[-2].assign(dpd=MONTHS[-2]["dpd"].replace(30, 60)))
    cards.scored()
    cards.succeed("backtest")
    cards.write_drop(DAYS[-2], MONTHS[-2])
    cards.succeed("rollback", "--date", DAYS[-1])
    assert cards.query("from backtests")["stale"].tolist() == [True]


def test_only_a_withdrawal_of_what_was_read_counts_even_if_its_run_broke_off(cards):
    cards.scored(day=DAYS[-3])
    cards.scored(day=DAYS[-2])
    cards.succeed("backtest")
    MONTHS[-2].drop(columns="month_end").to_csv(slip := cards.folder / "slip.csv", index=False)
    cards.scored("--input", slip, day="2025-11-03")
    cards.succeed("withdraw", "--date", "2025-11-03")
    assert len(current_backtests(cards.warehouse)) == 1

    warehouse = cards.warehouse
    publish = warehouse.publish

    def publish_and_stop(*arguments):
        publish(*arguments)
        raise KeyboardInterrupt

    with patch.object(warehouse, "publish", publish_and_stop), pytest.raises(KeyboardInterrupt):
        warehouse.withdraw(DAYS[-2])
    assert current_backtests(cards.warehouse).empty

    (cards.folder / f"drops/{DAYS[-2]}.csv").unlink()
    assert "Its back-test waits" in " ".join(cards.succeed("backtest").split())


def test_a_month_that_is_sent_again_under_a_new_date_is_blocked(cards):
    cards.write_drop("2026-01-31", MONTHS[-1].assign(month_end="2026-01-31"))
    result = cards.run("score", "--date", "2026-01-31")
    assert result.status == 3 and "It has the accounts of 2025-12-31" in result.output


def test_a_date_in_the_history_needs_no_drop_marker_or_control_count(cards, monkeypatch):
    cards.configure(
        schedule={"marker": "drops/{date}.done"}, portfolio={"control_count": "drops/{date}.count"}
    )
    assert reason_to_wait(cards.config, DAYS[-4]) is None
    assert len(cards.scored(day=DAYS[-4])) == len(MONTHS[-4])
    (cards.folder / f"drops/{DAYS[-4]}.count").write_text("many")
    assert "control count" in cards.run("score", "--date", DAYS[-4]).output
    assert "There is no" in reason_to_wait(cards.config, DAYS[-2])
    assert "There is no" in reason_to_wait(cards.config, cards.config.schedule.today)
    monkeypatch.setattr(arrival, "last_change", lambda path: 0)
    assert "There is no" in reason_to_wait(cards.config, DAYS[-4])


def test_a_back_test_refuses_snapshots_that_would_hide_defaults(cards):
    cards.scored(day=DAYS[-3])
    november, december = MONTHS[-2:]
    for months, message in [
        ((november, december[:800]), "would pass for closed"),
        ((november[:800], december), "it was cut off"),
        ((november, december.assign(dpd=None)), "dpd is blank"),
        ((november, pd.concat([december] * 2)), "100% of the accounts have several rows"),
        ((november.astype({"account_id": int}), december), "leading zeros"),
        ((december[:0], december), "With no snapshot for 2025-11"),
    ]:
        for day, month in zip(DAYS[-2:], months, strict=True):
            cards.write_drop(day, month)
        result = cards.run("backtest", "--date", DAYS[-3])
        assert result.status == 3 and message in result.output


def test_a_withdrawn_or_superseded_drop_is_nobody_s_past(cards):
    mended = cards.folder / "mended.csv"
    MONTHS[-2].to_csv(mended, index=False)
    cards.scored(day=DAYS[-2])
    cards.write_drop(DAYS[-2], MONTHS[-2].assign(balance=1.3 * MONTHS[-2]["balance"]))
    cards.scored(day=DAYS[-2])
    assert len(cards.query(STALE)) == 1
    cards.succeed("rollback", "--date", DAYS[-2])
    assert "2025-11-30 was rolled back" in cards.run("score", "--date", DAYS[-1]).output
    assert "2 unchanged." in cards.succeed(*BACKFILL) and cards.query(STALE).empty

    cards.scored("--input", mended, day=DAYS[-2])
    mended.unlink()
    assert "was scored from" in cards.run("score", "--date", DAYS[-1]).output
    assert "2 unchanged." in cards.succeed(*BACKFILL) and cards.query(STALE).empty


def test_a_month_that_was_published_early_is_completed(cards):
    late = MONTHS[-1]["account_id"].str.endswith("7")
    december = MONTHS[-1].assign(month_end=pd.Series("2025-12-20", late.index).mask(late, "2025-12-29"))
    cards.configure(portfolio={"path": "book.csv"})
    shutil.rmtree(cards.config.warehouse / f"scores/as_of_date={DAYS[-1]}")
    for rows, said in (
        (december[~late], "2025-12-20  v1  published"),
        (december, "2025-12-29  v1  published   1,200"),
    ):
        pd.concat([*MONTHS[-4:-1], rows]).to_csv(cards.folder / "book.csv", index=False)
        assert said in cards.succeed("backfill", "--from", "2025-12-01", "--to", "2025-12-30")
    assert "is published as 2025-12-29" in cards.run("score", "--date", DAYS[-1]).output

import shutil
from datetime import date

import pandas as pd
import pytest

from scorehouse.jobs.workflows.backfill import plan_backfill
from scorehouse.jobs.workflows.backfill_dates import backfill_dates
from tests.jobs.warehouse.crashes import register
from tests.portfolio import ENGINE, accounts

DAY = date(2026, 1, 31)
BACKFILL = ("backfill", "--from", DAY, "--to", DAY)
SCORES = "select * exclude (run_id) from scores order by as_of_date, account_id"


def planned(portfolio, first, last, **options):
    opened = ENGINE, portfolio.warehouse, portfolio.config
    return plan_backfill(*opened, backfill_dates(*opened, first, last, None, None), **options)


def plan(portfolio, **options):
    (day,) = planned(portfolio, DAY, DAY, **options)
    return day.outcome, day.detail


def test_a_backfill_goes_past_bad_dates_and_a_second_finishes_it(scored):
    register(scored.config.warehouse)
    scored.succeed("models", "promote", "v2", "--effective", "2026-02-03")
    scored.write_drop("2026-02-02", accounts().drop(columns="utilisation"))
    scored.write_drop("2026-02-03", accounts(seed=3))
    command, before = ("backfill", "--from", "2026-01-31", "--to", "2026-02-03"), scored.published()

    assert "Dry run: 1 unchanged, 1 missing, 2 to score." in scored.succeed(*command, "--dry-run")
    assert scored.published() == before

    result = scored.run(*command)
    assert result.status == 3
    assert "1 unchanged, 1 missing, 1 refused, 1 published." in result.output
    assert "2026-02-01 (missing), 2026-02-02 (refused)" in result.output
    by_date = "select distinct day(as_of_date), model_version from scores order by 1"
    assert scored.query(by_date).to_numpy().tolist() == [[3, "v2"], [31, "v1"]]
    attempts = scored.query("select outcome, rows_scored from runs where job = 'score' order by started_at")
    assert attempts["outcome"].tolist() == ["succeeded", "skipped", "missing", "refused", "succeeded"]
    assert attempts["rows_scored"].sum() == 1000

    # As if the first had been killed between publishing the 3rd and measuring its drift.
    shutil.rmtree(scored.config.warehouse / "drift/as_of_date=2026-02-03")
    scored.write_drop("2026-02-02", accounts(seed=2))
    assert "1 published, 1 unchanged." in scored.succeed(
        "backfill", "--from", "2026-02-02", "--to", "2026-02-03"
    )
    assert len(scored.query("select distinct as_of_date from drift")) == 3


def test_only_a_changed_drop_or_force_restates_a_date(scored):
    drop, before = scored.write_drop(DAY), scored.published()
    assert plan(scored) == ("unchanged", "")
    assert plan(scored, force=True) == ("to restate", "forced")
    scored.config.suite.write_text(scored.config.suite.read_text().replace("1.5", "2.5"))
    assert plan(scored) == ("unchanged", "the config or the suite has changed since; --force restates it")
    register(scored.config.warehouse)
    scored.succeed("models", "promote", "v2", "--effective", "2026-01-01")
    assert "stays as v1 scored it; --force restates it with v2" in scored.succeed(*BACKFILL)
    assert "already published" in scored.succeed("score", "--date", DAY, "--skip-unchanged")
    assert scored.published() == before
    drop.rename(aside := drop.with_name("archived"))
    assert plan(scored)[0] == "unchanged"
    drop.write_text(aside.read_text().replace("rent", "own ", 1))
    assert plan(scored) == ("to restate", "its drop has changed")
    scored.configure(schedule={"marker": "drops/{date}.done"})
    assert plan(scored)[0] == "missing"


def test_a_backfill_keeps_a_correction_and_a_rollback_and_says_what_it_restated(scored):
    accounts(seed=2).to_csv(scored.folder / "mended.csv", index=False)
    scored.succeed("score", "--date", DAY, "--input", "mended.csv", "--no-monitor")
    mended = scored.query(SCORES)
    assert plan(scored)[0] == "unchanged" and "mended.csv, which was named with --input" in plan(scored)[1]
    assert "already published" in scored.succeed("score", "--date", DAY, "--skip-unchanged")
    # This is planned from another folder than the one in which the file was named.
    assert plan(scored, force=True) == ("to restate", f"forced, from {scored.folder / 'mended.csv'}")
    assert "Restated: 2026-01-31." in scored.succeed(*BACKFILL, "--force")
    pd.testing.assert_frame_equal(scored.query(SCORES), mended)

    # A name that is used again, night after night, must not lend its latest content to an old date.
    accounts(seed=3).to_csv(scored.folder / "mended.csv", index=False)
    assert plan(scored)[0] == "unchanged"
    assert "from its drop, since" in plan(scored, force=True)[1]

    for _ in range(2):
        scored.succeed("rollback", "--date", DAY)
    scored.write_drop(DAY, accounts(seed=4))
    assert "its drop has changed; 500 scored" in scored.succeed(*BACKFILL)
    scored.succeed("rollback", "--date", DAY)
    assert plan(scored) == ("unchanged", "its drop was published and then rolled back")


def test_a_backfill_leaves_what_the_release_published(released):
    days = planned(released, DAY, date(2026, 4, 30))
    known = {str(day.as_of): (day.outcome, day.model_version) for day in days if day.outcome != "missing"}
    assert known == {
        "2026-01-31": ("unchanged", "v1"),
        "2026-02-28": ("unchanged", "v2"),
        "2026-03-31": ("unchanged", "v2"),
        "2026-04-30": ("unchanged", "v13"),
    }


def test_a_released_portfolio_that_has_moved_still_tells_its_drops_from_its_corrections(released):
    corrected = date(2026, 2, 28)
    for as_of in (DAY, corrected):
        released.write_drop(as_of)
    assert plan(released) == ("to restate", "its drop has changed")
    (day,) = planned(released, corrected, corrected)
    assert day.outcome == "unchanged" and "correction.csv" in day.detail


def test_a_rerun_gives_the_same_scores_despite_failed_monitoring_and_can_be_rolled_back(scored, monkeypatch):
    files, scores = scored.published(), scored.query(SCORES)
    monkeypatch.setattr("scorehouse.jobs.workflows.monitoring.monitor_date", lambda *_: 1 / 0)
    output = scored.succeed("score", "--date", DAY)
    assert (
        "Published 2026-01-31" in output
        and "`scorehouse monitor --date 2026-01-31` must be run again" in output
    )
    assert scored.query("from drift").empty
    pd.testing.assert_frame_equal(scored.query(SCORES), scores, check_exact=True)

    assert "Warning" not in scored.succeed("rollback", "--date", DAY)
    assert scored.published() == files
    assert scored.run("rollback", "--date", DAY).status == 2


def test_a_truncated_drop_leaves_the_date_as_it_was(scored):
    before, drop = scored.published(), scored.write_drop(DAY)
    drop.write_bytes(drop.read_bytes()[: drop.stat().st_size * 2 // 3])
    assert scored.run("backfill", "--from", DAY, "--to", DAY).status == 3
    assert scored.published() == before


@pytest.mark.parametrize(
    ("path", "last", "message"),
    [("drops/{date}.csv", "2026-01-30", "is before --from"), ("latest.csv", "2026-02-01", "has no {date}")],
)
def test_a_range_that_makes_no_sense_is_a_usage_error(trained, path, last, message):
    trained.configure(portfolio={"path": path})
    result = trained.run("backfill", "--from", DAY, "--to", last)
    assert (result.status, message in result.output) == (2, True)


@pytest.mark.parametrize(
    ("drops", "every", "taken", "missing"),
    [
        (["01-31", "03-31"], None, 3, ["02-28"]),
        (["01-31", "02-07", "02-21"], None, 9, ["02-14", "02-28", "03-07", "03-14", "03-21", "03-28"]),
        (["01-31", "02-02"], "month-end", 3, ["02-28", "03-31"]),
        (["01-31", "03-31"], "week", 9, None),
        (["01-31", "03-31"], "day", 60, None),
        (["01-31", "02-02"], None, 60, None),
    ],
)
def test_a_backfill_takes_the_kind_of_dates_that_the_drops_have(trained, drops, every, taken, missing):
    for day in drops:
        (trained.folder / f"drops/2026-{day}.csv").touch()
    dates = backfill_dates(ENGINE, trained.warehouse, trained.config, DAY, date(2026, 3, 31), every, None)
    assert len(dates) == taken
    assert missing in (None, [f"{day:%m-%d}" for day, hindrance in dates.items() if hindrance])

"""Scoring one date of a portfolio of snapshots."""

import shutil

import numpy as np
import pandas as pd
import pytest

from tests.jobs.snapshots import oracle
from tests.jobs.snapshots.cards import DAYS, MONTHS

LAST, ALL = DAYS[-1], pd.concat(MONTHS, ignore_index=True)
SCORE = ("score", "--date", LAST, "--no-monitor")


def test_a_night_has_the_figures_that_pandas_gives_and_flags_short_pasts(cards):
    scores = cards.scores()
    assert scores.index.tolist() == sorted(MONTHS[-1]["account_id"])
    short = scores["flags"].str.contains("short_past", na=False)
    assert set(scores.index[short]) == set(scores.index) - set(MONTHS[-4]["account_id"]) and short.any()
    some = ALL[
        ALL["account_id"].isin([*scores.index[:40], *scores.index[-40:]]) & (ALL["month_end"] > DAYS[-6])
    ]
    expected = some.assign(
        mean_use=oracle.figures(some, some.balance / some.credit_limit, 3, "mean"),
        times_late=oracle.figures(some, some.dpd > 0, 4, "count"),
    )
    expected = expected[expected["month_end"] == LAST].set_index("account_id")[["mean_use", "times_late"]]
    np.testing.assert_allclose(scores.loc[expected.index, expected.columns], expected, 1e-14)


def test_accounts_that_are_bad_already_are_refused_and_are_no_drift(cards):
    scores = cards.scores()
    bad = scores[scores["dpd"] >= 60]
    assert len(bad) and set(bad["decision"] + ": " + bad["reason_1"]) == {
        "refuse: The account is already in default"
    }
    by_bin = "select feature, position, accounts from drift_bins order by all"
    cards.succeed("monitor", "--date", LAST)
    from_tables = cards.query(by_bin)
    assert set(from_tables.groupby("feature")["accounts"].sum()) == {len(scores) - len(bad)}
    cards.succeed("score", "--date", LAST)
    assert cards.query(by_bin).equals(from_tables)


def one_file(folder):
    ALL.sort_values("account_id").to_parquet(folder / "all.parquet", row_group_size=2000)
    return "all.parquet"


def monthly_files(folder):
    (folder / "months").mkdir()
    for day, month in zip(DAYS, MONTHS, strict=True):
        month.to_csv(folder / f"months/cards_{day:%Y%m}.csv", index=False)
    for day in DAYS[:7]:
        (folder / f"months/cards_{day:%Y%m}.csv").write_bytes(b"\0 never read")
    return "months"


def partitions(folder):
    numbered = ALL.assign(month_end=[100 * day.year + day.month for day in ALL["month_end"]])
    numbered.to_parquet(folder / "parts", partition_cols=["month_end"])
    return "parts"


def cohorts(folder):
    ALL.assign(
        cohort=ALL["account_id"].str[-1].map("2019-0{}".format).replace("2019-00", "2025-12")
    ).to_parquet(folder / "parts", partition_cols=["cohort"])
    return "parts"


def an_empty_cohort(folder):
    (folder / "cohorts").mkdir()
    for name, rows in (("2019-01", ALL[::2]), ("2019-02", ALL[:0]), ("2025-12", ALL[1::2])):
        rows.to_csv(folder / f"cohorts/{name}.csv", index=False)
    return "cohorts"


def drops_with_no_dates(folder):
    for day, month in zip(DAYS, MONTHS, strict=True):
        month.drop(columns="month_end").to_parquet(folder / f"drops/{day}.parquet")
    for day in (DAYS[7], "2025-11-12", "2026-01-31"):
        (folder / f"drops/{day}.parquet").write_text("never read")
    return "drops/{date}.parquet"


@pytest.mark.parametrize(
    "layout", [one_file, monthly_files, partitions, cohorts, an_empty_cohort, drops_with_no_dates]
)
def test_every_layout_gives_the_same_scores(cards, layout):
    expected = cards.scores()
    (cards.folder / "history.csv").write_bytes(b"\0 never read")
    cards.configure(portfolio={"path": layout(cards.folder)})
    pd.testing.assert_frame_equal(cards.scored(), expected, check_exact=True)


def test_a_date_in_the_history_is_scored_without_what_follows_it(cards):
    expected = cards.scored(day=DAYS[7])
    pd.concat(MONTHS[:8]).to_csv(cards.folder / "history.csv", index=False)
    pd.testing.assert_frame_equal(cards.scored(day=DAYS[7]), expected, check_exact=True)


def test_a_file_named_for_an_earlier_date_is_the_past_of_later_ones(cards):
    expected = cards.scores()
    named = (cards.folder / f"drops/{DAYS[-2]}.csv").rename(cards.folder / "november.csv")
    cards.scored("--input", named, day=DAYS[-2])
    pd.testing.assert_frame_equal(cards.scored(), expected, check_exact=True)


def test_every_row_of_a_drop_is_scored_or_rejected(cards):
    drop, before = MONTHS[-1].copy(), MONTHS[-2].astype({"dpd": str, "product": str})
    old = before["account_id"][before["account_id"].isin(drop["account_id"])].tolist()
    drop.loc[drop["account_id"] == old[0], "month_end"] = None
    drop.loc[drop["account_id"] == old[1], "month_end"] = DAYS[3]
    before.loc[before["account_id"] == old[3], "dpd"] = "late"
    cards.write_drop(LAST, pd.concat([drop, drop[drop["account_id"] == old[2]]]))
    cards.write_drop(DAYS[-2], pd.concat([before, before[before["account_id"] == old[4]]]))
    assert len(cards.scored()) == len(drop) - 5
    spoilt = "an earlier snapshot of the account was rejected"
    assert cards.query("select account_id, cause from rejects order by 1").to_numpy().tolist() == [
        [old[0], "no date"],
        [old[1], "dated outside the snapshot"],
        *[[old[2], "repeated key"]] * 2,
        [old[3], spoilt],
        [old[4], spoilt],
    ]


def test_a_part_of_a_drop_that_has_no_dates_is_rejected(cards):
    (drop := cards.folder / f"drops/{LAST}").mkdir()
    MONTHS[-1][3:].to_csv(drop / "a.csv", index=False)
    MONTHS[-1][:3].assign(month_end=None).to_csv(drop / "b.csv", index=False)
    assert len(cards.scored("--input", drop)) == len(MONTHS[-1]) - 3
    assert cards.query("select cause from rejects")["cause"].tolist() == ["no date"] * 3


def last_month_s_file(cards):
    cards.write_drop(LAST, MONTHS[-2])


def only_a_header(cards):
    cards.write_drop(LAST, MONTHS[-1][:0])


def no_drop(cards):
    shutil.rmtree(cards.folder / "drops")


def no_past(cards):
    (cards.folder / "history.csv").unlink()


def a_cut_month(cards):
    cards.write_drop(DAYS[-2], MONTHS[-2][:300])


def a_month_in_cents(cards):
    cards.write_drop(DAYS[-2], MONTHS[-2].assign(balance=100 * MONTHS[-2]["balance"]))
    assert cards.run("score", "--date", DAYS[-2]).status == 3


def a_refused_month_whose_second_try_failed(cards):
    a_month_in_cents(cards)
    refused = cards.warehouse.run_records()[-1]
    with cards.warehouse.run("score", DAYS[-2]) as run:
        run.facts.update(
            {name: refused[name] for name in ("input_path", "input_fingerprint")}, outcome="failed"
        )


def a_withdrawn_month(cards):
    cards.scored(day=DAYS[-2])
    cards.warehouse.withdraw(DAYS[-2])


def a_blank_month(cards):
    cards.write_drop(DAYS[-2], MONTHS[-2].assign(dpd=None))


def keys_saved_as_numbers(cards):
    for day, month in zip(DAYS[-2:], MONTHS[-2:], strict=True):
        cards.write_drop(day, month.astype({"account_id": int}))


def twice_a_month(cards):
    cards.write_drop(LAST, pd.concat([MONTHS[-1], MONTHS[-1].assign(month_end="2025-12-15")]))


@pytest.mark.parametrize(
    ("mishap", "message"),
    [
        (last_month_s_file, "holds no snapshot of 2025-12-31. Its nearest is dated 2025-11-30"),
        (only_a_header, "is empty: it has no rows below its header"),
        (no_drop, "drops/2025-12-31.csv, and"),
        (no_past, "has a snapshot for 2025-09, 2025-10"),
        (a_cut_month, "The snapshot of 2025-11-30 has 300 rows"),
        (a_month_in_cents, "The snapshot of 2025-11-30 was refused"),
        (a_refused_month_whose_second_try_failed, "The snapshot of 2025-11-30 was refused"),
        (a_withdrawn_month, "2025-11-30 was withdrawn. Remove"),
        (a_blank_month, "dpd is blank in 100% of rows"),
        (keys_saved_as_numbers, "leading zeros are lost"),
        (twice_a_month, "snapshots taken monthly, and these come more often"),
    ],
)
def test_a_night_with_an_unsound_past_is_refused(cards, mishap, message):
    mishap(cards)
    before = cards.published()
    result = cards.run(*SCORE)
    assert (result.status, cards.published()) == (3, before) and message in " ".join(result.output.split())


def test_a_shadow_and_the_live_config_get_windows_of_their_own(cards):
    longer = {"of": "use", "over": "6 months", "take": "max", "force": True}
    cards.configure(columns={"mean_use": longer}, portfolio={"keep": ["paid"], "filter": "paid > 10"})
    cards.succeed("train")
    expected = cards.scored("--model-version", "v2")
    cards.configure(shadow=["v2"])
    champion, shadow = (
        cards.scored(),
        cards.query("from shadow_scores order by account_id").set_index("account_id"),
    )
    assert shadow[["pd", "flags"]].equals(expected[["pd", "flags"]]) and not champion["flags"].equals(
        shadow["flags"]
    )
    paid = pd.concat(MONTHS[-2:]).groupby("account_id")["payment"].sum()[MONTHS[-1]["account_id"]]
    kept = cards.query("from attributes").set_index("account_id")["paid"]
    pd.testing.assert_series_equal(kept.sort_index(), paid[paid > 10].sort_index(), check_names=False)

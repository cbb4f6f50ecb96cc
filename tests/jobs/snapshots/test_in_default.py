"""An account that is in default already has a PD of 1."""

import pandas as pd

from tests.jobs.snapshots.cards import DAYS, MONTHS


def test_it_is_published_and_explained_as_certain(cards):
    scores = cards.scores()
    bad = scores["dpd"] >= 60
    assert (scores["pd"] == 1).equals(bad) and (scores["score"] == 0).equals(bad)
    assert set(scores["grade"][bad]) == {"G"}
    said = cards.succeed("explain", scores.index[bad][0], "--date", DAYS[-1])
    assert "is in default, so its PD is 100%" in said and "edited" not in said and "stops short" not in said
    assert "When dpd >= 60\n" in said
    assert ">dpd &gt;= 60<" in (cards.folder / "warehouse/reports/model-v1.html").read_text()
    use = scores["mean_use"][bad].iloc[0]
    assert f" {use:.6g} " in said and repr(use) not in said


def test_it_loses_all_that_it_can_and_has_no_part_in_a_back_test(cards):
    day = DAYS[7]
    cards.configure(expected_loss={"lgd": "0.5", "exposure": "balance"})
    cards.succeed("train", "--promote")
    pd.concat(MONTHS).to_csv(cards.folder / "history.csv", index=False)
    cards.configure(portfolio={"path": "history.csv"})
    scores = cards.scored("--model-version", "v2", day=day)
    bad, balances = scores[scores["pd"] == 1], MONTHS[7].set_index("account_id")["balance"]
    assert len(bad) and bad["expected_loss"].tolist() == (balances[bad.index].clip(0) / 2).tolist()
    cards.succeed("monitor", "--date", day)
    cards.succeed("backtest", "--date", day)
    page = (cards.folder / f"warehouse/reports/backtest-{day}.html").read_text()
    assert "were bad already" in page and "No outcome yet" not in page
    assert cards.query("select max(mean_pd) as most from backtest_pds").most.item() < 1
    cards.succeed("models", "recalibrate", "v2", "--date", day)
    assert "at a PD of 100%" in cards.succeed("models", "compare", "v2", "v3", "--date", day)

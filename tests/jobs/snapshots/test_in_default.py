"""An account that is in default already has a PD of 1."""

import pandas as pd
import pytest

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
    assert "could not read" not in cards.succeed("models", "compare", "v2", "v3", "--date", day)
    swaps = cards.query("from swap_summary where model_version = 'v2'").iloc[0]
    assert swaps["accounts"] == len(scores) - len(bad)
    assert swaps["mean_pd"] == pytest.approx(scores["pd"].drop(bad.index).mean())


def test_means_and_the_grade_mix_are_of_performing_accounts(cards):
    cards.succeed("models", "revise", "v1")
    band = {"type": "category", "expression": "if(dpd >= 60, 'in default', 'performing')"}
    everyone = {"type": "category", "expression": "if(dpd < 0, 'none', 'all')"}
    cards.configure(
        columns={"band": band, "everyone": everyone}, segments=["band", "everyone"], shadow=["v2"]
    )
    cards.succeed("score", "--date", DAYS[-1])
    scores = cards.scores()
    performing = scores[scores["dpd"] < 60]
    assert len(performing) < len(scores)
    mix = cards.query("from grade_mix where accounts > 0").set_index("grade")["accounts"]
    assert mix.to_dict() == performing["grade"].value_counts().to_dict()
    for table in ("date_summary", "shadow_summary", "segment_summary where label = 'all'"):
        row = cards.query(f"from {table}").iloc[0]
        assert (row["accounts"], row["mean_pd"]) == (len(scores), pytest.approx(performing["pd"].mean()))
    psi = cards.query("from segment_summary").set_index("label")["psi"]
    assert psi["all"] == psi["performing"] and pd.isna(psi["in default"])

"""What commit 504fd50 stored opens whole, and scores as it did."""

import json
import re

import pandas as pd
import pytest

from credit_models.kinds import KINDS

DATES = ["2026-01-31", "2026-02-28", "2026-03-31", "2026-04-30"]
VERSIONS = [f"v{number}" for number in range(1, 15)]
EXACT = ["account_id", "score", "grade", "decision", "model_version"]


def expected(portfolio, name):
    path = portfolio.folder / "expected" / name
    if path.suffix == ".json":
        return json.loads(path.read_text())
    return pd.read_csv(path, dtype={"account_id": str}, float_precision="round_trip")


def assert_same_scores(found, wanted):
    assert found[EXACT].to_dict("list") == wanted[EXACT].to_dict("list")
    for name in ("pd", "p_low", "p_high"):
        assert found[name].tolist() == pytest.approx(wanted[name].tolist(), rel=1e-9, nan_ok=True)


def test_every_table_keeps_its_rows(released):
    rows = expected(released, "said.json")["rows"]
    assert {name: len(released.query(f"from {name}")) for name in rows} == rows
    published = released.query("from scores order by as_of_date, account_id")
    assert_same_scores(published, expected(released, "published.csv"))


def test_every_kind_is_there_with_the_same_champions(released):
    models = released.warehouse.models
    assert models.versions() == VERSIONS
    assert {models.load(name).manifest.kind for name in VERSIONS} == set(KINDS)
    champions = [models.champion_on(pd.Timestamp(date).date()).manifest.version for date in DATES]
    assert champions == ["v1", "v2", "v2", "v13"]
    for name in VERSIONS:
        assert f"{name}: " in released.succeed("models", "show", name)


@pytest.mark.parametrize("date", DATES)
def test_its_dates_are_explained_with_the_same_figures(released, date):
    said = released.succeed("explain", "000100010", "--date", date)
    before = expected(released, "said.json")["explained"][date]
    assert "Warning" not in said
    # A computed input is shown to six digits.
    before = re.sub(r"(?<= )\d+\.\d{12,}(?=\s)", lambda found: f"{float(found[0]):.6g}", before)
    assert set(re.findall(r"\d+\.\d+", before)) <= set(re.findall(r"\d+\.\d+", said))


@pytest.mark.parametrize("version", VERSIONS)
def test_each_version_scores_as_it_did(spark, released, version):
    drop = ("--input", "expected/drop.csv", "--model-version", version, "--no-monitor")
    released.succeed("score", "--date", "2026-05-31", *drop)
    found = released.query("from scores where as_of_date = '2026-05-31' order by account_id")
    wanted = expected(released, "scores.csv").query("model_version == @version")
    assert_same_scores(found, wanted.sort_values("account_id"))


def test_its_config_still_trains_and_its_dates_are_monitored_back_tested_and_rolled_back(spark, released):
    assert "v15: scorecard" in released.succeed("train")
    released.succeed("monitor", "--date", DATES[1])
    released.succeed("backtest", "--date", DATES[0], "--outcomes", "outcomes.csv")
    assert len(released.query("select distinct auc, mean_pd, bad_rate from backtests")) == 1
    released.succeed("rollback", "--date", DATES[1])
    source = f"select distinct input_path from scores join runs using (run_id) where scores.as_of_date = '{DATES[1]}'"
    assert released.query(source).input_path.item().endswith(f"drops/{DATES[1]}.csv")

import shlex

import numpy as np
import pytest

from credit_models.stability import stability_index
from scorehouse.jobs.demo.drops import NIGHTS, drops
from scorehouse.jobs.demo.folder import set_aside_earlier_demo, write_demo
from scorehouse.jobs.demo.generator import history
from scorehouse.jobs.errors import UsageError
from tests.pages import Page
from tests.portfolio import SCOREHOUSE, Portfolio


def test_the_portfolio_is_calm_for_three_nights_and_then_drifts():
    edges = [-1, 0.2, 0.4, 0.6, 0.8, 2]
    trained = np.histogram(history(20_000, seed=0)["utilisation"], edges)[0]
    nights = [np.histogram(accounts["utilisation"], edges)[0] for _, accounts in drops(20_000)]
    *calm, fourth, fifth = (stability_index(trained, night) for night in nights)
    assert max(calm) < 0.01
    assert 0.1 < fourth < 0.25 < fifth


def test_the_demo_runs_and_its_advice_works(tmp_path, monkeypatch):
    monkeypatch.setattr("scorehouse.jobs.demo.drops.NIGHTS", [NIGHTS[0], NIGHTS[-1]])
    shell = Portfolio(tmp_path)
    monkeypatch.setenv("PATH", "/usr/bin")
    output = shell.succeed("demo", "--dir", "my demo", "--rows", 3000)

    nights = (
        Portfolio(tmp_path / "my demo")
        .query("from drift order by as_of_date")
        .groupby("as_of_date")["status"]
    )
    assert nights.agg(lambda statuses: set(statuses) == {"ok"}).tolist() == [True, False]
    pages, advice = (
        part.strip().splitlines() for part in output.split("Open in a browser:")[1].split("Try next:")
    )
    assert [(tmp_path / page.strip()).is_file() for page in pages] == [True] * 4
    for program, *arguments in map(shlex.split, advice):
        assert program == SCOREHOUSE
        if arguments[0] != "train":
            shell.succeed(*arguments, *["--dry-run"] * (arguments[0] == "backfill"))

    cards = Portfolio(tmp_path / "my demo" / "cards")
    assert cards.query("select auc from backtests").auc.item() > 0.7
    assert cards.query("select count(distinct to_date) n from roll_rates").n.item() == 28
    page = Page(tmp_path / pages[-1].strip())
    assert all(label in page.text for label in ("Rolled forward from the state", "Cumulative bad rate"))


def test_a_second_demo_starts_afresh_and_loses_nothing(tmp_path):
    config = write_demo(tmp_path, 1000)
    first = (tmp_path / "drops" / "2026-05-31.csv").read_bytes()
    config.write_text(config.read_text() + "model: chaid\n")
    (tmp_path / "warehouse" / "models").mkdir(parents=True)
    (tmp_path / "cards").mkdir()

    aside = set_aside_earlier_demo(tmp_path)
    write_demo(tmp_path, 1000)

    assert (tmp_path / "drops" / "2026-05-31.csv").read_bytes() == first
    assert not (tmp_path / "warehouse").exists()
    assert (aside / "warehouse" / "models").exists() and (aside / "cards").exists()
    assert (aside / "scorehouse.yaml").read_text().endswith("model: chaid\n")


def test_another_portfolios_folder_is_left_alone(tmp_path):
    (tmp_path / "scorehouse.yaml").write_text("history: {path: loans.csv}\n")
    with pytest.raises(UsageError, match="Name an empty folder"):
        set_aside_earlier_demo(tmp_path)
    assert [path.name for path in tmp_path.iterdir()] == ["scorehouse.yaml"]

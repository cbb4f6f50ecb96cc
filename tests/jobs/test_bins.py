"""`scorehouse bins`: a preview is what training then gives."""

import os

import numpy as np
import pandas as pd
import pytest

from credit_models.binning.bins import Bins
from credit_models.binning.grid import counting_grid
from credit_models.features import Feature
from scorehouse.jobs.training.bin_preview import preview_bins
from scorehouse.jobs.training.shaping import Proposal, proposed
from scorehouse.jobs.training.stored_counts import NotCounted

RECOUNTED = "so the history is counted again"
FIGURES = ["goods", "bads", "share", "bad_rate", "woe", "iv"]


def preview(portfolio, name, **typed):
    config = portfolio.config
    changes = Proposal(**typed).changes(name, config.columns[name])
    return preview_bins(portfolio.warehouse, proposed(config, name, changes), name)


def test_a_preview_matches_a_count_of_the_file(trained):
    loans = pd.read_csv(trained.folder / "history.csv")
    last = str(trained.warehouse.models.load("v1").manifest.training_dates[1])
    rows = preview(trained, "income", cuts="21300,40000,77700").rows
    for part, own in loans.groupby(np.where(loans["issued"] <= last, "train", "holdout")):
        bins = pd.cut(own["income"], [0, 21_300, 40_000, 77_700, np.inf], labels=False).fillna(-1)
        counted = own.groupby(bins)["defaulted"].agg(["size", "sum"])
        goods = counted["size"] - counted["sum"]
        found = rows[(rows["part"] == part) & (rows["loans"] > 0)]
        assert found[["loans", "bads"]].to_numpy().tolist() == counted.to_numpy().tolist()
        woe = np.log(goods / goods.sum() / (counted["sum"] / counted["sum"].sum()))
        assert found["woe"].tolist() == pytest.approx(woe.tolist())


def test_what_is_previewed_and_saved_is_what_training_gives(untrained):
    path = untrained.folder / "history.csv"
    loans = pd.read_csv(path, dtype={"account_id": str})
    loans.assign(weight=np.random.default_rng(0).uniform(0.2, 9, len(loans))).to_csv(path, index=False)
    untrained.configure(
        history={"weight": "weight"}, columns={"age": {"bins": [30], "labels": ["young", "old"]}}
    )
    typed = {
        "loan_to_income": ["--cuts", "0.12345,0.3"],
        "income": ["--cuts", "30000,52500", "--place", "missing=0"],
        "months_since_delinquency": ["--cuts", "12,24", "--place", "-7=100"],
        "purpose": ["--group", ",".join(loans["purpose"].unique()[:2])],
        "age": ["--cuts", "25,40,61"],
        "utilisation": [],
    }
    said = [untrained.succeed("bins", name, *options, "--save") for name, options in typed.items()]
    assert [RECOUNTED in each for each in said] == [True, False, False, False, False, False]
    assert "`labels` of age describe other bins" in said[4]
    assert "# no bureau file; never delinquent" in (untrained.folder / "scorehouse.yaml").read_text()
    previews = {name: preview(untrained, name) for name in [*typed, "enquiries"]}
    untrained.succeed("train")
    stored = untrained.query("from profile_bins where part <> 'all'")
    for name, each in previews.items():
        trained = stored[stored["feature"] == name]
        assert each.rows[["bin", "note"]].to_numpy().tolist() == trained[["bin", "note"]].to_numpy().tolist()
        np.testing.assert_allclose(each.rows[FIGURES], trained[FIGURES], rtol=1e-12, atol=1e-15)
    assert f" {stored['woe'][stored['bin'] == '26 to 40'].iloc[0]:.3f} " in said[4]
    card = {term.name: term for term in untrained.warehouse.models.load("v1").scorer.card.terms}
    assert card["utilisation"].labels == previews["utilisation"].bins.labels


def test_counts_are_used_only_while_they_hold(trained):
    path = trained.folder / "history.csv"
    os.utime(path, (0, 0))
    trained.configure(decision={"cutoff": 500}, columns={"age": {"max_bins": 2, "reason": "Young"}})
    assert len(preview(trained, "age").bins.cuts) == 1
    loans = pd.read_csv(path, dtype=str)
    with pytest.raises(NotCounted, match=r"not fine enough for a cut at 0\.30049"):
        preview(trained, "loan_to_income", cuts="0.30049")
    loans[:-1].to_csv(path, index=False)
    with pytest.raises(NotCounted, match="The history has changed"):
        preview(trained, "age")
    path.unlink()
    assert "The history is gone" in trained.succeed("bins", "AGE")
    trained.configure(holdout={"share": 0.3})
    with pytest.raises(NotCounted, match="data, target or holdout has changed"):
        preview(trained, "age")


def test_a_dropped_feature_has_bins_and_a_kept_one_its_points(trained):
    name, why = trained.query("select feature, why from model_features where role = 'dropped'").iloc[0]
    assert f"v1 dropped {name}: {why}." in trained.succeed("bins", name)
    (term,) = (
        each for each in trained.warehouse.models.load("v1").scorer.card.terms if each.name == "utilisation"
    )
    points = term.points[term.bins[0].ordinary]
    assert f"{points.min():+.0f} to {points.max():+.0f}" in trained.succeed(
        "bins", "utilisation", "--cuts", "0.001,50"
    )


def test_a_released_warehouse_is_counted_once(released):
    released.configure(engine="embedded", columns={"strain": {"expression": "utilisation + enquiries"}})
    first, second = (released.succeed("bins", name) for name in ("utilisation", "housing"))
    assert ("No run has stored" in first, RECOUNTED in second) == (True, False)
    assert "Training: " in second


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("incom", "Did you mean 'income'?"),
        ("sex", "not a feature (protected)"),
        ("income --cuts 10,000,20,000", "Did you mean --cuts 10000,20000?"),
        ("income --cuts 12,500,45,000", "Did you mean --cuts 12500,45000?"),
        ("utilisation --cuts 0,25,0,5", "Did you mean --cuts 0.25,0.5?"),
        ("income --cuts 300,100", "must rise, but 100 follows 300"),
        ("utilisation --cuts 20,40", "For percentages, write --cuts 20%,40%"),
        ("income --cuts 30,45", "All values of income are over the last cut"),
        ("income --cuts 1,nan", "'nan' is not a finite number"),
        ("income --group a", "takes no groups"),
        ("housing --cuts 1", "takes no cuts"),
        ("housing --group own,boat", "not seen in training: ['boat']"),
        ("housing --group own --group OWN", "a category twice"),
        ("income --place missing", "as in --place missing=0"),
        ("income --place -5=1", "not missing or a special code"),
        ("income --auto --cuts 1", "neither --cuts nor --group"),
    ],
)
def test_a_mistake_is_named_and_nothing_is_saved(trained, arguments, message):
    before = (trained.folder / "scorehouse.yaml").read_bytes()
    result = trained.run("bins", *arguments.split(), "--save")
    assert (result.status, message in result.output) == (2, True), result.output
    assert (trained.folder / "scorehouse.yaml").read_bytes() == before


def test_the_grid_holds_the_numbers_that_people_type():
    values = np.random.default_rng(0).lognormal(0, 1, 20_000) * np.repeat([1, -1e-3], [19_000, 1000])
    grid = counting_grid(Bins(Feature("ratio"), tuple(np.linspace(1, 2, 40))), values, 10)
    assert {0, 0.1, 0.123, 0.35, 0.7, 1.15, 7.77, 15, -0.0007} <= set(grid.cuts)
    assert len(counting_grid(Bins(Feature("ratio"), tuple(np.linspace(1, 2, 40))), values, 200).cuts) <= 540


def test_bins_that_would_lose_the_feature_or_leave_a_range_empty_say_so(trained):
    said = " ".join(trained.succeed("bins", "utilisation", "--cuts", "0.001,50").split())
    assert "under `min_iv`, 0.005, so a scorecard will drop it" in said and "its neighbours" in said
    said = trained.succeed("bins", "utilisation", "--cuts", "35%,0.5")
    assert "bins: [0.35, 0.5]" in said
    assert "min_iv" not in said and "its neighbours" not in said

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import roc_auc_score

from scorehouse.jobs.config.modelling import SampleLimits
from scorehouse.jobs.training.history import load_history
from scorehouse.jobs.training.profile import profile_history
from tests.portfolio import ENGINE, Portfolio
from tests.real_data import data_file


def test_three_states_agree_with_scikit_learn_in_each_part(untrained):
    untrained.configure(target={"loss_rate": "loss_amount / loan_amount"}, holdout={"expression": "age > 50"})
    untrained.succeed("profile")
    figures = untrained.query("from profile").set_index(["feature", "part", "outcome"])
    loans = pd.read_csv(untrained.folder / "history.csv").eval("loan_to_income = loan_amount / income")
    outcomes = {"bad": loans.defaulted == 1, "high": loans.loss_amount / loans.loan_amount > 0.5}
    for feature in ("utilisation", "loan_to_income", "enquiries"):
        for part, rows in (("train", loans.age <= 50), ("holdout", loans.age > 50), ("all", loans.age > 0)):
            for outcome, hit in outcomes.items():
                known, ours = rows & loans[feature].notna(), figures.loc[feature, part, outcome]
                assert ours.rows == rows.sum()
                assert (
                    abs(ours.auc - roc_auc_score(hit[known], loans[feature][known])) <= ours.auc_bound + 1e-12
                )
                assert ours.auc_bound < 0.005
    assert figures.auc_bound["enquiries", "train", "bad"] == 0


@pytest.mark.parametrize("width", [2, 12])
def test_the_profile_scans_the_rows_twice_however_many_columns(untrained, width):
    untrained.configure(features=untrained.config.feature_names[:width])
    rows_read = []
    with untrained.warehouse.run("profile") as run:
        history = load_history(ENGINE, untrained.config, run)
        watched = replace(
            history, rows=history.rows.then(lambda batch: rows_read.append(len(batch)) or batch)
        )
        assert len(profile_history(watched, untrained.config).by_feature) == width
    assert sum(rows_read) == 2 * history.sizes.sum()


def test_a_category_outside_the_sample_is_not_unseen(untrained, monkeypatch):
    monkeypatch.setattr("scorehouse.jobs.training.profile._PREBIN_SAMPLE", SampleLimits(rows=100))
    loans = pd.read_csv(untrained.folder / "history.csv", dtype=str)
    rare = loans.issued.sort_values().index[:20]
    loans.loc[rare, "purpose"] = [f"rare {number}" for number in range(20)]
    loans.to_csv(untrained.folder / "history.csv", index=False)
    untrained.succeed("profile")
    unseen = "from profile_bins where feature = 'purpose' and part = 'train' and bin = 'unseen'"
    assert untrained.query(unseen).share.item() == 0


def test_german_check_values(tmp_path):
    portfolio = Portfolio(tmp_path)
    portfolio.succeed(
        "init", data_file("german/german_header_cr_line_ends.csv"), "--target", "Class label", "--bad", 2
    )
    portfolio.succeed("profile")
    figures = portfolio.query("from profile where part = 'all'").set_index("feature")
    bins = portfolio.query(
        "from profile_bins where part = 'all' and feature like 'Checking%' and share > 0 order by bin"
    )
    assert np.allclose(bins.woe, [-0.8181, -0.4014, 0.4055, 1.1763], atol=1e-4)
    assert figures.iv["Checking account status"] == pytest.approx(0.66601, abs=1e-5)
    assert figures.ks["Duration"] == pytest.approx(0.191905, abs=1e-6)
    assert portfolio.config.protected == ["Personal status", "Foreign worker"]


def test_accounts_on_ten_dates_hold_the_evidence_of_one(tmp_path):
    random = np.random.default_rng(0)
    loans = pd.DataFrame({"account_id": range(400), "debt": random.normal(size=400).round(1)})
    loans["bad"] = (random.random(400) < 0.3).astype(int)
    panel = pd.concat([loans.assign(month=f"2024-{month:02}-01") for month in range(1, 11)])
    panel.to_csv(tmp_path / "panel.csv", index=False)
    portfolio = Portfolio(tmp_path)
    portfolio.succeed(
        "init", "panel.csv", "--target", "bad", "--bad", 1, "--id", "account_id", "--date", "month"
    )
    with portfolio.warehouse.run("profile") as run:
        history = load_history(ENGINE, portfolio.config, run)
        counts = profile_history(history, portfolio.config).by_feature["debt"].train
    assert counts.totals.sum() == history.sizes[0].sum()
    assert counts.evidence.totals.sum() == pytest.approx(history.sizes[0].sum() / 10)

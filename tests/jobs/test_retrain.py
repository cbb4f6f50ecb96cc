import re
from dataclasses import replace
from datetime import UTC, datetime, timedelta

import pandas as pd
import pytest
from sklearn.metrics import roc_auc_score

from credit_models.features import encode_frame
from scorehouse.jobs.config.operations import PromotionRule
from scorehouse.jobs.demo import generator
from scorehouse.jobs.ingest.names import HOLDOUT
from scorehouse.jobs.training.history import load_history
from scorehouse.jobs.training.retrain import winner_under
from scorehouse.jobs.training.unseen import unseen_by
from tests.pages import Page
from tests.portfolio import ENGINE


def test_a_challenger_is_measured_on_rows_after_both_trainings_and_promoted_by_rule(trained):
    # Loans now go bad for their size, which the champion cannot know; and the config redefines one of its inputs.
    loans = generator.history(6000, seed=0)
    large = loans["loan_amount"] > loans["loan_amount"].quantile(0.7)
    loans.loc[large & (loans.index % 2 == 0), "defaulted"] = 1
    loans.to_csv(trained.folder / "history.csv", index=False)
    trained.configure(
        holdout={"share": 0.5},
        columns={"loan_to_income": {"expression": "income / loan_amount"}},
        retraining={"promote": {"min_auc_gain": 0.01}},
    )
    assert "v2 meets the promotion rule" in trained.succeed("retrain")

    models, table = trained.warehouse.models, trained.query("select * from challenges order by model_version")
    fair = loans[pd.to_datetime(loans["issued"]).dt.date > models.load("v1").manifest.training_dates[1]]
    assert (
        table["rows"].tolist() == [len(fair)] * 2
        and len(fair) < models.load("v2").manifest.rows["holdout"] / 2
    )
    ratios = {"v1": fair["loan_amount"] / fair["income"], "v2": fair["income"] / fair["loan_amount"]}
    for (version, ratio), auc in zip(ratios.items(), table["auc"], strict=True):
        scorer = models.load(version).scorer
        risk = scorer.outcomes(encode_frame(scorer.model.features_, fair.assign(loan_to_income=ratio))).pd
        assert auc == pytest.approx(roc_auc_score(fair["defaulted"], risk))
    today = datetime.now(UTC).date()
    assert [models.champion_on(today + timedelta(days)).manifest.version for days in (-1, 1)] == ["v1", "v2"]


def test_without_a_rule_or_a_fair_comparison_the_champion_stays(trained):
    trained.configure(history={"date": None}, key=None)
    output = trained.succeed("retrain")
    assert "cannot be compared fairly" in output and "v1 is champion" in output
    page = Page(trained.config.warehouse / "reports/model-v2.html")
    warnings = re.findall(r"Warning: v2: (.*)", output)
    assert len(warnings) == len(re.findall(r'<li><span class="badge (?:watch|alert)', page.source)) > 0
    assert all(each in page.text for each in warnings) and "reports/model-v2.html" in output
    assert trained.query("select * from challenges")["auc"].isna().all()
    assert [each.version for each in trained.warehouse.models.promotions()] == ["v1"]


@pytest.mark.parametrize("key", [None, "account_id"])
def test_no_row_that_the_champion_was_fitted_on_counts_as_unseen(trained, key):
    loans = generator.history(1500, seed=0)
    loans["loan_amount"] = loans.index + 1000.0  # Tells the loans apart, whatever their keys.

    def history_of(rows, seed):
        rows.to_csv(trained.folder / "history.csv", index=False)
        trained.configure(history={"date": None}, key=key, holdout={"seed": seed})
        with trained.warehouse.run("train") as run:
            history = load_history(ENGINE, trained.config, run)
            return replace(
                history, rows=replace(history.rows, scratch=trained.folder).then(lambda batch: batch).stored()
            )

    def loans_where(history, condition):
        return set(history.rows.where(condition).collect()["loan_amount"].to_pylist())

    first = history_of(loans[:1000], seed=1)
    champion = trained.warehouse.models.load("v1").manifest.model_copy(
        update={
            "data_fingerprint": first.fingerprint,
            "rows": {"train": first.sizes[0].sum().item(), "holdout": first.sizes[1].sum().item()},
            "training_dates": None,
            "holdout_rule": first.holdout_rule,
            "settings": {"key": key, "holdout": {"seed": 1}, "history": {}},
        }
    )
    held_out = loans_where(first, lambda batch: batch[HOLDOUT])
    fitted_on = set(loans["loan_amount"][:1000]) - held_out

    grown = history_of(loans if key is None else loans[::-1], seed=2)
    unseen = set().union(
        *(loans_where(grown, each) for each in unseen_by(champion, grown, trained.config).values())
    )
    assert not unseen & fitted_on and unseen > held_out
    if key is None:
        assert len(unseen) == 1500 - len(fitted_on)
        assert unseen_by(champion, history_of(loans[1:], seed=1), trained.config) == {}


@pytest.mark.parametrize(
    ("challengers", "winner"),
    [
        ([(0.02, 0.005, 0.09, 500), (0.03, 0.005, 0.09, 500)], "v3"),
        ([(0.009, 0.001, 0.09, 500)], None),
        ([(0.02, 0.011, 0.09, 500)], None),
        ([(0.021, 0.01, 0.09, 500)], "v2"),
        ([(0.021, 0.01, 0.09, 500), (0.0, 0.01, 0.09, 500)], None),
        ([(0.02, 0.005, 0.11, 500)], None),
        ([(0.02, 0.005, 0.09, 99)], None),
        ([], None),
    ],
)
def test_the_rule_wants_a_gain_that_is_large_sure_and_calibrated(challengers, winner):
    rows = [(None, None, 0.10, 500), *challengers]
    table = pd.DataFrame(rows, columns=["auc_gain", "auc_gain_error", "brier", "bads"], dtype=float)
    table["model_version"] = [f"v{place + 1}" for place in table.index]
    assert winner_under(PromotionRule(min_auc_gain=0.01), table) == winner

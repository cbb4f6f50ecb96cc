"""Every kind of model, through the registry and the scoring UDF."""

from dataclasses import dataclass, replace

import numpy as np
import pandas as pd
import pytest

from credit_models.kinds import KINDS
from scorehouse.jobs.config.modelling import Preparation
from scorehouse.jobs.config.schema import schema_for
from scorehouse.jobs.demo import generator
from scorehouse.jobs.engines.dataset import Dataset
from scorehouse.jobs.engines.parts import write_batches
from scorehouse.jobs.ingest.reader import open_rows
from scorehouse.jobs.training.data import load_training_data
from scorehouse.jobs.training.estimators import build_estimator
from scorehouse.jobs.training.train import fit_and_register
from scorehouse.jobs.warehouse.wording import wording_of
from tests.jobs.staged import staged_scores
from tests.portfolio import ENGINE, Portfolio, accounts

ROWS = 2500
QUICK = {
    "xgboost": {"trees": 20, "depth": 3, "learning_rate": 0.15},
    "sm_xgboost": {"trees": 10, "depth": 3},
    "kda_nb": {"landmarks": 50},
}
FEATURES = [
    "utilisation",
    "months_since_delinquency",
    "enquiries",
    "late_payments",
    "housing",
    "purpose",
    "loan_amount",
]
TWO_STATE_COSTS = {"approve": [0, 12], "refer": [0.4, 5], "refuse": [1, 0]}
THREE_STATE_COSTS = {"approve": [0, 6, 18], "refer": [0.4, 1, 9], "refuse": [1, 0, 0]}
BY_LOSS = {"loss_rate": "loss_amount / loan_amount", "loss_cut": 0.5}


def awkward_accounts():
    frame = accounts(150)
    frame.loc[:4, "purpose"] = "yacht"
    frame.loc[5:9, ["housing", "utilisation"]] = np.nan
    frame.loc[10, "enquiries"] = 500
    return frame


def states_by_hand(history):
    return history["defaulted"] * (1 + (history["loss_amount"] / history["loan_amount"] > 0.5))


@dataclass
class Workshop:
    """A history and a drop that are read once, for many models."""

    portfolio: Portfolio
    data: object
    drop: object

    @classmethod
    def open(cls, folder, **settings):
        portfolio = Portfolio.synthetic(folder, ROWS)
        portfolio.configure(models=QUICK, **settings)
        config = portfolio.config
        with portfolio.warehouse.run("train") as run:
            data = load_training_data(ENGINE, config, run)
        path, schema = (
            portfolio.write_drop("2026-01-31", awkward_accounts()),
            schema_for(config, config.feature_names, {}),
        )
        rows = open_rows(ENGINE, path, config.portfolio.csv, schema, folder)
        # Each account is scored in one whole batch and in one of two halves; the first, alone too.
        whole = rows.accepted.collect()
        files = [write_batches(folder, [part]) for part in (whole, whole[::2], whole[1::2], whole[:1])]
        return cls(portfolio, data, replace(rows, all=Dataset(ENGINE, files, folder)))

    def check(self, kind, **changes):
        """Hold the registered model's staged scores to those of the model that was never stored."""
        config = self.portfolio.config.model_copy(update=changes)
        model = build_estimator(config, kind)
        with self.portfolio.warehouse.run("train") as run:
            name = fit_and_register(
                self.portfolio.warehouse, config, run, self.data, kind, model
            ).version.manifest.version
        version = self.portfolio.warehouse.models.load(name)
        scores = staged_scores(self.portfolio.warehouse, self.drop, version)
        assert version.manifest.kind == kind
        assert version.manifest.metrics["holdout"]["auc"] > 0.6
        assert sorted(scores["account_id"].value_counts()) == [2] * 149 + [3]
        # Matrix products round their last bit by the size of the batch, so probabilities get a tolerance.
        assert len(scores.select_dtypes(exclude="float").drop_duplicates()) == 150

        frame = awkward_accounts().set_index("account_id").loc[scores["account_id"]]
        frame = frame.assign(loan_to_income=frame["loan_amount"] / frame["income"])
        probabilities = model.predict_proba(frame)
        default = probabilities[:, 1:].sum(axis=1).clip(1e-6, 1 - 1e-6)
        np.testing.assert_allclose(scores["pd"], default, rtol=1e-12)
        np.testing.assert_allclose(
            scores["score"], 600 + 20 * np.log2((1 - default) / default / 50), atol=0.5001
        )
        assert (scores["grade"] == "A").tolist() == (scores["score"] >= 620).tolist()

        costs, odds = pd.DataFrame(config.decision.costs), 50 * 2 ** ((scores["score"] - 600) / 20)
        weighed = np.column_stack([odds, np.ones(len(odds))]) if len(costs) == 2 else probabilities
        assert (
            scores["decision"].tolist() == costs.columns[(weighed @ costs.to_numpy()).argmin(axis=1)].tolist()
        )
        assert scores["decision"].nunique() > 1

        wording, contributions = wording_of(version), model.contributions(frame)
        # Its trend is ascending, so having none is no reason.
        contributions *= ~np.outer(frame["late_payments"] == 0, contributions.columns == "late_payments")
        assert scores["reason_1"].fillna("").tolist() == [
            wording.texts_for(values)[added.argmax()] if added.max() > 1e-9 else ""
            for values, added in zip(model.encode(frame), contributions.to_numpy(), strict=True)
        ]
        if len(config.target.states) == 3:
            np.testing.assert_allclose(scores[["p_low", "p_high"]], probabilities[:, 1:], atol=1e-6)
        else:
            assert scores[["p_low", "p_high"]].isna().all(axis=None)
        return version


@pytest.fixture(scope="module")
def two_states(tmp_path_factory):
    return Workshop.open(
        tmp_path_factory.mktemp("two"),
        features=[*FEATURES, "age", "income", "loan_to_income"],
        decision={"costs": TWO_STATE_COSTS},
    )


@pytest.fixture(scope="module")
def three_states(tmp_path_factory):
    folder = tmp_path_factory.mktemp("three")
    return Workshop.open(folder, features=FEATURES, target=BY_LOSS, decision={"costs": THREE_STATE_COSTS})


@pytest.mark.parametrize("kind", KINDS)
def test_a_registered_model_scores_as_the_fitted_one_does(two_states, kind):
    two_states.check(kind)


@pytest.mark.parametrize("kind", [kind for kind in KINDS if kind != "scorecard"])
def test_three_states_score_as_on_the_driver(three_states, kind):
    three_states.check(kind)


@pytest.mark.parametrize(("kind", "impute"), [("scorecard", "random_forest"), ("xgboost", "median")])
def test_a_preparation_is_registered_with_its_model(two_states, kind, impute):
    preparation = {"impute": impute, "forest_trees": 5, "keep_ranges": {"enquiries": [0, 4]}}
    tables = two_states.check(kind, preparation=Preparation(**preparation)).scorer.describe()
    training = two_states.data.train.data
    enquiries = training.values[:, [feature.name for feature in training.features].index("enquiries")]
    assert tables["Dropped from training"]["rows"].iloc[-1] == (enquiries > 4).sum() > 0
    assert impute in set(tables["Filled"]["method"])


def test_a_loss_rate_cuts_defaults_into_low_and_high(three_states):
    expected = np.bincount(states_by_hand(generator.history(ROWS, seed=0)))
    assert three_states.data.history.sizes.sum(axis=0).tolist() == expected.tolist()


def with_listed_states(portfolio, states):
    history = generator.history(ROWS, seed=0)
    history["defaulted"] = np.array(["paid", "cured", "lost"])[states]
    history.to_csv(portfolio.folder / "history.csv", index=False)
    portfolio.configure(
        features=FEATURES, target={"bad": [], "good": ["paid"], "low": ["cured"], "high": ["lost"]}
    )


def test_listed_states_train_and_score_from_the_command_line(untrained):
    states = states_by_hand(generator.history(ROWS, seed=0))
    with_listed_states(untrained, states)
    untrained.write_drop("2026-01-31")
    untrained.succeed("train", "--model", "fan")
    untrained.succeed("score", "--date", "2026-01-31")
    scores = untrained.query("select * from scores")
    np.testing.assert_allclose(scores["p_low"] + scores["p_high"], scores["pd"])
    shares = np.bincount(states)[1:] / ROWS
    np.testing.assert_allclose(scores[["p_low", "p_high"]].mean(), shares, rtol=0.3)


def test_too_few_rows_of_a_state_are_refused(untrained):
    history = generator.history(ROWS, seed=0)
    states = history["defaulted"].copy()
    states[history.nsmallest(3, "issued").index] = 2
    with_listed_states(untrained, states)
    result = untrained.run("train", "--model", "naive_bayes")
    assert result.status == 3
    assert "at least 5 training rows of each class" in result.output and "has 3" in result.output
    assert untrained.warehouse.models.versions() == []


@pytest.mark.parametrize(
    ("kind", "settings", "said"),
    [
        ("xgbost", {}, "Did you mean 'xgboost'?"),
        ("xgboost", {"models": {"xgboost": {"deph": 3}}}, "Did you mean 'depth'?"),
        ("xgboost", {"models": {"xgboost": {"depth": "deep"}}}, "models.xgboost.depth"),
        ("sm_xgboost", {"models": {"sm_xgboost": {"coding": "onehot"}}}, "one_hot"),
        ("chaid", {"preparation": {"keep_ranges": {"agee": [18, 99]}}}, "agee"),
        ("scorecard", {"target": BY_LOSS}, "takes two states"),
    ],
)
def test_bad_options_are_named(untrained, kind, settings, said):
    untrained.configure(**settings)
    result = untrained.run("train", "--model", kind)
    assert result.status == 2
    assert said in result.output
    assert not list(untrained.folder.glob("warehouse/models/v*"))


@pytest.mark.parametrize(
    ("settings", "may_curve"),
    [
        ({}, True),
        ({"decision": {"cutoff": 560}}, False),
        ({"scaling": {"pdo": 20}}, False),
        ({"grades": {"A": 600, "B": 0}}, False),
        ({"decision": {"cutoff": 560}, "models": {"scorecard": {"calibrate": True}}}, True),
    ],
)
def test_a_scale_that_the_config_relies_on_stays_straight(trained, settings, may_curve):
    trained.configure(**settings)
    assert build_estimator(trained.config, "scorecard", trained.warehouse.models).calibrate == may_curve

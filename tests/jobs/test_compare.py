import pytest

from credit_models.comparison.yardsticks import YARDSTICKS
from credit_models.kinds import KINDS
from scorehouse.jobs.training.compare import kinds_to_compare

QUICKLY = ("--folds", 3, "--repeats", 1)


def test_the_league_is_shown_and_stored_and_nothing_is_registered(untrained):
    untrained.configure(models={"sm_xgboost": {"coding": "onehot"}}, decision={"cost_of_approving_bad": 10})
    kinds = ("--model", "scorecard", "--model", "chaid", "--model", "sm_xgboost")
    output = untrained.succeed("compare", *kinds, *QUICKLY)

    league = untrained.query("select * from comparisons where auc is not null order by auc desc")
    assert set(league["model"]) == {"scorecard", "chaid", *YARDSTICKS}
    assert f"{league['auc'][0]:.4f}" in output
    assert "sm_xgboost is left out" in output and "one_hot" in output
    assert "Fit 24 of 24" in output
    assert untrained.warehouse.models.versions() == []

    training_rows = untrained.query("select max(rows) from profile where part = 'train'").iloc[0, 0]
    confusion = league[["goods_approved", "goods_refused", "bads_approved", "bads_refused"]]
    assert set(confusion.sum(axis=1)) == {training_rows}
    by_hand = (10 * league["bads_approved"] + league["goods_refused"]) / training_rows
    assert league["cost"].tolist() == pytest.approx(by_hand.tolist())

    tables = output[output.index("Ranking") : output.index("has the best AUC")]
    assert max(map(len, tables.splitlines())) <= 80
    (page,) = untrained.config.warehouse.glob("reports/**/*compar*.html")
    assert page.name in output


def test_a_league_of_yardsticks_alone_is_an_error(untrained):
    untrained.configure(models={"sm_xgboost": {"coding": "onehot"}}, sample={"rows": 300})
    result = untrained.run("compare", "--model", "sm_xgboost", *QUICKLY)
    assert result.status == 1
    assert "No kind could be fitted" in result.output and "one_hot" in result.output


def test_a_mistyped_kind_stops_before_any_reading(untrained):
    result = untrained.run("compare", "--model", "chiad")
    assert result.status == 2
    assert "Did you mean 'chaid'?" in result.output and "Reading" not in result.output


def test_which_kinds_are_compared(untrained):
    untrained.configure(model="tan", models={"kda_nb": {"landmarks": 50}})
    config = untrained.config
    assert kinds_to_compare(config, []) == [
        "scorecard",
        "xgboost",
        "fan",
        "fuzzy_bayes",
        "chaid",
        "tan",
        "kda_nb",
    ]
    assert kinds_to_compare(config, ["chaid", "chaid"]) == ["chaid"]
    assert kinds_to_compare(config, ["all"]) == list(KINDS)

    untrained.configure(target={"loss_rate": "loss_amount / loan_amount"})
    assert "scorecard" not in kinds_to_compare(untrained.config, []) + kinds_to_compare(
        untrained.config, ["all"]
    )
    assert "takes two states" in untrained.run("compare", "--model", "scorecard").output

from datetime import date

import pytest

from scorehouse.jobs.config.loading import load_config
from scorehouse.jobs.config.operations import Schedule
from scorehouse.jobs.config.schema import schema_for
from scorehouse.jobs.errors import UsageError
from scorehouse.jobs.training.estimators import binning_rules, build_estimator
from tests.portfolio import Portfolio


@pytest.fixture
def portfolio(tmp_path):
    return Portfolio.synthetic(tmp_path, rows=10)


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"holdot": {"seed": 1}}, "unknown key 'holdot'. Did you mean 'holdout'?"),
        (
            {"columns": {"age": {"special_code": [0]}}},
            "columns.age: unknown key 'special_code'. Did you mean",
        ),
        ({"exclude": ["incom"]}, "Did you mean 'income'?"),
        ({"features": ["sex"]}, "protected"),
        ({"grades": {"A": 0.5, "B": 0.2}}, "rising order"),
        ({"target": {"good": [1]}}, "two outcomes"),
        ({"decision": {"costs": {"approve": [0, 1, 2], "refuse": [1, 0, 0]}}}, "good, bad"),
        ({"history": {"path": "${NO_SUCH_VARIABLE}/a.csv"}}, "NO_SUCH_VARIABLE is not set"),
        ({"models": {"scorecard": {"min_ivv": 0.1}}}, "Did you mean 'min_iv'?"),
        ({"history": {"csv": {"date_format": "dd/mm/yyyy"}}}, "as in d/M/yyyy"),
        ({"model": "scorcard"}, "Did you mean 'scorecard'?"),
    ],
)
def test_a_mistake_is_named_with_its_remedy(portfolio, settings, message):
    portfolio.configure(**settings)
    result = portfolio.run("train")
    assert (result.status, message in result.output) == (2, True), result.output


def test_paths_are_relative_to_the_config(portfolio):
    config = portfolio.config
    assert (config.warehouse, config.history.path) == (
        portfolio.folder / "warehouse",
        portfolio.folder / "history.csv",
    )


def test_keys_dates_excluded_and_protected_columns_are_not_features(portfolio):
    portfolio.configure(
        columns={"account_id": "numeric", "issued": "date", "defaulted": "numeric", "note": "text"}
    )
    assert not {"account_id", "issued", "defaulted", "note", "sex", "loss_amount"} & set(
        portfolio.config.feature_names
    )
    portfolio.configure(allow_protected=["sex"])
    assert "sex" in portfolio.config.feature_names


def test_column_settings_reach_the_model(portfolio):
    portfolio.configure(columns={"age": {"bins": [25, 40], "force": True}}, binning={"method": "chimerge"})
    rule = binning_rules(portfolio.config)["age"]
    assert (rule.bins, rule.method) == ([25, 40], "chimerge")
    assert build_estimator(portfolio.config, "scorecard").force == ["age"]


def test_a_schema_reads_what_derived_columns_need(portfolio):
    schema = schema_for(portfolio.config, ["loan_to_income"], {"history.filter": "AGE > 20"})
    assert set(schema.read) == {"loan_amount", "income", "age"}


@pytest.mark.parametrize(
    "expression", ["rand()", "income / avg(income)", "year(current_date())", "lag(age) over (order by age)"]
)
def test_an_expression_that_could_not_be_reproduced_is_refused(portfolio, expression):
    with pytest.raises(UsageError, match="more than the row"):
        schema_for(portfolio.config, [], {"history.filter": expression})


def test_a_later_format_is_refused_before_its_keys_are_judged(tmp_path):
    (tmp_path / "scorehouse.yaml").write_text("format_version: 2\nsegments: [a]\n")
    with pytest.raises(UsageError, match=r"format_version 2.*Upgrade Scorehouse") as refusal:
        load_config(tmp_path / "scorehouse.yaml")
    assert "segments" not in str(refusal.value)


def test_today_is_the_portfolio_s_where_it_names_a_zone():
    east, west = (Schedule(timezone=zone).today for zone in ("Pacific/Kiritimati", "Pacific/Pago_Pago"))
    assert east > west and Schedule().today == date.today()

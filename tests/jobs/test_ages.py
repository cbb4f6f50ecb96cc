import pytest

from scorehouse.jobs.config.portfolio import Config
from scorehouse.jobs.errors import UsageError
from scorehouse.jobs.training.ages import age_features
from scorehouse.jobs.training.estimators import build_estimator


def config_with(columns, **settings):
    basics = {"history": {"path": "history.csv"}, "target": {"column": "bad", "bad": [1]}}
    return Config.model_validate({**basics, "columns": {"income": "numeric", **columns}, **settings})


@pytest.mark.parametrize(
    ("settings", "ages"),
    [
        ({}, {"AGE"}),
        ({"age_column": "x7"}, {"x7"}),
        ({"age_column": ["AGE", "x7"]}, {"AGE", "x7"}),
        ({"age_column": False}, set()),
        ({"age_rule": False}, set()),
    ],
)
def test_the_age_is_found_by_name_unless_the_config_says(settings, ages):
    config = config_with({"AGE": "numeric", "account_age": "numeric", "x7": "numeric"}, **settings)
    assert age_features(config) == ages


def test_an_age_may_come_from_a_birth_date_and_a_band_from_an_age():
    columns = {
        "dob": "date",
        "applied": "date",
        "age": {"expression": "datediff(applied, dob) / 365.25"},
        "age_band": {"type": "category", "expression": "if(age < 40, '<40', '40+')"},
    }
    build_estimator(config_with(columns), "xgboost")
    assert age_features(config_with(columns)) == {"age", "age_band"}


@pytest.mark.parametrize(
    "columns",
    [
        {"age": "numeric", "income_by_year": {"expression": "income / age"}},
        {"age": "numeric", "age_years": {"expression": "least(age, 60)"}},
        {"dob": "date", "cohort": {"expression": "year(dob)"}},
        {"DAYS_BIRTH": "numeric"},
    ],
)
def test_a_feature_that_would_escape_the_rule_is_refused(columns):
    name = list(columns)[-1]
    with pytest.raises(UsageError, match=f"'{name}'.*62 and over"):
        build_estimator(config_with(columns), "scorecard")
    for remedy in ({"exclude": [name]}, {"age_rule": False}):
        build_estimator(config_with(columns, **remedy), "scorecard")


def test_a_misspelt_age_column_is_refused():
    with pytest.raises(ValueError, match="age_column: 'agee' is not under `columns`"):
        config_with({"age": "numeric"}, age_column="agee")

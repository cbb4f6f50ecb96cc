import json

import numpy as np
import pandas as pd
import pytest

from jobs.demo.generator import history
from jobs.onboarding import roles
from jobs.onboarding.survey import survey_column, suspected_special_codes
from tests.portfolio import Portfolio
from tests.real_data import data_file


@pytest.mark.parametrize(
    ("values", "kind"),
    [
        (["1,5", "83.70%", "$4", "NA"], "numeric"),
        (["36 months", "60 months"], "category"),
        (["Y", "n"], "boolean"),
        (["0", "1"] * 100 + ["4+"] * 3, "category"),
        (["F", "M"], "category"),
        (["2024-01-31", "2023-02-01 10:00"], "date"),
        (["Dec-11", "3/4/26", "20240131", "31JAN2024"], "date"),
        ([f"note {number}" for number in range(50)], "text"),
    ],
)
def test_types(values, kind):
    assert survey_column(pd.Series(values), len(values)).type == kind


@pytest.mark.parametrize(
    ("values", "codes"),
    [
        ([-9, -8, -7, 0, 5, 80], [-9, -8, -7]),
        ([0, 1, 2, 13, 96, 98], [96, 98]),
        ([1000, 5000, 80_000, 99_999_999], [99_999_999]),
        ([0, 60, 90, 96, 98, 99], []),
        ([-350, -9, 0, 5, 80], []),
    ],
)
def test_suspected_special_codes(values, codes):
    assert suspected_special_codes(np.array(values, dtype=float)) == codes


def test_init_says_what_it_left_out_and_counts_nothing_as_good_in_silence(spark, tmp_path):
    loans = history(1500, seed=0).rename(columns={"age": "null", "housing": "it's: #home"})
    status = np.select(
        [loans.defaulted == 1, loans.index < 40, loans.index < 60],
        ["Charged Off", "Current", "Late"],
        "Fully Paid",
    )
    loans.assign(defaulted=status, zip_code="123xx").to_csv(
        tmp_path / "loans.csv", sep=";", decimal=",", index=False
    )
    portfolio = Portfolio(tmp_path)
    output = portfolio.succeed(
        "init", "loans.csv", "--target", "DEFAULTED", "--bad", "charged off", "--exclude", "enquiries"
    )
    config = portfolio.config
    assert (config.key, config.protected) == ("account_id", ["sex"])
    assert config.exclude == ["enquiries", "issued", "loss_amount", "zip_code"]
    assert {"null", "it's: #home"} < set(config.feature_names)
    assert config.columns["months_since_delinquency"].special_codes == [-9, -7]
    assert (config.target.bad, config.target.good, config.target.undecided) == (
        ["Charged Off"],
        ["Fully Paid"],
        ["Current"],
    )
    assert "records the outcome" in output

    import great_expectations as gx

    saved = json.loads((tmp_path / "suite.json").read_text())
    assert len(gx.ExpectationSuite(**saved).expectations) == len(saved["expectations"])
    result = portfolio.run("train")
    assert (result.status, "does not explain: 'Late'" in result.output) == (3, True), result.output
    assert (
        "already exists"
        in portfolio.run("init", "loans.csv", "--target", "defaulted", "--bad", "Late").output
    )


@pytest.mark.parametrize(
    ("content", "status", "message"),
    [
        ("", 3, "is empty"),
        ("age,bad\n1,0\n2,0\n", 3, "only one class"),
        ("age,bads\n1,0\n2,1\n", 2, "Did you mean 'bads'?"),
        ("age,bad\n1,no\n2,yes\n", 2, "never has the value '1'"),
        ("30,0\n40,1\n", 2, "--target column2"),
        ('age,bad\n"1,234",0\n2,1\n', 3, "--csv decimal="),
    ],
)
def test_init_explains_a_file_that_it_cannot_use_and_writes_nothing(
    spark, tmp_path, content, status, message
):
    (tmp_path / "loans.csv").write_text(content)
    result = Portfolio(tmp_path).run("init", "loans.csv", "--target", "bad", "--bad", 1)
    assert (result.status, message in result.output) == (status, True), result.output
    assert [path.name for path in tmp_path.iterdir()] == ["loans.csv"]


def test_a_file_with_no_header(spark, tmp_path):
    portfolio = Portfolio(tmp_path)
    portfolio.succeed("init", data_file("german/german.data"), "--target", "column21", "--bad", 2)
    assert len(portfolio.config.feature_names) == 20
    assert "Over half of the applicants are refused" in portfolio.succeed("train")
    rows = portfolio.warehouse.models.load("v1").manifest.rows
    assert sum(rows.values()) == rows["train"] + rows["holdout"] == 1000


def test_an_outcome_may_look_like_a_missing_value(spark, tmp_path):
    portfolio = Portfolio(tmp_path)
    portfolio.succeed("init", data_file("uci-approval/crx.data"), "--target", "column16", "--bad", "-")
    portfolio.succeed("profile")
    counted = portfolio.query(
        "select sum(goods), sum(bads) from profile_bins where part = 'all' and feature = 'column1'"
    )
    assert counted.iloc[0].tolist() == [307, 383]


def test_names_and_values_that_speak_for_themselves():
    assert all(
        map(roles.looks_protected, ["is_female", "MARITALSTATUS", "Gender1", "SEXCD", "country_of_birth"])
    )
    assert not any(map(roles.looks_protected, ["age", "Essex branch", "grace_days", "mortgage"]))
    values = ["Status:Fully Paid", "Not yet repaid", "Partly paid off", "Current"]
    assert list(map(roles.outcome_meaning, values)) == ["good", None, None, "undecided"]


def test_the_key_is_the_accounts_and_blank_outcomes_can_be_good(spark, tmp_path):
    loans = history(400, seed=0)
    columns = {
        "S.No": loans.index + 1,
        "customer_id": loans.index + 500,
        "loan_no": loans.account_id,
        "age": loans.age,
    }
    pd.DataFrame({**columns, "lost": np.where(loans.defaulted, "X", "")}).to_csv(
        tmp_path / "loans.csv", index=False
    )
    portfolio = Portfolio(tmp_path)
    portfolio.succeed("init", "loans.csv", "--target", "lost", "--bad", "X", "--good", "")
    assert (portfolio.config.key, portfolio.config.feature_names) == ("loan_no", ["age"])
    portfolio.succeed("profile")
    assert portfolio.query("select rows from profile where part = 'all'").rows.tolist() == [400]

import json

import numpy as np
import pandas as pd
import pytest

from scorehouse.jobs.demo.generator import history
from scorehouse.jobs.errors import UsageError
from scorehouse.jobs.onboarding import roles
from scorehouse.jobs.onboarding.outcomes import place_outcomes
from scorehouse.jobs.onboarding.survey import survey_column, suspected_special_codes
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
        (["1", "2", "inf", "inf", "inf", "-Infinity"], "numeric"),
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


def test_init_says_what_it_left_out_and_counts_nothing_as_good_in_silence(tmp_path):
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
def test_init_explains_a_file_that_it_cannot_use_and_writes_nothing(tmp_path, content, status, message):
    (tmp_path / "loans.csv").write_text(content)
    result = Portfolio(tmp_path).run("init", "loans.csv", "--target", "bad", "--bad", 1)
    assert (result.status, message in result.output) == (status, True), result.output
    assert [path.name for path in tmp_path.iterdir()] == ["loans.csv"]


def test_a_file_with_no_header(tmp_path):
    portfolio = Portfolio(tmp_path)
    portfolio.succeed("init", data_file("german/german.data"), "--target", "column21", "--bad", 2)
    assert len(portfolio.config.feature_names) == 20
    assert "Over half of the applicants are refused" in portfolio.succeed("train")
    rows = portfolio.warehouse.models.load("v1").manifest.rows
    assert sum(rows.values()) == rows["train"] + rows["holdout"] == 1000


def test_an_outcome_may_look_like_a_missing_value(tmp_path):
    portfolio = Portfolio(tmp_path)
    portfolio.succeed("init", data_file("uci-approval/crx.data"), "--target", "column16", "--bad", "-")
    portfolio.succeed("profile")
    counted = portfolio.query(
        "select sum(goods), sum(bads) from profile_bins where part = 'all' and feature = 'column1'"
    )
    assert counted.iloc[0].tolist() == [307, 383]


@pytest.mark.parametrize(
    "names",
    [
        "is_female MARITALSTATUS Gender1 SEXCD sexual_orientation is_divorced familial_status",
        "skin_color SkinColour SKINCOLOR color derived_race is_hispanic is_black caste",
        "country_of_birth native-country preferred_language immigration_status religion faith",
        "public_assistance PublicAssistanceIncome on_welfare food_stamps receives_SNAP section8 handicap",
    ],
)
def test_names_of_prohibited_bases(names):
    assert [name for name in names.split() if not roles.looks_protected(name)] == []


def test_names_that_only_resemble_them():
    names = (
        "age Essex_branch grace_days mortgage vehicle_color black_list snap_date pub_rec good_faith_deposit"
    )
    assert list(filter(roles.looks_protected, names.split())) == []


def test_a_lone_other_value_is_good_unless_it_reads_like_a_default():
    assert place_outcomes("t", {"default": 1, "not in default": 9}, {"bad": ["default"]})["good"] == [
        "not in default"
    ]
    with pytest.raises(UsageError, match="'Default' may mean default too"):
        place_outcomes("t", {"Charged Off": 1, "Default": 9}, {"bad": ["Charged Off"]})


def test_what_init_says_of_outcomes_ages_and_odd_numbers_is_what_training_does(tmp_path):
    loans = history(1500, seed=0).astype({"utilisation": object}).rename(columns={"age": "Applicant Age"})
    policy = np.where(loans.index % 5 == 0, "Does not meet the credit policy. Status:", "")
    loans["status"] = policy + np.where(loans.defaulted, "Charged Off", "Fully Paid").astype(object)
    loans.loc[:2, "utilisation"], loans.loc[3:4, "utilisation"], loans.loc[5, "utilisation"] = (
        "inf",
        "0,5",
        "yes",
    )
    loans.assign(DAYS_BIRTH=-365 * loans["Applicant Age"]).drop(columns="defaulted").to_csv(
        tmp_path / "loans.csv", index=False
    )
    portfolio = Portfolio(tmp_path)
    output = portfolio.succeed("init", "loans.csv", "--target", "status", "--bad", "Charged Off")
    assert "such as '0,5', will have their rows rejected" in output and "holds infinite values" in output
    assert "Status:Charged Off' (" in output and "marked ?" not in output
    assert (portfolio.config.age_column, "DAYS_BIRTH" in portfolio.config.exclude) == ("Applicant Age", True)
    drafted = (tmp_path / "scorehouse.yaml").read_text()
    assert "# outcome_window:" in drafted and "# age_rule: false" in drafted
    portfolio.succeed("profile")
    counted = portfolio.query(
        "select sum(goods + bads), sum(bads) from profile_bins where part = 'all' and feature = 'income'"
    )
    assert counted.iloc[0].tolist() == [1498, loans.defaulted.drop([3, 4]).sum()]


def test_the_key_is_the_accounts_and_blank_outcomes_can_be_good(tmp_path):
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


def loans_with(rows=1000, **columns):
    random = np.random.default_rng(0)
    bad = random.random(rows) < 0.2
    income = (random.lognormal(10.5, 0.4, rows) / (1 + 0.3 * bad)).round(2)
    frame = pd.DataFrame({"loan_id": np.arange(rows) + 1, "income": income, "bad": 1 * bad})
    return frame.assign(**{name: make(random, bad) for name, make in columns.items()})


def initialised(folder, loans, *options):
    loans.to_csv(folder / "loans.csv", index=False, encoding=loans.attrs.get("encoding"))
    portfolio = Portfolio(folder)
    return portfolio, " ".join(
        portfolio.succeed("init", "loans.csv", "--target", "bad", "--bad", 1, *options).split()
    )


def test_columns_are_judged_by_their_values_as_well_as_their_names(tmp_path):
    loans = loans_with(
        delay_from_due_date=lambda random, bad: random.poisson(9 + 5 * bad),
        start_date=lambda random, bad: random.integers(44_000, 45_000, len(bad)),
        deferral_term=lambda random, bad: np.where(bad & (random.random(len(bad)) < 0.1), 3, np.nan),
        opened=lambda random, bad: [f"{month:02}/2006" for month in random.integers(1, 13, len(bad))],
    )
    portfolio, _ = initialised(tmp_path, loans.assign(first_due=loans.opened.str.replace("/", "")))
    assert portfolio.config.feature_names == ["income", "delay_from_due_date"]
    assert "Warning: The loans' ages" not in portfolio.succeed("train")


def test_init_counts_repeated_rows_as_the_gate_will(tmp_path):
    portfolio, said = initialised(tmp_path, pd.concat([loans_with(), loans_with()[:8]]))
    assert "16 rows repeat the 'loan_id' of another" in said and "`train` will stop" in said
    assert "16 rejected: repeated key" in portfolio.run("train").output


@pytest.mark.parametrize("remedy", [{"strip": "_"}, {"unreadable": "missing"}])
def test_numbers_with_a_stray_suffix_are_numbers_and_the_config_can_mend_them(tmp_path, remedy):
    clean = loans_with(late=lambda random, bad: random.poisson(11 + 5 * bad))
    stray = np.arange(1000) % 100 < 7
    loans = clean.assign(
        **{name: clean[name].astype(str) + np.where(stray, "_", "") for name in ("income", "late")}
    )
    portfolio, said = initialised(tmp_path, loans)
    assert said.count("93.0% are numbers") == said.count('`{strip: "_"}`') == 2
    portfolio.configure(columns={"income": remedy, "late": remedy})
    portfolio.succeed("train")
    portfolio.succeed("score", "--date", "2026-01-31", "--input", "loans.csv", "--no-monitor")
    read = portfolio.query("select late from inputs order by account_id::int").late
    np.testing.assert_array_equal(read, clean.late if "strip" in remedy else clean.late.mask(stray))
    sql, database = portfolio.succeed("models", "export", "--format", "sql"), portfolio.warehouse.connect()
    database.read_csv(str(tmp_path / "loans.csv"), all_varchar=True).create_view("portfolio")
    assert (
        len(
            database.sql(
                f"select account_id, score from ({sql}) intersect select account_id, score from scores"
            )
        )
        == 1000
    )


def test_a_csv_option_reaches_the_drops(tmp_path):
    loans = loans_with(
        home=lambda random, bad: np.where(random.random(len(bad)) < 0.3 + 0.4 * bad, "аренда", "своё")
    )
    loans.attrs["encoding"] = "cp1251"
    portfolio, _ = initialised(tmp_path, loans, "--csv", "encoding=cp1251")
    portfolio.succeed("train")
    portfolio.succeed("score", "--date", "2026-01-31", "--input", "loans.csv", "--no-monitor")
    assert set(portfolio.query("from inputs").home) == set(loans.home)


@pytest.mark.parametrize(("blank", "missing"), [("", "25.0%"), ("None", "75.0%")])
def test_init_counts_as_missing_only_what_training_will(tmp_path, blank, missing):
    debts = ["None", "None", blank, "Car loan"] * 50
    pd.DataFrame({"debts": debts, "bad": [0, 1] * 100}).to_csv(tmp_path / "loans.csv", index=False)
    said = Portfolio(tmp_path).succeed("init", "loans.csv", "--target", "bad", "--bad", "1")
    assert f"debts category {missing}" in " ".join(said.split())
    assert ("'none' will count as an answer" in said) == (blank == "")


def test_a_panels_account_is_its_key_and_its_months_may_be_six_digits(tmp_path):
    loans = history(600, seed=0).drop(columns="issued")
    panel = pd.concat(loans.assign(month=month) for month in (202311, 202312, 202401))
    panel.to_csv(tmp_path / "panel.csv", index=False)
    portfolio = Portfolio(tmp_path)
    portfolio.succeed("init", "panel.csv", "--target", "defaulted", "--bad", 1, "--date", "month")
    assert (portfolio.config.key, portfolio.config.history.date) == ("account_id", "month")
    assert "1,800" in portfolio.succeed("validate")

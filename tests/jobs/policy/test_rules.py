"""Decision rules, held to pandas."""

import re

import numpy as np
import pyarrow as pa
import pytest

from scorehouse.jobs.config.modelling import DecisionRule
from scorehouse.jobs.ingest.computed import rule_formulas
from scorehouse.jobs.ingest.names import KEY
from scorehouse.jobs.training.rules import rules_of
from tests.jobs.policy.night import DAY, RULES, drop, joined


def test_rules_decide_lead_the_reasons_and_are_counted(night):
    rows = joined(night)
    bankrupt, blank = rows.bankruptcies > 0, rows.bankruptcies.isna()
    large, passes = (rows.loan_amount > 20000) & ~bankrupt, rows.score >= 534
    referred = blank & passes & ~large
    expected = np.select([bankrupt, large | referred, passes], ["refuse", "refer", "approve"], "refuse")
    assert rows.decision.tolist() == expected.tolist()
    for chosen, reason in (
        (bankrupt, "Bankrupt"),
        (large, "A large loan"),
        (referred, "Could not be checked: Bankrupt"),
    ):
        assert chosen.any() and (rows.reason_1 == reason).equals(chosen)
    for chosen, flag in (
        (bankrupt, "rule:bankrupt"),
        (blank, "rule_unknown:bankrupt"),
        (large, "rule:large"),
    ):
        assert rows["flags"].str.contains(flag, na=False).equals(chosen)
    assert night.query(
        "select accounts, changed, unknown, referred from rule_counts"
    ).to_numpy().tolist() == [
        [bankrupt.sum(), (bankrupt & passes).sum(), blank.sum(), referred.sum()],
        [large.sum(), large.sum(), 0, 0],
    ]
    said = night.succeed("explain", rows.account_id[bankrupt].iloc[0], "--date", DAY)
    assert "When bankruptcies > 0\n  bankruptcies is 1\n" in said and "1. Bankrupt (code B1)" in said
    assert "published as" not in said


@pytest.mark.parametrize(
    ("rule", "status", "message"),
    [
        ({"when": "sex = 'female'"}, 2, "the target or protected"),
        ({"when": "income + 1"}, 2, "must be true or false"),
        ({"when": "incme > 1"}, 2, "Did you mean 'income'"),
        ({"then": "decline"}, 2, "The decisions are approve, refer, refuse"),
        ({"when": "months_since_delinquency < 6"}, 2, "a special code of months"),
        ({"when": "income > -900 and months_since_delinquency < 6"}, 2, "a special code of months"),
        ({"when": "months_since_delinquency < 6 and months_since_delinquency >= 0"}, 0, "model-v3.html"),
    ],
)
def test_a_mistaken_rule_is_found_before_it_is_frozen(own, rule, status, message):
    own.configure(decision={"rules": [RULES[0] | rule]})
    result = own.run("models", "revise", "v1")
    assert (result.status, message in result.output) == (status, True), result.output


@pytest.mark.parametrize(
    ("when", "expected"),
    [
        ("status = 'Bankrupt'", [True, True, False, None]),
        ("'BANKRUPT' <> status", [False, False, True, None]),
        ("status not in ('bankrupt', 'x')", [False, False, True, None]),
        ("coalesce(status, 'BANKRUPT') like 'Bank%'", [True, True, False, True]),
        ("status = 'Décédé' or status = 'Bankrupt'", [True, True, True, None]),
        ("case status when 'Bankrupt' then true else false end", [True, True, False, False]),
        ("nullif(status, 'Bankrupt') is null", [True, True, False, True]),
        ("status = 'Décédé'", [False, False, True, None]),
        ("status <> 'décédé' and true", [True, True, False, None]),
    ],
)
def test_a_rule_matches_a_category_in_any_letter_case(night, when, expected):
    config = night.config
    config.decision.rules.append(DecisionRule(name="own", when=when, then="refuse"))
    (formula,) = rule_formulas({"status": "category"}, rules_of(config))
    rows = pa.table({KEY: list("1234"), "status": ["BANKRUPT", "bankrupt", "DÉCÉDÉ", None]})
    assert formula.step()(rows)[formula.name].to_pylist() == expected


def test_a_jump_in_a_rule_and_a_gap_between_groups_are_raised(own):
    frame = drop()
    frame.loc[frame.index[frame.sex == frame.sex[0]][:300], "bankruptcies"] = 1
    own.write_drop("2026-02-01", frame)
    said = own.succeed("score", "--date", "2026-02-01", "--no-monitor", "--accept", "A test")
    assert (
        "The rule bankrupt decided" in said
        and f"with sex {frame.sex[0]} have an adverse impact ratio of 0." in said
    )


def test_a_rule_that_the_history_never_meets_is_queried(own):
    idle = [
        "housing in ('Own', 'Rnt')",
        "lower(housing) = 'rnt'",
        "housing like 'rnt%'",
        "coalesce(utilisation, 0) > 95",
        "90 < utilisation",
        "utilisation between 90 and 200",
        "utilisation < 95",
        "loan_amount = 5",
    ]
    sound = [
        "utilisation > 0.95 and housing = 'OWN'",
        "housing like 'Re_t%'",
        "coalesce(housing, 'unknown') = 'Unknown'",
        "coalesce(utilisation, 999) >= 999",
        "loan_amount <> 0 and income / loan_amount < 2",
        "utilisation between 0.9 and 999",
        "'car' in (housing, purpose) or coalesce(housing, purpose) = 'car'",
        "loan_amount > 0 and 0.9 < utilisation",
    ]
    rules = [{"name": f"r{at}", "when": each, "then": "refer"} for at, each in enumerate(idle + sound)]
    own.configure(decision={"rules": rules})
    said = " ".join(own.succeed("models", "revise", "v1").split())
    assert "r0 may be mistaken: in the history, housing is never 'Rnt'. Did you mean 'rent'?" in said
    assert set(re.findall(r"r(\d+) may be mistaken", said)) == set(map(str, range(len(idle))))


def test_an_output_file_spares_named_inputs_and_needs_a_folder(own):
    own.configure(schedule={"marker": "{date}.done"})
    drop().to_csv(own.folder / "mended.csv", index=False)
    own.succeed("score", "--date", DAY, "--input", "mended.csv", "--no-monitor")
    for name, said in {
        "mended.csv": "portfolio's inputs",
        "2026-03-01.done": "portfolio's markers",
        "drops": "is a folder",
        "nowhere/card.csv": "There is no folder nowhere",
    }.items():
        result = own.run("models", "export", "v1", "-o", name)
        assert result.status == 2 and said in result.output


@pytest.mark.parametrize(
    "name", ["history.csv", "drops/2026-03-01.csv", "suite.json", "warehouse/scores/a.csv"]
)
def test_an_output_file_never_lands_on_the_portfolios_own(night, name):
    for command in (("export", "v1"), ("compare", "v1", "v2", "--date", DAY)):
        result = night.run("models", *command, "-o", name)
        assert result.status == 2 and "would change the portfolio's" in result.output

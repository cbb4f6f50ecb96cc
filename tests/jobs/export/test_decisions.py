"""SQL on each engine, and PMML in JPMML, against the pipeline's PDs, scores, grades, decisions and reasons."""

import os
import shutil
from dataclasses import replace
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest

from credit_models.boosting.model import BoostedTrees
from credit_models.scorecard.model import Scorecard
from credit_models.scoring.phrases import Phrases
from credit_models.scoring.policy import Policy
from credit_models.scoring.rules import Rule, Rulings, actions_with
from scorehouse.jobs.errors import UsageError
from scorehouse.jobs.export.pmml import version_pmml
from scorehouse.jobs.export.points import points_xlsx
from scorehouse.jobs.export.sql import version_sql
from scorehouse.jobs.export.table import Source
from scorehouse.jobs.warehouse.wording import wording_of
from tests.jobs.export.conftest import on_duckdb
from tests.jobs.export.paired import paired_loans
from tests.jobs.handmade import empty_portfolio, guarded_loans, register

RULES = [
    Rule("staff", "staff = 'true' and debt < 0.5", "approve", "Staff"),
    Rule("bankrupt", "court > 0 or not (debt between 0 and 0.97)", "refuse", "O'Brien's <rule>", "B1"),
    Rule(
        "tent",
        "home in ('tent', 'hut') and greatest(court, debt) / coalesce(income, 0) >= 0",
        "refer",
        "Debt",
    ),
]
TYPES = {"court": "numeric", "staff": "boolean"}
THREE_WAYS = {"costs": [[0, 5], [0.1, 3], [1, 0]], "actions": ["approve", "refer", "refuse"]}


def with_rules(version, **changes):
    manifest = version.manifest.model_copy(update={"rules": RULES, **changes})
    return SimpleNamespace(manifest=manifest, scorer=version.scorer)


def awkward(frame):
    random, drop = np.random.default_rng(1), frame[:160].copy()
    drop["court"] = random.choice([0, 0, 0, 0, 1, np.nan], len(drop))
    drop["staff"] = random.choice(["yes", "no", "no", "no", None], len(drop))
    drop.loc[20:29, "home"], drop.loc[27:32, "home"] = "tent", None
    drop.loc[8:14, "debt"], drop.loc[12:21, "income"] = np.nan, np.nan
    return drop.assign(id=list(map(str, range(len(drop)))))


def truths(drop):
    """The rules in pandas's three-valued logic."""
    debt, court, income = (drop[name].astype("Float64") for name in ("debt", "court", "income"))
    staff, home = (drop[name].astype("string") for name in ("staff", "home"))
    share = drop[["court", "debt"]].max(axis=1).astype("Float64") / income
    held = (staff == "yes") & (debt < 0.5), (court > 0) | (debt > 0.97), (home == "tent") & (share >= 0)
    return [each.to_numpy(float, na_value=np.nan) for each in held]


def published(version, drop):
    scorer, wording = version.scorer, wording_of(version)
    outcomes, reasons, _ = scorer.explained_outcomes(scorer.model.encode(drop), wording)
    rulings = Rulings.of(RULES, truths(drop), scorer.policy.actions, outcomes.decision)
    assert rulings.referred.any() and set(rulings.held) == {-1, 0, 1, 2}
    reasons = np.array([*wording.texts, None])[
        rulings.leading(reasons, [wording.rules[r.name] for r in RULES])
    ]
    said = {f"reason_{rank}": each for rank, each in enumerate(reasons.T, start=1)}
    ruled = {"rule_reason": np.where((rulings.held >= 0) | rulings.referred, reasons[:, 0], None)}
    return pd.DataFrame(
        {
            "pd": outcomes.pd,
            "score": outcomes.score,
            "grade": np.array(list(scorer.policy.grades))[outcomes.grade],
            "decision": np.array(actions_with(RULES, scorer.policy.actions))[rulings.decision],
            **(said if scorer.card else ruled),
        }
    )


def assert_same(answer, expected):
    np.testing.assert_allclose(answer["pd"].astype(float), expected["pd"], rtol=1e-12)
    for name in expected.columns[1:]:
        assert [None if pd.isna(each) else each for each in answer[name]] == expected[name].tolist(), name


@pytest.fixture(scope="module")
def cases(tmp_path_factory):
    portfolio, (frame, bad) = empty_portfolio(tmp_path_factory.mktemp("decisions")), paired_loans()
    card = register(
        portfolio, Scorecard(pairs=2), frame, bad, policy=Policy(log_odds_shift=-2, **THREE_WAYS), types=TYPES
    )
    # A curve, with sums past both its ends.
    own, bends = card.scorer.model.card_, ((470, 0.9), (500, 1.5), (520, 4))
    card.scorer.model.card_ = replace(own, scaling=replace(own.scaling, curve=bends))
    card = SimpleNamespace(manifest=card.manifest, scorer=replace(card.scorer))
    # Two features that share a text, one that a rule shares, and one with a text for each end.
    phrases = {each.name: Phrases("Debt", "Blank", "Odd") for each in card.scorer.model.features_}
    phrases["home"] = Phrases("Home", "No home", "Odd home")
    phrases["income"] = Phrases("Low", "Blank", "Odd", above="High", pivot=frame.income.median())
    loans, bad = guarded_loans(2000)
    loans.loc[::9, "debt"] = 98
    model = BoostedTrees(trees=22, depth=2, learning_rate=0.4, special_codes={"debt": [98]})
    shifted = Policy(log_odds_shift=-1.5, by_score=False, **THREE_WAYS)
    trees = register(portfolio, model, loans, bad, policy=shifted, types=TYPES)
    model.set_params(missing={"debt": "worst", "home": "worst"})
    strict = register(portfolio, model, loans, bad, policy=replace(shifted, by_score=True), types=TYPES)
    drop = awkward(loans).assign(age=lambda rows: rows.age + 0.5)
    return {
        "card": (with_rules(card, phrases=phrases), awkward(frame)),
        "trees": (with_rules(trees), drop),
        "strict": (with_rules(strict), drop),
    }


def by_sql(engine, dialect, version, drop):
    answer = engine(pa.Table.from_pandas(drop), version_sql(version, dialect, Source("id")))
    assert len(answer) == len(drop)
    return answer.set_index("account_id").loc[drop.id]


@pytest.mark.parametrize("case", ["card", "trees"])
def test_the_sql_decides_as_the_pipeline_does(engine, dialect, cases, case):
    assert_same(by_sql(engine, dialect, *cases[case]), published(*cases[case]))


def test_the_sql_gives_missing_values_their_worst(cases):
    assert_same(by_sql(on_duckdb, "duckdb", *cases["strict"]), published(*cases["strict"]))


@pytest.fixture(scope="module")
def by_jpmml(tmp_path_factory):
    if not shutil.which("java"):
        (pytest.fail if os.environ.get("CI") else pytest.skip)("Java is not installed")
    from jpmml_evaluator import _classpath, make_evaluator
    from jpmml_evaluator.py4j import Py4JBackend
    from py4j.java_gateway import JavaGateway

    # The library's own gateway would outlive the tests.
    gateway = JavaGateway.launch_gateway(classpath=os.pathsep.join(_classpath([])), die_on_exit=True)
    path = tmp_path_factory.mktemp("pmml") / "model.pmml"

    def evaluate(version, drop):
        path.write_bytes(version_pmml(version))
        evaluator = make_evaluator(str(path), backend=Py4JBackend(gateway)).verify()
        return evaluator.evaluateAll(drop.astype(object).where(drop.notna(), None), parallelism=1)

    yield evaluate
    gateway.shutdown()
    gateway.java_process.kill()


@pytest.mark.parametrize("case", ["card", "trees", "strict"])
def test_jpmml_decides_as_the_pipeline_does(cases, case, by_jpmml):
    assert_same(by_jpmml(*cases[case]), published(*cases[case]))


@pytest.mark.parametrize("case", ["card", "trees"])
def test_an_account_in_default_is_certain_to_default_whichever_rule_decides(cases, case, by_jpmml):
    version, drop = cases[case]
    expected = published(version, drop)
    expected.loc[truths(drop)[1] == 1, ["pd", "score", "grade"]] = 1.0, 0, "G"
    version = with_rules(version, rules=[replace(rule, in_default=rule.name == "bankrupt") for rule in RULES])
    assert_same(by_sql(on_duckdb, "duckdb", version, drop), expected)
    assert_same(by_jpmml(version, drop), expected)


def test_the_sql_reads_as_a_points_table(cases):
    version = cases["card"][0]
    term, sql = (
        next(t for t in version.scorer.card.terms if t.name == "debt"),
        version_sql(version, "duckdb", Source("id")),
    )
    assert f'\n      WHEN "debt" <= {term.bins[0].cuts[0]}e0 THEN {term.points[1]:.0f}\n' in sql


def test_the_workbook_has_bounds_the_cut_off_and_the_rules(cases, tmp_path):
    version, drop = cases["card"]
    (tmp_path / "card.xlsx").write_bytes(points_xlsx(version))
    sheets = pd.read_excel(tmp_path / "card.xlsx", sheet_name=None)
    assert sheets["Rules"]["when"].tolist() == [rule.when for rule in RULES]
    assert sheets["About"].set_index("item").value["cut-off"] == sheets["Decisions"].lowest_score[0]
    bins = sheets["Points"].query("feature == 'debt' and bin != 'missing'")
    assert set(bins.high_included[:-1]) == {True} and set(bins.low_included[1:]) == {False}
    rows = drop[drop.debt.notna()]
    by_bounds = [bins.points[~(bins.low >= each) & ~(bins.high < each)].item() for each in rows.debt]
    assert by_bounds == version.scorer.model.points(rows)["debt"].tolist()


def test_a_rule_that_cannot_be_translated_is_refused_by_name(cases):
    version = with_rules(cases["card"][0], rules=[Rule("odd", "court % 2 = 1", "refuse", "Odd")])
    for export in (version_pmml, lambda each: version_sql(each, "postgres", Source("id"))):
        with pytest.raises(UsageError, match="The rule 'odd'"):
            export(version)
    assert "court % 2 = 1" in version_sql(version, "spark", Source("id"))


def test_pmml_derives_columns_as_the_sql_does(by_jpmml, tmp_path):
    derived = {
        "a": "case when debt > 0.5 then abs(income) when home = 'own' then -debt else sqrt(debt - 0.2) end",
        "b": "log10(nullif(least(income, debt), 0.25) * 2 - 0.1)",
        "c": "if(upper(home) = 'RENT' or debt is null, 'x', 'y')",
        "d": "cast(not (income < debt) as int) + if(income is not null, 1, 0) / (age - 40)",
    }
    (loans, bad), random = guarded_loans(1500), np.random.default_rng(0)
    frame = pd.DataFrame({name: random.random(len(bad)) * 2 - 1 + bad / 2 for name in "abd"})
    frame["c"] = np.where(random.random(len(bad)) < 0.3 + 0.4 * bad, "x", "y")
    types = {"age": "numeric", "income": "numeric", "debt": "numeric", "home": "category"}
    version = register(empty_portfolio(tmp_path), Scorecard(), frame, bad, types=types, derived=derived)
    drop = awkward(loans)
    expected = by_sql(on_duckdb, "duckdb", version, drop)
    assert len(version.scorer.model.features_) == 4 < expected.score.nunique()
    assert by_jpmml(version, drop)["score"].tolist() == expected["score"].tolist()


def test_pmml_matches_any_spelling_of_accents_spaces_and_widths(by_jpmml, tmp_path):
    places, random = ["Zürich", "Le Mans", "A$1", "\u039f\u0394\u039f\u03a3", "7"], np.random.default_rng(0)
    kinds = random.integers(len(places), size=1500)
    frame, bad = pd.DataFrame({"town": np.array(places)[kinds]}), random.random(1500) < 0.1 + kinds / 6
    version = register(
        empty_portfolio(tmp_path), Scorecard(bins={"town": [[each] for each in places]}), frame, bad
    )
    version = with_rules(version, rules=[Rule("far", "town in ('Zürich', 'Le Mans')", "refer", "Far")])
    spelt = [
        "Zu\u0308rich",
        "\u00a0Le\u00a0Mans",
        "\uff41\uff04\uff11",
        "\u03bf\u03b4\u03bf\u03c2\u2003",
        "\uff17.0",
    ]
    answer = by_jpmml(version, pd.DataFrame({"town": [*spelt, "ZU\u0308RICH", "Zurich", "\u2003"]}))
    plain = pd.DataFrame({"town": [*places, "Zürich", "new", None]})
    assert answer["score"].tolist() == version.scorer.model.credit_score(plain).tolist()
    assert answer["score"].nunique() == 6 and (answer["decision"][:2] == "refer").all()
    assert answer["reason_1"][7] != "Far" and answer["decision"][6] != "refer"

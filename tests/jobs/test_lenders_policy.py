"""Rules, revisions, shadows, scope and segments, held to pandas on one shared night."""

from datetime import UTC, datetime, timedelta
from unittest.mock import patch

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from scipy.special import logit
from sklearn.metrics import roc_auc_score

from scorehouse.jobs.config.modelling import DecisionRule
from scorehouse.jobs.config.operations import Retention
from scorehouse.jobs.ingest.computed import rule_formulas
from scorehouse.jobs.ingest.names import KEY
from scorehouse.jobs.reports.page import _templates
from scorehouse.jobs.scoring import batches
from scorehouse.jobs.scoring.history_scope import scope_sides
from scorehouse.jobs.training.differences import differences
from scorehouse.jobs.training.retrain import retrain_models
from scorehouse.jobs.training.rules import rules_of
from scorehouse.jobs.training.train import train_model
from scorehouse.jobs.warehouse.local.retention import apply_retention
from tests.portfolio import ENGINE, Portfolio, accounts

DAY = "2026-01-31"
SCORE = ("score", "--date", DAY, "--no-monitor")
RULES = [
    {
        "name": "bankrupt",
        "when": "bankruptcies > 0",
        "then": "refuse",
        "reason": {"text": "Bankrupt", "code": "B1"},
    },
    {"name": "large", "when": "loan_amount > 20000", "then": "refer", "reason": "A large loan"},
]


def drop():
    frame, random = accounts(1200), np.random.default_rng(0)
    frame["bankruptcies"] = random.choice([0, 1, np.nan], len(frame), p=[0.9, 0.05, 0.05])
    frame["status"] = random.choice(["open", "closed"], len(frame), p=[0.8, 0.2])
    frame["branch"] = random.choice(["North", "north", "South", None], len(frame))
    frame["defaulted"] = (
        random.random(len(frame)) < 0.05 + 0.3 * frame["utilisation"].fillna(0) ** 2
    ).astype(int)
    frame["account_id"] = frame["account_id"].astype(str)
    # What a closed account holds is nobody's concern.
    return frame.assign(enquiries=frame["enquiries"].astype(str).where(frame["status"] == "open", "n/k"))


@pytest.fixture(scope="module")
def night(tmp_path_factory):
    """v1 has rules and a history filter, and decides. v2, in shadow, has a cut-off and no rules."""
    portfolio = Portfolio.synthetic(tmp_path_factory.mktemp("policy"), rows=4000)
    portfolio.configure(
        history={"filter": "issued >= '2000-01-01' and late_payments < 3"},
        portfolio={"filter": "status = 'open'", "keep": ["loan_amount"]},
        columns={"bankruptcies": "numeric", "status": "category"},
        exclude=["loss_amount", "bankruptcies", "status"],
        decision={"rules": RULES},
        segments=["branch"],
    )
    train_model(ENGINE, portfolio.warehouse, portfolio.config)
    portfolio.configure(decision={"rules": [], "cutoff": 560}, grades={"top": 580, "rest": 0}, shadow=["v2"])
    portfolio.succeed("models", "revise", "v1")
    portfolio.write_drop(DAY, drop())
    charts = _templates().globals["draw"]
    with patch.dict(charts, dict.fromkeys(charts, lambda *given: "")):
        portfolio.said = portfolio.succeed("score", "--date", DAY)
        portfolio.succeed("backtest", "--date", DAY, "--outcomes", f"drops/{DAY}.csv")
    return portfolio


@pytest.fixture
def own(night, tmp_path):
    return night.copy_to(tmp_path / "portfolio")


def joined(portfolio, table="scores"):
    return portfolio.query(f"from {table} order by account_id").merge(drop(), on="account_id")


def in_scope(portfolio, table="scores"):
    return joined(portfolio, table).query("late_payments < 3")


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


def test_a_broken_scope_column_blocks_and_another_letter_case_does_not(own):
    frame, command = drop(), ("score", "--date", "2026-02-01", "--no-monitor")
    own.write_drop("2026-02-01", frame.assign(status=frame.status.where(frame.index % 2 == 0)))
    result = own.run(*command)
    assert result.status == 3 and "accounts are in scope" in result.output
    own.write_drop("2026-02-01", frame.assign(status=frame.status.str.upper()))
    own.succeed(*command)
    assert (
        own.query("from scores").groupby("as_of_date").size().tolist() == [(frame.status == "open").sum()] * 2
    )


def test_a_filter_on_a_date_that_is_made_from_text_is_no_scope(night):
    manifest = night.warehouse.models.load("v1").manifest
    made = {"month": {"type": "text"}, "opened": {"type": "date", "expression": "month"}}
    settings = manifest.settings | {
        "columns": manifest.settings["columns"] | made,
        "history": {"filter": "opened < '2020-01-01' and late_payments < 3"},
    }
    sides = scope_sides(night.config, manifest.model_copy(update={"settings": settings}), manifest)
    assert [list(side.schema.types) for side in sides] == [["late_payments"]]


def test_a_revision_keeps_the_model_and_takes_the_configs_policy(night):
    first, second = joined(night), joined(night, "shadow_scores")
    assert second[["pd", "score", "expected_loss"]].equals(first[["pd", "score", "expected_loss"]])
    assert second.decision.eq("approve").equals(second.score >= 560)
    assert second.grade.eq("top").equals(second.score >= 580)
    manifest = night.warehouse.models.load("v2").manifest
    page = (night.config.warehouse / "reports/model-v2.html").read_text()
    assert "A score of 560 or more is approved" in page and 'href="model-v1.html"' in page
    assert (manifest.parent, "bankruptcies" in manifest.inputs.types) == ("v1", False)
    assert (
        "differs from v1 in its decision, rules, grades," in night.said and "models revise v1" in night.said
    )


def test_a_revision_has_the_figures_and_wording_that_training_would_give(trained):
    trained.configure(
        decision={"cutoff": 570},
        grades={"A": 0.03, "B": 1},
        columns={"utilisation": {"reason": "Cards are full"}},
    )
    trained.succeed("models", "revise", "v1")
    train_model(ENGINE, trained.warehouse, trained.config)
    revised, fitted = (trained.warehouse.models.load(name).manifest for name in ("v2", "v3"))
    assert revised.phrases == fitted.phrases
    assert revised.score_baseline.grades == pytest.approx(fitted.score_baseline.grades)
    for part in ("train", "holdout"):
        assert revised.metrics[part] == pytest.approx(fitted.metrics[part])
    trained.configure(scaling={"pdo": 40})
    assert "on another scale" in trained.run("models", "revise", "v1").output


def test_a_released_version_can_be_revised(released):
    before = released.warehouse.models.load("v1")
    assert differences(released.config, before) == []
    released.configure(grades={"A": 0.05, "B": 1})
    released.succeed("models", "revise", "v1")
    after = released.warehouse.models.load(released.warehouse.models.versions()[-1])
    assert after.scorer.model.to_dict() == before.scorer.model.to_dict()
    assert list(after.manifest.score_baseline.grades) == ["A", "B"]


def test_recalibration_meets_the_bad_rate_and_keeps_the_ranking(own):
    before, drift = in_scope(own), own.query("select feature, psi from drift")
    # A shadow is fitted to the back-test's file, and the date's own version needs none.
    own.succeed("backtest", "--date", DAY, "--outcomes", f"drops/{DAY}.csv")
    own.succeed("models", "recalibrate", "v2", "--date", DAY)
    (own.folder / "drops" / f"{DAY}.csv").rename(own.folder / "moved.csv")
    own.succeed("models", "recalibrate", "v1", "--date", DAY)
    assert "gone or has changed" in own.run("models", "recalibrate", "v2", "--date", DAY).output
    own.configure(shadow=["v3"])
    own.succeed("score", "--date", DAY, "--input", "moved.csv", "--model-version", "v4")
    after = in_scope(own)
    assert before.pd.mean() < 0.8 * before.defaulted.mean()
    assert after.pd.mean() == pytest.approx(after.defaulted.mean(), rel=0.02)
    assert (after.score - before.score).nunique() == 1 and np.ptp(logit(after.pd) - logit(before.pd)) < 1e-9
    assert in_scope(own, "shadow_scores").score.equals(after.score)
    pd.testing.assert_frame_equal(own.query("select feature, psi from drift"), drift)
    assert "have no back-test" in own.run("models", "recalibrate", "v1", "--date", DAY).output


def test_swap_sets_from_a_shadow_and_from_stored_inputs(own):
    a, b = joined(own), joined(own, "shadow_scores")
    was, now = a.decision == "approve", b.decision == "approve"
    members = [was & now, ~was & now, was & ~now, ~was & ~now]
    expected = [[each.sum(), b.pd[each].mean(), a.defaulted[each].mean()] for each in members]
    own.succeed("models", "revise", "v2")
    for name, source in (("v2", "shadow_scores"), ("v3", "inputs")):
        assert source in own.succeed("models", "compare", "v1", name, "--date", DAY, "-o", "changed.csv")
        found = own.query(f"select accounts, mean_pd_b, bad_rate from swap_sets where version_b = '{name}'")
        np.testing.assert_allclose(found, expected)
        moves = own.query(f"from swap_grades where version_b = '{name}'").set_index(["grade_a", "grade_b"])
        assert moves.accounts.to_dict() == a.groupby([a.grade, b.grade]).size().to_dict()
        changed = pd.read_csv(own.folder / "changed.csv", dtype=str)
        assert changed.account_id.tolist() == a.account_id[a.decision != b.decision].tolist()
        assert "swapped out" in (own.config.warehouse / f"reports/compare-v1-{name}-{DAY}.html").read_text()
    assert own.query("select swapped_in, swapped_out from shadow_summary").iloc[0].tolist() == [
        each.sum() for each in members[1:3]
    ]
    assert own.query("from swap_summary").auc.tolist() == pytest.approx(
        [roc_auc_score(a.defaulted, -a.score)] * 4
    )


def test_no_shadow_can_block_or_alter_the_night(own, monkeypatch):
    def tables():
        return [
            own.query(f"select columns(c -> c not in ('run_id', 'source_file')) from {name} order by 1")
            for name in ("scores", "inputs", "rejects")
        ]

    before = tables()
    for column in ("absent", "smudged"):
        rule = {"name": "own", "when": f"{column} > 0", "then": "refuse"}
        own.configure(columns={column: "numeric"}, decision={"rules": [rule]})
        own.succeed("models", "revise", "v1")
    for _ in range(2):
        own.succeed("models", "revise", "v1")
    (own.config.warehouse / "models/v5/model.json").write_text("{")
    assert "lack absent" in own.run("models", "compare", "v1", "v3", "--date", DAY).output
    own.configure(shadow=["v1", 2, "v3", "v4", "v5", "v6", "v9"])
    frame = drop().assign(smudged="0")
    frame.loc[frame.index[frame.status == "open"][-3:], "smudged"] = "x"
    own.write_drop(DAY, frame)
    score, calls = batches.BatchScorer.__call__, []

    def fails_later(self, *given):
        calls.append(self.version)
        if self.version == "v6" and calls.count("v6") > 1:
            raise MemoryError("No room")
        return score(self, *given)

    monkeypatch.setattr(batches.BatchScorer, "__call__", fails_later)
    monkeypatch.setattr("scorehouse.jobs.engines.dataset._BATCH_ROWS", 600)
    monkeypatch.setattr("scorehouse.jobs.scoring.shadows._PART_ROWS", 1)
    said = own.succeed(*SCORE)
    assert calls.count("v1") == 2 and all(map(pd.DataFrame.equals, before, tables()))
    scored = own.query("select model_version, count(*) from shadow_scores group by 1")
    assert dict(scored.to_numpy()) == {"v2": len(before[0]), "v4": len(before[0]) - 3}
    for expected in (
        "lacks the column 'absent'",
        "smudged is not a number",
        "v5 was not",
        "No room",
        "no model v9",
    ):
        assert expected in said

    # A fault in the file itself, in a column that only a shadow reads.
    monkeypatch.undo()
    frame.assign(smudged=np.arange(len(frame))).to_parquet(
        path := own.folder / "drop.parquet", compression=None
    )
    chunk = pq.read_metadata(path).row_group(0).column(frame.shape[1] - 1)
    with path.open("r+b") as file:
        file.seek(chunk.dictionary_page_offset)
        file.write(b"\xff" * 40)
    assert "The shadow v4 was not scored" in own.succeed(*SCORE, "--input", path)
    assert before[0].equals(tables()[0])


def test_retraining_puts_its_challenger_in_shadow(own):
    own.configure(shadow=[], retraining={"shadow": True})
    assert "v3 is scored in shadow" in retrain_models(ENGINE, own.warehouse, own.config).conclusion
    own.configure(shadow=["v9"])
    assert "The shadow v9 was not scored" in own.succeed("backfill", "--from", DAY, "--to", DAY, "--force")
    assert set(own.query("from shadow_scores").model_version) == {"v3"}


def test_accounts_out_of_scope_are_rejected_outside_the_gates_limit(night, own):
    rejects, frame = night.query("from rejects"), drop()
    assert set(rejects.cause) == {"out of scope"}
    assert set(rejects.account_id) == set(frame.account_id[frame.status == "closed"])
    # Eleven bad rows are under 1% of the file, but not of the accounts in scope.
    frame.loc[frame.index[frame.status == "open"][:11], "enquiries"] = "n/k"
    own.write_drop(DAY, frame)
    assert "At most 1% of rows are rejected" in own.run(*SCORE).output
    own.write_drop(DAY, frame.assign(status=None))
    assert "is out of scope. Check `portfolio.filter`" in own.run(*SCORE).output


def test_accounts_that_fail_the_history_filter_are_flagged_and_tested_apart(night):
    rows = joined(night)
    outside = ~(rows.late_payments < 3)
    assert outside.any() and rows["flags"].str.contains("out_of_scope", na=False).equals(outside)
    assert joined(night, "shadow_scores")["flags"].str.contains("out_of_scope", na=False).equals(outside)
    for table, chosen in (
        ("backtests", ~outside),
        ("backtest_segments where column_name = '(scope)'", outside),
    ):
        found = night.query(f"select accounts, mean_pd, bad_rate from {table}").iloc[0].tolist()
        assert found == pytest.approx([chosen.sum(), rows.pd[chosen].mean(), rows.defaulted[chosen].mean()])


def test_figures_by_segment_and_protected_group(night):
    def by_branch(rows):
        return rows.groupby(rows.branch.str.title().fillna("(missing)"))

    def weighted(rows, column):
        return np.average(rows[column], weights=rows.loan_amount)

    rows = joined(night)
    kept = night.query("from attributes order by account_id")
    assert (
        kept.branch.tolist() == rows.branch.tolist()
        and kept.loan_amount.tolist() == rows.loan_amount.tolist()
    )
    np.testing.assert_allclose(
        night.query(
            "select accounts, approval_rate, exposure_weighted_pd, expected_loss from segment_summary order by label"
        ),
        [
            [len(own), own.decision.eq("approve").mean(), weighted(own, "pd"), own.pd @ own.loan_amount / 2]
            for _, own in by_branch(rows)
        ],
    )
    np.testing.assert_allclose(
        night.query(
            "select mean_pd, auc, exposure_weighted_bad_rate from backtest_segments "
            "where column_name = 'branch' order by label"
        ),
        [
            [own.pd.mean(), roc_auc_score(own.defaulted, -own.score), weighted(own, "defaulted")]
            for _, own in by_branch(in_scope(night))
        ],
    )
    rates = rows.decision.eq("approve").groupby(rows.sex).mean()
    assert night.query("from group_approvals").approval_ratio.tolist() == pytest.approx(rates / rates.max())
    pages = "".join(path.read_text() for path in night.config.warehouse.glob("reports/[mb][oa][nc]*.html"))
    assert pages.count("<h2>By branch") == 2 and "<h2>In shadow" in pages and "<h2>Out of scope" in pages


def test_a_jump_in_a_rule_and_a_gap_between_groups_are_raised(own):
    frame = drop()
    frame.loc[frame.index[frame.sex == frame.sex[0]][:300], "bankruptcies"] = 1
    own.write_drop("2026-02-01", frame)
    said = own.succeed("score", "--date", "2026-02-01", "--no-monitor", "--accept", "A test")
    assert "The rule bankrupt decided" in said and f"with sex {frame.sex[0]} are approved 0." in said


def test_the_new_tables_are_replaced_rolled_back_and_retained_with_the_others(own):
    before = own.published()
    own.configure(shadow=[], segments=[], portfolio={"keep": []})
    own.write_drop(DAY, drop().drop(columns="sex"))
    own.succeed(*SCORE)
    for table in ("shadow_scores", "shadow_summary", "attributes", "segment_summary", "group_approvals"):
        assert own.query(f"from {table}").empty
    own.succeed("rollback", "--date", DAY)
    assert own.published() == before
    apply_retention(own.warehouse.layout, Retention(inputs_days=1), datetime.now(UTC) + timedelta(2))
    assert own.query("from attributes").empty and len(own.query("from shadow_scores"))

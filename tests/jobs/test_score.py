import json
import os
import subprocess
import sys

import numpy as np
import pandas as pd
import pyarrow.parquet as pq
import pytest

from scorehouse.jobs.counts import DateCounts
from scorehouse.jobs.engines.java import require_java
from scorehouse.jobs.errors import ScorehouseError
from scorehouse.jobs.ingest.formats.lines import TextPiece
from scorehouse.jobs.scoring import score
from scorehouse.jobs.warehouse.tables import DATED_TABLES
from scorehouse.jobs.warehouse.wording import wording_of
from tests.portfolio import SCOREHOUSE, accounts

DATE = "2026-01-31"


def test_published_scores_equal_the_model_on_the_driver(scored):
    frame = accounts().eval("loan_to_income = loan_amount / income")
    version = scored.warehouse.models.load("v1")
    wording = wording_of(version)
    outcomes, reasons, _ = version.scorer.explained_outcomes(version.scorer.model.encode(frame), wording)
    scores = scored.query("from scores order by account_id")
    assert scores.account_id.tolist() == frame.account_id.tolist()
    assert scores.pd.tolist() == pytest.approx(outcomes.pd, rel=1e-12)
    assert scores.score.tolist() == outcomes.score.tolist()
    assert (
        scores.filter(like="reason").to_numpy().tolist() == np.array([*wording.texts, None])[reasons].tolist()
    )
    # A PD of 1/6 is odds of 5 to 1, which is 533.6 points; and likewise for each grade's limit.
    assert scores.decision.tolist() == np.where(scores.score < 534, "refuse", "approve").tolist()
    assert (
        scores.grade
        == pd.cut(scores.score, [-1, 508, 534, 557, 578, 599, 619, 999], labels=list("GFEDCBA")).astype(str)
    ).all()
    assert scores.expected_loss.tolist() == pytest.approx(scores.pd * 0.5 * frame.loan_amount)


@pytest.mark.parametrize("table", ["scores", "rejects"])
def test_tables_are_plain_parquet_of_the_fixed_schema(scored, table):
    files = list((scored.config.warehouse / table).rglob("*.*"))
    assert files
    for path in files:
        assert scored.query("select run_id from scores").run_id[0] in path.name
        schema = pq.read_schema(path)
        assert (schema.names, schema.types) == (DATED_TABLES[table].names, DATED_TABLES[table].types)


def test_a_score_ignores_its_neighbours_and_the_live_config_and_every_row_is_accounted_for(scored):
    before = scored.query("select account_id, pd, score, grade, decision from scores").set_index("account_id")
    frame = accounts().astype({"income": object})
    frame.loc[0, "income"] = "plenty"
    frame.loc[1, "account_id"] = frame.account_id[2]
    frame.loc[3, "purpose"], frame.loc[4, "utilisation"] = "yacht", 50
    frame.loc[5:20, "housing"] = "castle"
    scored.write_drop(
        DATE, frame.sample(frac=1, random_state=0).iloc[:, ::-1].assign(extra=1).drop(columns="sex")
    )
    scored.configure(
        scaling={"pdo": 50}, decision={"cutoff": 900}, columns={"loan_to_income": {"expression": "1"}}
    )
    output = scored.succeed("score", "--date", DATE)
    assert "497 scored by v1, 3 rejected" in output
    after = scored.query("from scores order by account_id").set_index("account_id")
    untouched = frame.account_id[21:]
    pd.testing.assert_frame_equal(after.loc[untouched, before.columns], before.loc[untouched])
    assert after["flags"].tolist()[:2] == ["unseen:purpose", "out_of_range:utilisation"]
    assert sorted(scored.query("from rejects").cause) == [
        "income is not a number",
        "repeated key",
        "repeated key",
    ]


@pytest.mark.parametrize(
    ("drop", "message"),
    [
        (accounts()[:0], "is empty"),
        (accounts().drop(columns="utilisation"), "lacks the column 'utilisation'"),
        (
            accounts().assign(late_payments=["many"] * 6 + [0] * 494),
            "6 rejected: late_payments is not a number",
        ),
        (
            accounts().assign(utilisation=[None] * 101 + [0.5] * 399),
            "utilisation: 101 of 500 rows are missing",
        ),
        (accounts(449), "found 449, against min_value 450"),
    ],
    ids=["empty", "column", "rejects", "missing", "short"],
)
def test_a_blocked_drop_leaves_what_is_published_untouched(scored, drop, message):
    before = scored.published()
    scored.write_drop(DATE, drop)
    result = scored.run("score", "--date", DATE)
    assert (result.status, message in result.output) == (3, True), result.output
    assert scored.published() == before
    by_suite = "from validations where blocking and not success and expectation <> 'column_is_intact'"
    assert len(scored.query(by_suite)) == 1


def test_the_control_count_and_an_edited_suite_are_obeyed(scored):
    scored.configure(portfolio={"control_count": "drops/{date}.count"})
    (scored.folder / f"drops/{DATE}.count").write_text("501\n")
    suite = json.loads((scored.folder / "suite.json").read_text())
    suite["expectations"].append(
        {"type": "expect_column_values_to_be_in_set", "kwargs": {"column": "sex", "value_set": ["F"]}}
    )
    (scored.folder / "suite.json").write_text(json.dumps(suite))
    result = scored.run("validate", "--date", DATE)
    assert result.status == 3
    assert all(part in result.output for part in ("against value 501", "sex: ", "such as m", "suite.json")), (
        result.output
    )


def test_a_drop_that_changes_after_the_gate_is_not_published(scored, monkeypatch):
    before, stage_scores = scored.published(), score.stage_scores

    def overwrite_then_apply(*arguments):
        scored.write_drop(DATE, accounts(seed=2))
        return stage_scores(*arguments)

    monkeypatch.setattr(score, "stage_scores", overwrite_then_apply)
    result = scored.run("score", "--date", DATE)
    assert (result.status, "changed while it was being read" in result.output) == (3, True), result.output
    assert scored.published() == before


def test_scoring_needs_a_model(untrained):
    untrained.write_drop(DATE)
    result = untrained.run("score", "--date", DATE)
    assert (result.status, "Run `scorehouse train` first" in result.output) == (2, True)


def test_only_spark_needs_java(scored):
    def run():
        environment = {"JAVA_HOME": str(scored.folder), "PYTHONPATH": os.environ.get("PYTHONPATH", "")}
        command = [SCOREHOUSE, "score", "--date", DATE, "--no-monitor"]
        return subprocess.run(command, cwd=scored.folder, env=environment, capture_output=True, text=True)

    assert run().returncode == 0
    before = scored.published()
    scored.configure(engine="spark")
    assert "Error: Spark needs Java 17 to 22, and there is none under" in run().stderr
    assert scored.published() == before


@pytest.mark.parametrize("version", [11, 23])
def test_a_java_that_spark_cannot_run_on_is_named(tmp_path, monkeypatch, version):
    (java := tmp_path / "bin/java").parent.mkdir()
    java.write_text(f"#!/bin/sh\necho 'openjdk version \"{version}.0.1\"' >&2\n")
    java.chmod(0o755)
    monkeypatch.setenv("JAVA_HOME", str(tmp_path))
    monkeypatch.setattr(sys, "prefix", str(tmp_path))
    with pytest.raises(ScorehouseError, match=f"needs Java 17 to 22, and there is Java {version} under"):
        require_java()


def test_a_hint_names_the_setting_as_it_stands_in_the_config(trained):
    accounts().to_csv(trained.folder / "drops" / f"{DATE}.csv", header=False, index=False)
    result = trained.run("score", "--date", DATE)
    assert (result.status, "`portfolio.csv.names`" in result.output) == (3, True), result.output


def test_a_column_named_like_one_of_our_own_is_refused(trained):
    trained.configure(columns={"__label": {"expression": "income / 12"}})
    result = trained.run("train")
    assert (result.status, "'__label' is one of Scorehouse's own" in result.output) == (2, True)


def test_a_night_reads_its_keys_and_then_its_rows_and_nothing_more(trained, monkeypatch):
    widths, read = [], TextPiece.read
    monkeypatch.setattr(TextPiece, "read", lambda *given: widths.append(len(given[1])) or read(*given))
    monkeypatch.setattr(
        TextPiece, "head", lambda piece, head=TextPiece.head: (head(piece), widths.clear())[0]
    )
    monkeypatch.delattr(DateCounts, "of_tables")
    trained.write_drop(DATE)
    trained.succeed("score", "--date", DATE)
    assert len(widths) == 2 and widths[0] == 1 and len(trained.query("from drift"))


def test_a_night_loads_no_library_that_it_can_do_without_and_leaves_no_process(trained):
    trained.write_drop(
        DATE, accounts().assign(utilisation=lambda rows: rows.utilisation + (rows.index < 25) * 2)
    )
    command = """
import atexit, psutil, sys
from scorehouse.jobs.cli import main
unused = {"great_expectations", "pyspark", "xgboost", "numba"}
atexit.register(lambda: print("left:", unused & set(sys.modules), psutil.Process().children()))
main()
"""
    done = subprocess.run(
        [sys.executable, "-c", command, "score", "--date", DATE],
        cwd=trained.folder,
        capture_output=True,
        text=True,
    )
    assert (done.returncode, done.stdout.splitlines()[-1]) == (0, "left: set() []"), done.stderr
    assert trained.query("from validations where not success").unexpected_rows.tolist() == [25]

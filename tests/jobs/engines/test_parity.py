"""Every command gives the same on both engines."""

import json

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest

from scorehouse.jobs.demo import generator
from scorehouse.jobs.engines.embedded import EmbeddedEngine
from scorehouse.jobs.engines.spark import SparkEngine
from scorehouse.jobs.ingest.hashing import xxhash64
from tests.jobs.test_suites import CASES, DROP, write_suite
from tests.portfolio import Portfolio, accounts

FIRST, SECOND, BROKEN = "2026-01-31", "2026-02-01", "2026-02-02"
OWN_CHECKS = [
    ("column_values_to_match_regex", {"column": "account_id", "regex": "^0{3}1"}),
    ("column_mean_to_be_between", {"column": "late_payments", "max_value": 0.1}),
    ("column_values_to_be_unique", {"column": "account_id"}),
    ("column_values_to_be_between", {"column": "age", "min_value": 30, "row_condition": "housing = 'Own'"}),
]
# What differs from one run to the next, on one engine too.
OF_THE_RUN = ("run_id", "path", "source", "source_file", "seconds", "_at")


def saved(frame, path):
    """Text is one file. Parquet is a folder of two, with the key as a number's text."""
    if path.suffix == ".csv":
        frame.to_csv(path, index=False, sep=";", decimal=",")
    else:
        path.mkdir()
        for number, part in enumerate((frame[:170], frame[170:])):
            part.to_parquet(path / f"{number}.parquet", index=False)


def drop(seed):
    frame = accounts(600, seed, first_id=100_000 + 10 * seed).astype({"enquiries": str})
    frame.loc[3, "enquiries"], frame.loc[4, "purpose"], frame.loc[400, "account_id"] = (
        "some",
        "yacht",
        frame.account_id[5],
    )
    return frame


def every_command(folder, engine, monkeypatch):
    """The history and the drops are text up to the first night, and Parquet from then on."""
    folder.mkdir()
    portfolio, loans = Portfolio(folder), generator.history(1200, seed=0)
    # Some accounts have a second loan, so that the holdout needs its join.
    loans.loc[900:, "account_id"] = loans.account_id[:300].to_numpy()
    for name in ("history.csv", "history"):
        saved(loans, folder / name)
    with monkeypatch.context() as patch:
        patch.setenv("PYSPARK_SUBMIT_ARGS", "--master local[2]" * (engine == "spark"))
        options = ("--target", "defaulted", "--bad", 1, "--id", "account_id", "--date", "issued")
        said = portfolio.succeed("init", "history.csv", *options) + (folder / "suite.json").read_text()
    rule = {"name": "stretched", "when": "ratio > 0.5", "then": "refuse", "reason": "Too large a loan"}
    portfolio.configure(
        engine=engine,
        features=["utilisation", "enquiries", "months_since_delinquency", "purpose", "ratio", "kind"],
        models={"xgboost": {"trees": 20, "depth": 2}},
        history={"filter": "purpose <> 'education'", "outcome_window": "1 month"},
        portfolio={"path": "{date}.csv", "filter": "age < 70", "keep": ["income"]},
        columns={
            "ratio": {"expression": "round(loan_amount / income, 3)", "force": True},
            "kind": {"expression": "concat(housing, if(utilisation > 0.7, ' high', ''))", "type": "category"},
        },
        expected_loss={"lgd": "if(housing = 'rent', 0.6, 0.35)", "exposure": "loan_amount"},
        decision={"rules": [rule]},
        segments=["housing"],
        shadow=["v2"],
    )
    saved(drop(1), folder / f"{FIRST}.csv")
    saved(drop(2), folder / SECOND)
    saved(drop(3).eval("income = income * 100"), folder / BROKEN)
    saved(drop(1)[["account_id"]].assign(defaulted=np.arange(600) % 9 // 8), folder / "outcomes.csv")

    portfolio.succeed("train")
    portfolio.configure(decision={"cutoff": 560, "rules": []})
    portfolio.succeed("models", "revise", "v1")
    # All commands share one gate, so one night with a user's own checks is enough.
    suite, drafted = folder / "suite.json", json.loads((folder / "suite.json").read_text())
    own = [{"type": f"expect_{kind}", "kwargs": kwargs, "severity": "warning"} for kind, kwargs in OWN_CHECKS]
    suite.write_text(json.dumps({"expectations": [*drafted["expectations"], *own]}))
    portfolio.succeed("score", "--date", FIRST, "--no-monitor")
    suite.write_text(json.dumps(drafted))
    portfolio.succeed("monitor", "--date", FIRST)
    portfolio.configure(portfolio={"path": "{date}"}, history={"path": "history"})
    assert portfolio.run("backfill", "--from", SECOND, "--to", BROKEN).status == 3
    for command in [
        ["backtest", "--date", FIRST, "--outcomes", "outcomes.csv"],
        ["models", "recalibrate", "v1", "--date", FIRST],
        ["models", "compare", "v2", "v3", "--date", FIRST],
        ["validate"],
        ["profile"],
        ["screen"],
        ["retrain", "--model", "xgboost"],
        ["compare", "--model", "scorecard", "--folds", 2, "--repeats", 1],
    ]:
        portfolio.succeed(*command)
    return portfolio, said


def contents(portfolio):
    tables = {}
    for name in portfolio.query("show tables").name:
        rows = portfolio.query(f"from {name}")
        rows = rows[[each for each in rows if not each.endswith(OF_THE_RUN)]]
        if name == "runs":
            rows = rows.drop(columns="message")
        if name == "validations":
            # Engines go through the rows in their own order, for a mean and for examples.
            rows["detail"] = rows["detail"].str.replace(
                r"(?<=\.\d{9})\d+|such as.*Expected: expect_", "", regex=True
            )
        tables[name] = rows.sort_values(list(rows), ignore_index=True)
    return tables


@pytest.mark.deployment
def test_every_command_stores_the_same_on_both_engines(spark, tmp_path, monkeypatch):
    spark_tasks, on_spark = [], SparkEngine.map
    monkeypatch.setattr(SparkEngine, "map", lambda *given: spark_tasks.append(1) or on_spark(*given))
    embedded, said = every_command(tmp_path / "embedded", "embedded", monkeypatch)
    assert not spark_tasks
    sparked, said_on_spark = every_command(tmp_path / "spark", "spark", monkeypatch)
    assert spark_tasks and said == said_on_spark

    here, there = contents(embedded), contents(sparked)
    out_of_scope = here["rejects"].cause.eq("out of scope").sum()
    assert (
        len(here["scores"]) + out_of_scope >= 2 * 597 and len(here["scores"]) + len(here["rejects"]) == 1200
    )
    of_policy = ("shadow_scores", "attributes", "rule_counts", "segment_summary", "swap_sets")
    assert out_of_scope and all(len(here[name]) for name in of_policy)
    for name, rows in here.items():
        exact = name in (
            "scores",
            "shadow_scores",
            "attributes",
            "inputs",
            "rejects",
            "validations",
            "profile",
            "drift",
        )
        pd.testing.assert_frame_equal(rows, there[name], check_exact=exact, rtol=1e-12, obj=name)
    for file in embedded.config.warehouse.glob("models/v*/*.json"):
        ours, theirs = (
            json.loads(each.read_text())
            for each in (file, sparked.folder / file.relative_to(embedded.folder))
        )
        assert ours | {"created_at": 0, "run_id": 0} == theirs | {"created_at": 0, "run_id": 0}


def test_a_users_expectations_find_the_same_on_both_engines(spark, trained):
    write_suite(trained, *CASES, severity="warning")
    drop = trained.write_drop("any", DROP)
    said = []
    for engine in ("embedded", "spark"):
        trained.configure(engine=engine)
        said.append(trained.succeed("validate", "--input", drop))
    assert said[0] == said[1]


def test_an_expression_that_only_spark_computes_moves_a_command_there_and_says_so(spark, trained):
    trained.configure(columns={"strain": {"expression": "exp(utilisation) % 2 -- odd", "force": True}})
    assert trained.succeed("train", "--promote").count("so this runs on Spark") == 1
    trained.write_drop(FIRST)
    trained.succeed("score", "--date", FIRST, "--model-version", "v2", "--no-monitor")
    strain = trained.query("select strain from inputs order by account_id").strain
    assert strain.tolist() == pytest.approx(np.exp(accounts().utilisation) % 2)

    trained.configure(engine="embedded")
    result = trained.run("train")
    assert (result.status, "Only Spark computes columns.strain.expression" in result.output) == (2, True)
    trained.configure(engine="spark", columns={"strain": {"expression": "no_such_function(age)"}})
    assert "columns.strain.expression: Spark cannot compute" in trained.run("profile").output


def test_both_engines_read_a_path_as_it_is_written(spark, tmp_path):
    (folder := tmp_path / "w[1]: *?{a,b} %20").mkdir()
    pd.DataFrame({"a": [7]}).to_parquet(folder / "rows.parquet")
    for engine in (EmbeddedEngine(), SparkEngine(spark)):
        assert engine.query("select a from t", {"t": [folder / "rows.parquet"]}, folder).to_pylist() == [
            {"a": 7}
        ]


def test_the_hash_is_sparks_own(spark):
    random = np.random.default_rng(0)
    texts = ["".join(random.choice(list("09azé中"), length)) for length in range(120)]
    table = pa.table(
        {
            "text": [None, *texts],
            "number": [-0.0, np.inf, None, *random.normal(size=118)],
            "day": pa.array([None, *random.integers(-9000, 90_000, 120)], pa.int32()).cast(pa.date32()),
            "label": pa.array(random.integers(-3, 3, 121), pa.int32()),
            "flag": random.random(121) < 0.5,
        }
    )
    hashed = spark.createDataFrame(table).selectExpr("xxhash64(*)", "xxhash64(text)").toArrow()
    assert xxhash64(*table.columns).view(np.int64).tolist() == hashed[0].to_pylist()
    assert xxhash64(table["text"][50:]).view(np.int64).tolist() == hashed[1].to_pylist()[50:]

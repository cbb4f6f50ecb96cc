"""Makes `format-1.tar.xz`: a synthetic portfolio as commit 504fd50 stored it, and what that commit said of it.

Run it from a checkout of that commit, with the checkout on PYTHONPATH:

    python make_format_1.py /portfolio format-1.tar.xz

The tables record absolute paths, so the folder should have a name that belongs to no machine or person.
"""

import json
import shutil
import sys
import tarfile
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd
from jobs.spark.session import spark_session

from credit_models.kinds import KINDS
from jobs.config.operations import SparkSettings
from jobs.demo import generator
from tests.portfolio import Portfolio, accounts

DATES = ["2026-01-31", "2026-02-28", "2026-03-31", "2026-04-30"]
ROWS = 300


def drop(seed):
    frame = accounts(ROWS, seed).astype({"income": object})
    frame.loc[0, "income"] = "plenty"
    frame.loc[1, "purpose"], frame.loc[2, "utilisation"], frame.loc[3, "age"] = "yacht", 9, np.nan
    frame.loc[4, "loan_amount"] = -500
    return frame.assign(full_name="Name " + frame.account_id, national_id="ID-" + frame.account_id)


def train(portfolio):
    generator.history(2500, seed=0).to_csv(portfolio.folder / "loans.csv", index=False)
    portfolio.succeed("init", "loans.csv", "--target", "defaulted", "--bad", "1", "--exclude", "loss_amount")
    portfolio.configure(
        key="account_id",
        columns={
            "loan_to_income": {"expression": "loan_amount / income", "reason": "Loan large for the income"},
            "strain": {"expression": "exp(utilisation) + enquiries % 3", "force": True},
        },
        expected_loss={"lgd": 0.5, "exposure": "loan_amount"},
    )
    for kind in KINDS:
        portfolio.succeed("train", "--model", kind)
    config = portfolio.folder / "scorehouse.yaml"
    plain = config.read_text()
    portfolio.configure(preparation={"impute": "median"}, population_bad_rate=0.05, decision={"cutoff": 560})
    portfolio.succeed("train")
    config.write_text(plain)
    portfolio.configure(target={"loss_rate": "loss_amount / loan_amount"})
    portfolio.succeed("train", "--model", "xgboost")
    config.write_text(plain)


def score(portfolio):
    (portfolio.folder / "drops").mkdir(exist_ok=True)
    portfolio.succeed("models", "promote", "v2", "--effective", DATES[1])
    portfolio.succeed("models", "promote", "v13", "--effective", DATES[3])
    for seed, date in enumerate(DATES, start=1):
        portfolio.write_drop(date, drop(seed))
        portfolio.succeed("score", "--date", date)
    drop(12).to_csv(portfolio.folder / "correction.csv", index=False)
    portfolio.succeed("score", "--date", DATES[1], "--input", "correction.csv")
    portfolio.succeed("score", "--date", DATES[2], "--model-version", "v4")
    portfolio.succeed("rollback", "--date", DATES[2])
    frame, true_pd = generator.borrowers(ROWS, 1, first_id=100_001)
    outcomes = frame[["account_id"]].assign(defaulted=1 * (np.random.default_rng(0).random(ROWS) < true_pd))
    outcomes.to_csv(portfolio.folder / "outcomes.csv", index=False)
    portfolio.succeed("backtest", "--date", DATES[0], "--outcomes", "outcomes.csv")


def record(portfolio, spare):
    """Each version scores one drop in a spare copy, so that the fixture holds only its own dates."""
    expected = portfolio.folder / "expected"
    expected.mkdir()
    tables = portfolio.query("show tables").name
    rows = {name: len(portfolio.query(f"from {name}")) for name in tables}
    explained = {date: portfolio.succeed("explain", "000100010", "--date", date) for date in DATES}
    (expected / "said.json").write_text(json.dumps({"rows": rows, "explained": explained}, indent=1))
    portfolio.query("from scores order by as_of_date, account_id").to_csv(
        expected / "published.csv", index=False
    )
    drop(20).to_csv(expected / "drop.csv", index=False)
    copy, scores = portfolio.copy_to(spare), []
    for version in copy.warehouse.models.versions():
        options = ("--input", "expected/drop.csv", "--model-version", version, "--no-monitor")
        copy.succeed("score", "--date", "2026-05-31", *options)
        scores.append(
            copy.query("select * exclude (run_id, as_of_date) from scores where month(as_of_date) = 5")
        )
    pd.concat(scores).to_csv(expected / "scores.csv", index=False)


def anonymous(member):
    member.uid, member.gid, member.uname, member.gname = 0, 0, "", ""
    return member


def main(folder, archive):
    folder.mkdir()
    portfolio, scratch = Portfolio(folder), Path(tempfile.mkdtemp())
    with spark_session(SparkSettings(settings={"spark.sql.shuffle.partitions": "2"}), scratch / "spark.log"):
        train(portfolio)
        score(portfolio)
        record(portfolio, scratch / "spare")
    for name in ("logs", "reports"):
        shutil.rmtree(folder / "warehouse" / name, ignore_errors=True)
    with tarfile.open(archive, "w:xz") as tar:
        tar.add(folder, ".", filter=anonymous)


if __name__ == "__main__":
    main(*map(Path, sys.argv[1:]))

"""The gate watches the columns that only a rule or a derived column reads."""

import numpy as np
import pandas as pd
import pytest

from tests.jobs.test_broken_drops import DATE, NEXT, failed, refusal
from tests.portfolio import Portfolio, accounts


def with_flags(frame):
    place = np.arange(len(frame))
    flags = {
        "status": np.select([place % 25 == 0, place % 4 == 0], ["Bankrupt", "dormant"], "open"),
        "fraud": np.where(place % 23 == 0, "yes", "no"),
        "region": np.where(place % 2, "north", "south"),
    }
    return frame.assign(**flags)


@pytest.fixture(scope="module")
def ruled(tmp_path_factory):
    portfolio = Portfolio.synthetic(tmp_path_factory.mktemp("ruled"), rows=1500)
    history = portfolio.folder / "history.csv"
    with_flags(pd.read_csv(history, dtype=str)).to_csv(history, index=False)
    conditions = {"bust": "status = 'bankrupt' or court > 0", "fraud": "fraud"}
    portfolio.configure(
        columns={"status": "category", "fraud": "boolean", "region": "category", "court": "numeric"}
        | {"cost": {"expression": "if(region = 'north', 0.5, 0.4)"}},
        exclude=["loss_amount", "status", "fraud", "region", "court", "cost"],
        expected_loss={"lgd": "cost", "exposure": "loan_amount"},
        decision={
            "rules": [
                {"name": name, "when": when, "then": "refuse", "reason": name}
                for name, when in conditions.items()
            ]
        },
    )
    portfolio.succeed("train")
    return portfolio


def recoded(frame):
    return frame.replace({"status": {"Bankrupt": "BK"}, "region": {"north": "N"}}).assign(fraud="no")


def drop(seed):
    return with_flags(accounts(800, seed)).assign(court=0)


def test_a_recoded_value_cannot_silence_a_rule(ruled, tmp_path):
    portfolio = ruled.copy_to(tmp_path)
    portfolio.write_drop(DATE, drop(1))
    portfolio.succeed("score", "--date", DATE, "--no-monitor")
    portfolio.write_drop(NEXT, recoded(drop(2)))
    refusal(portfolio, "score", "--date", NEXT)
    assert set(found := failed(portfolio)) == {"status", "fraud", "region"}
    assert f"'bankrupt' was 4.0% on {DATE}, and is now 0.0%" in found["status"]


def test_the_first_night_has_the_history_to_go_by(ruled, tmp_path):
    portfolio = ruled.copy_to(tmp_path)
    portfolio.write_drop(DATE, recoded(drop(1)))
    refusal(portfolio, "score", "--date", DATE)
    assert set(found := failed(portfolio)) == {"status", "fraud", "region"}
    assert "'bankrupt' was 4.0% in training" in found["status"]

"""One night, scored and back-tested once."""

from unittest.mock import patch

import pytest

from scorehouse.jobs.reports.page import _templates
from scorehouse.jobs.training.train import train_model
from tests.jobs.policy.night import DAY, RULES, drop
from tests.portfolio import ENGINE, Portfolio


@pytest.fixture(scope="session")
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

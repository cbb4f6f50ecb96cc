"""Young loans, and accounts with several rows."""

import numpy as np
import pandas as pd
import pytest
from ruamel.yaml import YAML

from scorehouse.jobs.demo import generator
from scorehouse.jobs.engines.dataset import assigned
from scorehouse.jobs.errors import DataRefused
from scorehouse.jobs.ingest.names import HOLDOUT, KEY
from scorehouse.jobs.training.history import load_history
from scorehouse.jobs.training.maturity import loan_date_candidates
from scorehouse.jobs.training.unseen import unseen_by
from tests.pages import config_for
from tests.portfolio import ENGINE


def only(values):
    (value,) = values
    return value


def loaded(portfolio, more=lambda history: {}):
    """The history, and its rows' keys, dates and parts, with any more conditions as columns."""
    with portfolio.warehouse.run("train") as run:
        history = load_history(ENGINE, portfolio.config, run)
        conditions = more(history)
        marked = history.rows.then(
            lambda batch: assigned(batch, {name: each(batch) for name, each in conditions.items()})
        )
        rows = marked.select([KEY, HOLDOUT, "__date", *conditions]).collect().to_pandas()
    return history, rows.rename(columns={KEY: "key", HOLDOUT: "held", "__date": "date"})


@pytest.mark.parametrize(
    "settings",
    [{}, {"date": None}, {"outcome_window": "3 months"}],
    ids=["no window", "no date", "short window"],
)
def test_young_loans_stop_training_until_the_proposal_is_pasted(untrained, settings):
    loans = generator.history(6000, seed=0)
    age = (loans["issued"].max() - loans["issued"]).dt.days
    loans["defaulted"] *= age > np.random.default_rng(0).integers(90, 365, len(loans))
    loans.to_csv(untrained.folder / "history.csv", index=False)
    untrained.configure(history=settings, columns={"issued": "date"})
    with pytest.raises(DataRefused, match="too young to have defaulted") as refusal:
        loaded(untrained)

    untrained.configure(history=YAML(typ="safe").load(str(refusal.value).split("\n\n")[1]))
    history, _ = loaded(untrained)
    trained, held = history.sizes[:, 1] / history.sizes.sum(axis=1)
    assert held == pytest.approx(trained, rel=0.25) and history.sizes.sum() > 2500
    if not settings:
        untrained.configure(history={"outcome_window": None, "outcomes_complete": True})
        assert loaded(untrained)[0].sizes.sum() == 6000


@pytest.mark.parametrize(
    ("dates", "candidates"),
    [
        (["issue_d", "earliest_cr_line", "last_pymnt_d", "settlement_date", "reviewed"], ["issue_d"]),
        (["fecha", "date_of_birth", "first_account_opened"], ["fecha"]),
    ],
)
def test_only_a_date_that_may_start_a_loan_is_checked(tmp_path, dates, candidates):
    config = config_for(tmp_path, pd.DataFrame({"x": [1]}), [1], columns=dict.fromkeys(dates, "date"))
    assert loan_date_candidates(config) == candidates


def write_panel(portfolio, months_of):
    """1,000 accounts, each with a row in the months of 2024 that `months_of` gives for its number."""
    accounts = generator.history(1000, seed=0)
    pairs = [(number, month) for number in accounts.index for month in months_of(number)]
    numbers, months = np.transpose(pairs)
    rows = accounts.loc[numbers].assign(issued=[f"2024-{month:02d}-01" for month in months])
    rows.to_csv(portfolio.folder / "history.csv", index=False)
    return len(rows)


def every_month(number):
    return range(1, 6)


def two_months(number):
    return range(1 + number % 10, 3 + number % 10)


@pytest.mark.parametrize(
    ("months_of", "holdout", "least_kept", "least_held", "out_of_time"),
    [
        (every_month, {}, 1, 0.17, False),
        (two_months, {}, 0.95, 0.17, True),
        (lambda number: range(1 + number % 10, 11), {}, 1, 0.17, False),
        (every_month, {"expression": "issued >= '2024-04-01'"}, 0.5, 0.1, True),
        (two_months, {"expression": "issued >= '2024-09-01'"}, 0.95, 0.17, True),
    ],
    ids=["same accounts", "come and go", "come and stay", "expression on the same", "expression on passing"],
)
def test_no_account_is_on_both_sides(untrained, months_of, holdout, least_kept, least_held, out_of_time):
    count = write_panel(untrained, months_of)
    untrained.configure(holdout=holdout)
    history, rows = loaded(untrained)
    train, held = rows[~rows["held"]], rows[rows["held"]]
    assert not set(train["key"]) & set(held["key"])
    assert history.sizes.sum() == len(rows) == count - sum(history.left_out.values())
    assert len(rows) >= least_kept * count and least_held < rows["held"].mean() < 0.25
    assert (train["date"].max() < held["date"].min()) == out_of_time


def test_a_later_row_of_an_account_that_the_champion_was_fitted_on_is_not_unseen(trained):
    write_panel(trained, lambda number: [1, 2, 9, 10] if number < 800 else [9, 10])
    champion = trained.warehouse.models.load("v1").manifest
    assert "2024-02-01" < str(champion.training_dates[1]) < "2024-09-01"
    _, rows = loaded(
        trained,
        lambda history: {"new": only(unseen_by(champion, history, trained.config).values())},
    )
    assert set(rows["key"][rows["new"]].astype(int)) == set(range(801, 1001))

from dataclasses import replace

import numpy as np
import pytest

from credit_models.features import Feature
from credit_models.leakage import outcome_suspects
from credit_models.training_set import TrainingSet

ROWS = 4000
RANDOM = np.random.default_rng(0)
INCOME, LENT, NOISE = RANDOM.normal(size=(3, ROWS))
BAD = RANDOM.random(ROWS) < 1 / (1 + np.exp(1.5 + INCOME))


def suspects(allowed=(), **columns):
    columns = {"income": INCOME, **columns}
    values, keys = np.column_stack(list(columns.values())), np.arange(ROWS, dtype=np.uint64)
    data = TrainingSet(tuple(map(Feature, columns)), values, BAD.astype(int), np.ones(ROWS), keys)
    return outcome_suspects(data, allowed)


def test_honest_columns_pass():
    assert suspects(noise=NOISE, serial=np.arange(ROWS)) == {}


@pytest.mark.parametrize(
    ("column", "evidence"),
    [
        (BAD * 4 + NOISE, "out-of-fold AUC"),
        (np.where(BAD & (NOISE > 0.8), LENT, np.nan), "filled in"),
        (np.where(BAD & (NOISE > 0.8), 7, LENT > 0), "100.0% of the"),
    ],
)
def test_a_column_that_gives_the_outcome_away_is_named_unless_allowed(column, evidence):
    assert evidence in suspects(leak=column)["leak"]
    assert suspects(["leak"], leak=column) == {}


def test_a_leak_over_a_range_of_values_is_named():
    score = (700 + 25 * LENT).round()
    leaked = BAD & (NOISE > 1)
    found = suspects(score=np.where(leaked, 10 * score, score))["score"]
    low, high = 10 * score[leaked].min(), 10 * score[leaked].max()
    assert found == f"100.0% of the {leaked.sum()} rows where it is from {low:.0f} to {high:.0f} are bad"


def test_a_leak_in_the_middle_of_the_range_is_named():
    assert "is from" in suspects(leak=np.where(BAD & (NOISE > 1), LENT / 100, LENT + np.sign(LENT)))["leak"]


def test_a_leak_in_a_small_missing_bin_is_named():
    blank = BAD & (np.cumsum(BAD) <= 60)
    assert suspects(leak=np.where(blank, np.nan, LENT)) == {
        "leak": "100.0% of the 60 rows where it is missing are bad"
    }


def one_column(feature, column, bad=BAD, **more):
    keys = more.pop("keys", np.arange(len(bad))).astype(np.uint64)
    weights = more.get("loans", np.ones(len(bad)))
    return TrainingSet((feature,), column[:, None].astype(float), bad.astype(int), weights, keys, **more)


def test_a_leak_over_many_small_categories_is_named_but_their_luck_is_not():
    status = Feature("status", categorical=True, categories=tuple(map(str, range(312))))
    honest = np.random.default_rng(1).integers(0, 300, ROWS)
    assert outcome_suspects(one_column(status, honest)) == {}
    leaking = np.where(BAD & (NOISE > 0.8), 300 + honest % 12, honest)
    assert "all bad in other rows" in outcome_suspects(one_column(status, leaking))["status"]


@pytest.mark.parametrize("intercept", [-3, -1, 0])
def test_a_strong_honest_column_passes(intercept):
    random = np.random.default_rng(0)
    for _ in range(3):
        risk = random.normal(size=ROWS)
        bad = random.random(ROWS) < 1 / (1 + np.exp(-intercept - 1.6 * risk))
        assert outcome_suspects(one_column(Feature("risk"), risk, bad)) == {}


def test_one_accounts_many_rows_are_no_leak():
    data = one_column(Feature("x"), np.where(BAD & (np.cumsum(BAD) <= 80), 9.0, LENT))
    assert list(outcome_suspects(data)) == ["x"]
    assert outcome_suspects(replace(data, keys=np.where(data.values[:, 0] == 9, 0, data.keys))) == {}


def test_a_leak_in_an_aggregated_history_is_judged_by_its_loans():
    values, bad = np.array([1, 1, 2, 2, 3, 4]), np.array([0, 1, 0, 1, 1, 1])
    data = one_column(Feature("x"), values, bad, loans=np.array([900.0, 100, 800, 200, 150, 90]))
    assert outcome_suspects(data) == {"x": "100.0% of the 150 rows where it is 3 are bad"}


def test_columns_that_give_it_away_only_together_are_named():
    lent = RANDOM.uniform(0, 20, ROWS).round()
    assert {"lent", "paid"} <= set(suspects(lent=lent, paid=lent - 3 * BAD + 3 * (lent < 3) * BAD))

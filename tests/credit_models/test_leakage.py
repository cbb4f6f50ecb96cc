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


def test_columns_that_give_it_away_only_together_are_named():
    lent = RANDOM.uniform(0, 20, ROWS).round()
    assert {"lent", "paid"} <= set(suspects(lent=lent, paid=lent - 3 * BAD + 3 * (lent < 3) * BAD))

import numpy as np
import pandas as pd
import pytest

from credit_models.validation.maturity import BadRateByDate

END = pd.Timestamp("2025-12-31")
AGES = np.arange(48)[::-1]


def history(rates, loans=30_000, seed=0, good_weight=1):
    """Monthly vintages, with their true bad rates oldest first. Goods are sampled, and weighted back."""
    random, each = np.random.default_rng(seed), loans // len(AGES)
    bads = random.binomial(each, rates, len(AGES))
    goods = random.binomial(each - bads, 1 / good_weight)
    sums = {
        "goods": goods * good_weight,
        "good_squares": goods * good_weight**2,
        "bads": bads,
        "bad_squares": bads,
    }
    dates = pd.DatetimeIndex([END - pd.DateOffset(months=int(age)) for age in AGES])
    return BadRateByDate(pd.DataFrame({"loans": goods + bads, **sums}, dates))


@pytest.mark.parametrize("good_weight", [1, 5])
@pytest.mark.parametrize(
    "matured",
    [np.minimum(AGES / 18, 1), AGES >= 12, AGES >= 3, 1 - np.exp(-((AGES / 14) ** 1.6))],
    ids=["steadily", "all at a year", "all at 3 months", "in a hump"],
)
def test_young_loans_are_found_and_the_window_leaves_matured_ones(matured, good_weight):
    rates = history(0.1 * matured, good_weight=good_weight)
    assert rates.collapse()
    months = rates.curing_window(END)
    kept = matured[months <= AGES]
    assert kept[-len(kept) // 5 :].mean() > 0.85 and len(kept) >= 12
    assert not rates.aged(pd.DateOffset(months=months), END).shortfall()


@pytest.mark.parametrize(
    "rates",
    [
        np.interp(AGES, [0, 47], [0.05, 0.15]),
        np.interp(AGES, [0, 47], [0.2, 0.04]),
        np.interp(AGES, [0, 12], [0.05, 0.1]),
        np.where(AGES < 12, 0.04, 0.16),
        np.interp(AGES, [14, 24], [0.05, 0.25]),
        0.1 + 0.04 * np.sin(AGES / 2),
    ],
    ids=["long fall", "rise", "good year", "stricter policy", "after a crisis", "seasons"],
)
def test_honest_changes_pass(rates):
    assert not history(rates).collapse()


@pytest.mark.parametrize(("loans", "good_weight"), [(100, 1), (500, 1), (3000, 1), (3000, 10)])
def test_noise_in_a_small_history_passes(loans, good_weight):
    assert not any(history(0.06, loans, seed, good_weight).collapse() for seed in range(25))


def test_a_window_that_is_too_short_leaves_a_shortfall():
    kept = history(0.1 * np.minimum(AGES / 24, 1)).aged(pd.DateOffset(months=9), END)
    assert kept.shortfall() and not kept.collapse()


def test_a_book_that_grew_fast_still_gets_a_window():
    table = history(0.1 * (AGES >= 24)).table
    grown = BadRateByDate(table.mul(np.where(AGES < 24, 20, 1), axis=0))
    assert grown.curing_window(END) in (24, 30)

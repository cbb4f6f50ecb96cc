"""Seeded synthetic credit cards that open, fall into arrears, recover, close and are written off."""

from collections.abc import Iterator
from datetime import date

import numpy as np
import pandas as pd
from scipy.special import expit

from credit_models.behaviour.calendar import month_end

_WRITTEN_OFF_AT, _CLOSING = 180, 0.008
# Months before the first snapshot, in which the book settles.
_RUN_IN = 8


def card_snapshots(accounts: int, months: int, last: date, seed: int = 0) -> Iterator[pd.DataFrame]:
    """One for each month's end up to `last`. A new account takes the place of each that leaves."""
    random, days = np.random.default_rng(seed), np.datetime64(last, "M") - np.arange(months + _RUN_IN)[::-1]
    book = _opened(random, 0, days[0] - random.integers(0, 48, accounts))
    numbered = accounts
    for step, month in enumerate(days):
        book = _a_month_on(
            random, book, (month - book["opened"].to_numpy().astype("datetime64[M]")).astype(int)
        )
        if step >= _RUN_IN:
            yield book.drop(columns=["habit", "strain"]).assign(
                account_id=np.strings.zfill(book["account_id"].to_numpy().astype(str), 9),
                opened=book["opened"].dt.date,
                month_end=month_end(month).item(),
            )
        leaving = (book["dpd"] >= _WRITTEN_OFF_AT) | (
            (book["dpd"] == 0) & (random.random(accounts) < _CLOSING)
        )
        new = _opened(random, numbered, np.full(leaving.sum(), month + 1))
        book, numbered = pd.concat([book[~leaving], new], ignore_index=True), numbered + len(new)


def _opened(random: np.random.Generator, numbered: int, months: np.ndarray) -> pd.DataFrame:
    """`habit` is an account's lasting risk, and `strain` its passing one. Neither is in the snapshots."""
    count = len(months)
    habit = random.normal(0, 1, count)
    return pd.DataFrame(
        {
            "account_id": numbered + 1 + np.arange(count),
            "opened": months.astype("datetime64[D]"),
            "product": np.where(random.random(count) < expit(habit / 2 - 1), "store", "classic"),
            "credit_limit": np.exp(random.normal(8.3 - 0.2 * habit, 0.5)).round(-2).clip(500),
            "balance": 0.0,
            "payment": 0.0,
            "dpd": 0,
            "habit": habit,
            "strain": random.normal(0, 0.7, count),
        }
    )


def _a_month_on(random: np.random.Generator, book: pd.DataFrame, months_on_book: np.ndarray) -> pd.DataFrame:
    count, dpd = len(book), book["dpd"].to_numpy()
    strain = 0.85 * book["strain"].to_numpy() + random.normal(0, 0.4, count)
    risk = book["habit"].to_numpy() + strain + 0.5 * np.exp(-(((months_on_book - 9) / 8) ** 2))
    chance = expit(np.where(dpd == 0, -3.6 + 0.9 * risk, -1.7 + dpd / 45 + 0.35 * risk))
    misses = (random.random(count) < chance) & (book["balance"].to_numpy() > 0)
    repaid = np.where(misses, 0, expit(random.normal(-0.6 - 0.7 * risk, 1.3)).clip(0.03))
    use = expit(random.normal(-0.8 + 0.5 * risk, 1.1)) * 1.05 * book["credit_limit"]
    return book.assign(
        payment=(repaid * book["balance"]).round(2),
        balance=np.where(misses, 1.02 * book["balance"], use).round(2),
        dpd=np.where(misses, dpd + 30, 0),
        strain=strain,
    )

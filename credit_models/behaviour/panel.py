"""Snapshots in order of account and date, and the runs of them that a period takes in."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
import pandas as pd

from credit_models.behaviour.calendar import Calendar, Period, as_days

# Leaves room for any day beside an account's number.
_ACCOUNT_STEP = 1 << 32
OfDays = Callable[[np.ndarray], np.ndarray]


def sort_keys(accounts: np.ndarray, days: np.ndarray) -> np.ndarray:
    return accounts.astype(np.int64, copy=False) * _ACCOUNT_STEP + days.view(np.int64)


def run_starts(values: np.ndarray) -> np.ndarray:
    """The first place of each run of equal values."""
    return np.flatnonzero(np.append(True, values[1:] != values[:-1])[: len(values)])


@dataclass(frozen=True)
class Spans:
    """Runs of rows, each from its start up to its end, which is not in it."""

    starts: np.ndarray
    ends: np.ndarray

    def count(self, holds: np.ndarray) -> np.ndarray:
        before = np.zeros(len(holds) + 1, np.int64)
        np.cumsum(holds, out=before[1:])
        return before[self.ends] - before[self.starts]

    def reduce(self, function: np.ufunc, values: np.ndarray) -> np.ndarray:
        """No run may be empty. Each is reduced by itself, so no other row can touch its last digit."""
        limits = np.column_stack([self.starts, self.ends]).ravel()
        return function.reduceat(np.append(values, 0.0), limits)[::2]

    def first(self, holds: np.ndarray) -> np.ndarray:
        """The row, or -1."""
        rows = np.where(holds, np.arange(len(holds)), len(holds))
        found = np.minimum.accumulate(rows[::-1])[::-1][self.starts]
        return np.where(found < self.ends, found, -1)

    def last(self, holds: np.ndarray) -> np.ndarray:
        found = np.maximum.accumulate(np.where(holds, np.arange(len(holds)), -1))[self.ends - 1]
        return np.where(found >= self.starts, found, -1)


class Panel:
    """`accounts` are numbers, and the rows are sorted by `sort_keys`. `at` are the rows that a result is for."""

    def __init__(self, accounts: np.ndarray, days: np.ndarray, calendar: Calendar) -> None:
        self.accounts, self.days, self.calendar = accounts, days, calendar
        self._keys = sort_keys(accounts, days)
        self._codes, distinct = pd.factorize(days.view(np.int64))
        self._distinct = distinct.view(days.dtype)

    def __len__(self) -> int:
        return len(self.days)

    def by_day(self, function: OfDays) -> np.ndarray:
        """Calendar arithmetic is slow, and dates are few."""
        return function(self._distinct)[self._codes]

    def is_last_up_to(self, day: np.datetime64) -> np.ndarray:
        """Whether a row is of its account's last date that is no later than this one."""
        starts = run_starts(self.accounts)
        last = self._keys.searchsorted(sort_keys(self.accounts[starts], as_days(day)), "right") - 1
        return (self.days <= day) & (self._keys == self._keys[last].repeat(np.diff(starts, append=len(self))))

    @property
    def first_days(self) -> np.ndarray:
        """That of each row's account."""
        starts = run_starts(self.accounts)
        return self.days[starts].repeat(np.diff(starts, append=len(self)))

    def since(self, start: OfDays, at: np.ndarray) -> Spans:
        """The account's rows that are dated after the start, up to and including the row itself."""
        return Spans(self._after(self.by_day(start), at), at + 1)

    def behind(self, period: Period, at: np.ndarray) -> Spans:
        return self.since(lambda days: self.calendar.moved(days, period, -1), at)

    def ahead(self, period: Period, at: np.ndarray) -> Spans:
        end = self.by_day(lambda days: self.calendar.moved(days, period))
        return Spans(self._after(self.days, at), self._after(end, at))

    def lacks_a_snapshot(self, start: OfDays, at: np.ndarray) -> np.ndarray:
        """Whether one was due since the start, for which the account has no row."""
        spans, slots, step = (
            self.since(start, at),
            self.by_day(self.calendar.slot),
            self.calendar.longest_step,
        )
        began_late = (
            slots[spans.starts] - self.by_day(lambda days: self.calendar.slot(start(days)))[at] > step
        )
        follows_a_gap = np.diff(slots, prepend=slots[:1]) > step
        return began_late | (Spans(spans.starts + 1, spans.ends).count(follows_a_gap) > 0)

    def _after(self, days: np.ndarray, at: np.ndarray) -> np.ndarray:
        return self._keys.searchsorted(sort_keys(self.accounts[at], days[at]), "right")

"""Calendar periods, and when a portfolio's snapshots are due."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from datetime import date
from itertools import pairwise
from math import ceil
from typing import Any, Self

import numpy as np

# One date or an array of them, as `datetime.date` or NumPy's days.
Days = Any
_UNITS = {"day": (1, False), "week": (7, False), "month": (1, True), "year": (12, True)}
_DAY = np.timedelta64(1, "D")
# A long weekend can move a snapshot by this many days.
_SLACK = 4


def as_days(days: Days) -> np.ndarray:
    return np.asarray(days, "datetime64[D]")


def month_of(days: Days) -> np.ndarray:
    return as_days(days).astype("datetime64[M]")


def month_end(days: Days) -> np.ndarray:
    return month_of(days) + 1 - _DAY


@dataclass(frozen=True)
class Period:
    """A number of months, or of days."""

    count: int
    in_months: bool

    @classmethod
    def of(cls, text: str) -> Self:
        count, unit = text.split()
        size, in_months = _UNITS[unit.removesuffix("s")]
        return cls(int(count) * size, in_months)

    def __str__(self) -> str:
        return f"{self.count} {'month' if self.in_months else 'day'}{'s' * (self.count != 1)}"

    @property
    def months(self) -> int:
        return self.count if self.in_months else ceil(self.count / 30)

    def after(self, days: Days, times: int = 1) -> np.ndarray:
        """A month after the 31st is the next month's last day."""
        days = as_days(days)
        if not self.in_months:
            return days + times * self.count
        later = month_of(days) + times * self.count
        return np.minimum(later + (days - month_of(days)), month_end(later))


@dataclass(frozen=True)
class Calendar:
    """Snapshots that are taken `every` so often. A slot is the month of a monthly one, and else its day."""

    every: Period

    @classmethod
    def of(cls, every: str) -> Self:
        return cls(Period.of(every))

    @classmethod
    def from_gaps(cls, gaps: np.ndarray) -> Self:
        """From the days between accounts' consecutive snapshots."""
        usual = int(np.quantile(gaps, 0.5, method="lower"))
        return cls(Period(round(usual / 30.4), True) if usual >= 25 else Period(usual, False))

    def __str__(self) -> str:
        named = {"1 day": "daily", "7 days": "weekly", "1 month": "monthly", "3 months": "quarterly"}
        return named.get(str(self.every), f"every {self.every}")

    @property
    def is_monthly(self) -> bool:
        return self.every.in_months

    @property
    def longest_step(self) -> int:
        """Between two slots that have none missing between them."""
        return self.every.count + (0 if self.is_monthly else _SLACK)

    def slot(self, days: Days) -> np.ndarray:
        return (month_of(days) if self.is_monthly else as_days(days)).astype(np.int64)

    def end_of(self, slot: int) -> date:
        return (month_end(np.datetime64(slot, "M")) if self.is_monthly else np.datetime64(slot, "D")).item()

    def listed(self, days: Sequence[date]) -> str:
        """Their slots, for a message."""
        names = [f"{day:%Y-%m}" if self.is_monthly else str(day) for day in days]
        return ", ".join(names) if len(names) <= 4 else f"{len(names)} dates from {names[0]} to {names[-1]}"

    def moved(self, days: Days, period: Period, times: int = 1) -> np.ndarray:
        """Months from a month's end reach another's. A monthly snapshot stands for its month, whatever its day.

        Otherwise three months before 30 April would hold a fourth snapshot, that of 31 January.
        """
        plain = period.after(days, times)
        whole = period.in_months & (self.is_monthly | (as_days(days) == month_end(days)))
        return np.where(whole, month_end(plain), plain)

    def covers(self, last: Days, days: Days, period: Period) -> np.ndarray:
        """Whether no snapshot is due after `last` within the period that follows these days."""
        return self.moved(last, self.every) > self.moved(days, period)

    def has_matured(self, days: Days, period: Period, latest: date) -> np.ndarray:
        # Where accounts have statement days of their own, the latest month may be under way.
        end = period.after(days)
        awaited = (self.slot(end) == self.slot(latest)) & (end > as_days(latest) + _SLACK)
        return self.covers(latest, days, period) & ~awaited

    def one_a_step(self, days: Sequence[date], anchor: date) -> list[date]:
        """Where a step is several days, the nearest of these to each day that was due. Their order is kept."""
        if self.is_monthly:
            return list(days)
        steps = {day: (day - anchor).days / self.every.count for day in days}
        nearest = {
            round(steps[day]): day
            for day in sorted(days, key=lambda day: -abs(steps[day] - round(steps[day])))
        }
        return [day for day in days if round(steps[day]) and nearest[round(steps[day])] == day]

    def missing(self, held: Iterable[date], after: date, until: date) -> list[date]:
        """The ends of the slots that are due after one day's and up to another's, and are not among those held."""
        first, last = int(self.slot(after)), int(self.slot(until))
        slots = sorted(
            {first, last + 1, *(slot for slot in self.slot(list(held)).tolist() if first < slot <= last)}
        )
        step = self.every.count
        return [
            self.end_of(slot)
            for earlier, later in pairwise(slots)
            if later - earlier > self.longest_step
            for slot in range(earlier + step, later, step)
        ]

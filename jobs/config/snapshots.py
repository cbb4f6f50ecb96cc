"""What is said of a portfolio that has one row per account and date."""

import re
from typing import Annotated, Any, Literal

from pydantic import BaseModel, BeforeValidator

Take = Literal["min", "max", "mean", "sum", "last", "change", "count", "months_since"]
OF_CONDITIONS = ("count", "months_since")
# These give one of the values, and so its special codes too.
OF_ONE_VALUE = ("min", "max", "last")
_LONGEST = {"day": 36_500, "week": 5_200, "month": 1_200, "year": 100}


def checked_period(given: Any) -> str:
    found = re.fullmatch(r"(\d{1,6}) *(day|week|month|year)s?", str(given).strip().lower())
    if not found or not 0 < int(found[1]) <= _LONGEST[found[2]]:
        raise ValueError("give a period such as `3 months`, `90 days` or `2 years`, of at most 100 years.")
    return f"{int(found[1])} {found[2]}{'s' * (int(found[1]) > 1)}"


PeriodText = Annotated[str, BeforeValidator(checked_period)]


class Window(BaseModel, frozen=True):
    """A figure over an account's snapshots. `of` is an expression, and `codes` its column's special codes."""

    of: str
    over: str
    take: Take
    codes: tuple[float, ...] = ()

    def __str__(self) -> str:
        take = "months since" if self.take == "months_since" else f"{self.take} of"
        return f"{take} {self.of.replace('`', '')}, over {self.over}"


class Snapshots(BaseModel, frozen=True):
    """The column that dates them, and how often they are taken. Training finds that from the history."""

    date: str
    every: str = "1 month"

"""The share of each cohort that has been bad, by months on book."""

from collections.abc import Sequence
from datetime import date

import numpy as np
import pandas as pd

from credit_models.behaviour.calendar import Days, month_of
from credit_models.behaviour.rolls import Steps

# Why an account is in no cohort. The first stands for none.
REASONS = (
    "",
    "opened before the first snapshot",
    "of unknown age, since the snapshot before their first is not there",
    "first seen too long after they opened",
    "seen before their opening date",
)
# A first statement can come this many months after the opening.
_FIRST_SEEN = 2
_MOST_CURVES, _LARGE_COHORT = 12, 100


def months(days: Days) -> np.ndarray:
    return month_of(days).astype(np.int64)


def count_cohorts(rows: pd.DataFrame, steps: Steps) -> pd.Series:
    """Accounts by the `reason` that leaves them out, their `cohort` and the month in which they first went `bad`.

    `rows` are whole accounts in order of date, with `account`, `place`, `kept`, `is_bad` and the month `opened`.
    """
    held, every = months(list(steps.days)), steps.calendar.every
    rows = rows.assign(bad=np.where(rows["is_bad"], held[rows["place"]], np.inf))
    each = rows.groupby("account").agg({"place": "first", "opened": "first", "bad": "min", "kept": "any"})
    each = each[each["kept"]]
    seen, opened, step = held[each["place"]], each["opened"].to_numpy(), every.count if every.in_months else 1
    # Quarterly snapshots make quarterly cohorts, since each is seen only at its quarter's end.
    cohort = np.where(np.isnan(opened), seen, opened + (held[0] - opened) % step)
    reasons = [
        cohort < held[0],
        np.isnan(opened) & (steps.preceding[each["place"]] < 0),
        seen - opened > max(_FIRST_SEEN, step),
        seen < opened,
    ]
    reason = np.select(reasons, range(1, len(REASONS)), 0)
    found = {"reason": reason, "cohort": np.where(reason, 0, cohort), "bad": np.where(reason, 0, each["bad"])}
    return pd.DataFrame(found).value_counts()


def in_no_cohort(counts: pd.Series) -> dict[str, int]:
    by_reason = counts.groupby("reason").sum()
    return {REASONS[reason]: int(accounts) for reason, accounts in by_reason.items() if reason}


def vintage_table(counts: pd.Series, steps: Steps) -> pd.DataFrame:
    """A row per cohort and month that has ended and has a snapshot. An account that has gone still counts."""
    held, calendar, last = np.unique(months(list(steps.days))), steps.calendar, steps.days[-1]
    if not calendar.is_monthly and months(calendar.every.after(last)) == held[-1]:
        held = held[:-1]
    accounts = counts.rename("accounts").reset_index().query("reason == 0").astype({"cohort": np.int64})
    rows = [
        (
            _first_day(cohort),
            month - cohort,
            own["accounts"].sum(),
            own["accounts"][own["bad"] <= month].sum(),
        )
        for cohort, own in accounts.groupby("cohort")
        for month in held[held >= cohort]
    ]
    table = pd.DataFrame(rows, columns=["cohort", "months_on_book", "accounts", "bads"])
    table = table.astype(dict.fromkeys(["months_on_book", "accounts", "bads"], np.int64))
    return table.assign(bad_rate=table["bads"] / table["accounts"])


def _first_day(month: int) -> date:
    return np.datetime64(int(month), "M").item()


def curves(vintages: pd.DataFrame, smallest: int) -> tuple[pd.DataFrame, pd.Series]:
    """The latest cohorts' bad rates by months on book, and their sizes. Many or small ones are joined.

    A quarter or a year has a rate only at an age at which every one of its months has been seen.
    """
    bads = vintages.pivot(index="cohort", columns="months_on_book", values="bads")
    sizes, starts = vintages.groupby("cohort")["accounts"].first(), pd.DatetimeIndex(bads.index)
    periods = starts.to_period(_length(starts, sizes.tolist()))
    sizes = sizes.groupby(periods).sum()
    rates = bads.groupby(periods).sum().where(bads.notna().groupby(periods).all()).div(sizes, axis=0)
    latest = (months(list(vintages["cohort"])) + vintages["months_on_book"]).max()
    reached = latest - months(rates.index.end_time.to_numpy())
    rates = rates.where(rates.columns.to_numpy() <= reached[:, None])[sizes >= smallest]
    rates = rates.dropna(how="all").tail(_MOST_CURVES).dropna(axis=1, how="all")
    return rates.rename(index=str), sizes[rates.index].rename(index=str)


def _length(starts: pd.DatetimeIndex, sizes: Sequence[int]) -> str:
    if len(starts) <= _MOST_CURVES and (np.median(sizes) >= _LARGE_COHORT or 2 * len(starts) <= _MOST_CURVES):
        return "M"
    return "Q" if starts.to_period("Q").nunique() <= _MOST_CURVES else "Y"

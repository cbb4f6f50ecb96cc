"""One synthetic portfolio over five month ends: three calm ones, then a downturn."""

from collections.abc import Iterator
from datetime import date

import numpy as np
import pandas as pd

from scorehouse.jobs.demo.generator import borrowers

# Each night with the stress on the credit records that change in it.
_STRESS = {
    date(2026, 1, 31): 0.0,
    date(2026, 2, 28): 0.0,
    date(2026, 3, 31): 0.0,
    date(2026, 4, 30): 0.8,
    date(2026, 5, 31): 1.1,
}
NIGHTS = list(_STRESS)
_CREDIT_RECORD = ["utilisation", "late_payments", "months_since_delinquency", "enquiries"]
_TURNOVER, _CHANGING_IN_CALM, _CHANGING_UNDER_STRESS = 0.03, 0.15, 0.4
# The downturn comes after the first night's scores, so their PDs turn out too low.
_EXTRA_RISK = 1.15


def drops(rows: int) -> Iterator[tuple[date, pd.DataFrame]]:
    """Each night some accounts close, as many open, and some credit records change."""
    accounts, _ = _first_night(rows)
    yield NIGHTS[0], accounts
    for month, night in enumerate(NIGHTS[1:], start=2):
        stress, random = _STRESS[night], np.random.default_rng([month, 2])
        others, _ = borrowers(rows, seed=month, first_id=month * rows + 1, stress=stress)
        changing = random.random(rows) < (_CHANGING_UNDER_STRESS if stress else _CHANGING_IN_CALM)
        opened = random.random(rows) < _TURNOVER
        if night == NIGHTS[-1]:
            # A product that the history has never seen.
            others["purpose"] = "buy now pay later"
        accounts = accounts.copy()
        accounts.loc[changing, _CREDIT_RECORD] = others.loc[changing, _CREDIT_RECORD]
        accounts.loc[opened] = others.loc[opened]
        yield night, accounts


def outcomes(rows: int) -> pd.DataFrame:
    """What became of the first night's accounts."""
    accounts, true_pd = _first_night(rows)
    defaulted = np.random.default_rng([1, 2]).random(rows) < _EXTRA_RISK * true_pd
    return pd.DataFrame({"account_id": accounts["account_id"], "defaulted": defaulted.astype(int)})


def _first_night(rows: int) -> tuple[pd.DataFrame, np.ndarray]:
    return borrowers(rows, seed=1, first_id=rows + 1)

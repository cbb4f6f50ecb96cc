"""The drop and the rules of the night that these tests share."""

import numpy as np

from tests.portfolio import accounts

DAY = "2026-01-31"


SCORE = ("score", "--date", DAY, "--no-monitor")


RULES = [
    {
        "name": "bankrupt",
        "when": "bankruptcies > 0",
        "then": "refuse",
        "reason": {"text": "Bankrupt", "code": "B1"},
    },
    {"name": "large", "when": "loan_amount > 20000", "then": "refer", "reason": "A large loan"},
]


def drop():
    frame, random = accounts(1200), np.random.default_rng(0)
    frame["bankruptcies"] = random.choice([0, 1, np.nan], len(frame), p=[0.9, 0.05, 0.05])
    frame["status"] = random.choice(["open", "closed"], len(frame), p=[0.8, 0.2])
    frame["branch"] = random.choice(["North", "north", "South", None], len(frame))
    frame["defaulted"] = (
        random.random(len(frame)) < 0.05 + 0.3 * frame["utilisation"].fillna(0) ** 2
    ).astype(int)
    frame["account_id"] = frame["account_id"].astype(str)
    # What a closed account holds is nobody's concern.
    return frame.assign(enquiries=frame["enquiries"].astype(str).where(frame["status"] == "open", "n/k"))


def joined(portfolio, table="scores"):
    return portfolio.query(f"from {table} order by account_id").merge(drop(), on="account_id")


def in_scope(portfolio, table="scores"):
    return joined(portfolio, table).query("late_payments < 3")

"""Seeded synthetic borrowers who behave roughly like real ones."""

from datetime import date

import numpy as np
import pandas as pd
from scipy.special import expit

_PURPOSES = {
    "car": -0.2,
    "debt consolidation": 0.1,
    "home improvement": -0.1,
    "education": 0.0,
    "business": 0.7,
}
NO_BUREAU_FILE, NEVER_DELINQUENT = -9, -7


def borrowers(
    rows: int, seed: int, *, first_id: int = 1, stress: float = 0.0
) -> tuple[pd.DataFrame, np.ndarray]:
    """The accounts, and each one's true PD. `stress`, from 0 to about 1, makes times harder."""
    random = np.random.default_rng(seed)
    strain = random.normal(stress, 1, rows)
    age = np.clip(21 + random.gamma(4, 6, rows) - 2 * strain, 18, 90).round()
    income = np.exp(random.normal(10.5 + 0.006 * (age - 45) - 0.1 * strain, 0.5)).round(-2)
    utilisation = (expit(random.normal(-0.7 + 0.8 * strain + stress, 1.1)) * 1.1).round(3)
    late = random.poisson(np.exp(-1.9 + 0.9 * strain))
    since_delinquency = np.where(
        random.random(rows) < expit(strain - 0.5), random.integers(1, 84, rows), NEVER_DELINQUENT
    )
    thin_file = random.random(rows) < np.where(age < 26, 0.15, 0.02)
    housing = np.where(
        random.random(rows) < expit((38 - age) / 10), "rent", random.choice(["own", "mortgage"], rows)
    )
    purpose = random.choice(len(_PURPOSES), rows, p=[0.25, 0.4, 0.18, 0.09, 0.08])
    amount = np.clip(income * random.lognormal(-1.4, 0.55, rows), 1000, 80_000).round(-2)
    years_employed = np.minimum(random.exponential(7, rows), age - 18).round(1)
    enquiries = random.poisson(np.exp(0.1 + 0.3 * strain))
    verified = random.random(rows) < 0.6
    income_withheld = ~verified & (random.random(rows) < 0.25)

    log_odds = (
        -4.3
        + 1.7 * utilisation
        + 0.5 * np.minimum(late, 4)
        + 1.3 * np.minimum(amount / income, 1)
        + np.where(since_delinquency > 0, 0.8 - since_delinquency / 120, 0)
        + np.array(list(_PURPOSES.values()))[purpose]
        + 0.14 * enquiries
        - 0.012 * (age - 45)
        - 0.25 * np.log1p(years_employed)
        + 0.6 * thin_file
        + 0.3 * income_withheld
        # Interactions, which trees can find and a scorecard cannot.
        + 0.9 * ((housing == "rent") & (utilisation > 0.7))
        + 0.8 * ((enquiries > 2) & (years_employed < 2))
    )
    accounts = pd.DataFrame(
        {
            "account_id": np.strings.zfill(np.arange(first_id, first_id + rows).astype(str), 9),
            "age": age.astype(int),
            "sex": random.choice(["F", "M"], rows),
            "income": np.where(income_withheld, np.nan, income),
            "income_verified": verified,
            "years_employed": np.where(random.random(rows) < 0.05, np.nan, years_employed),
            "housing": housing,
            "purpose": np.array(list(_PURPOSES))[purpose],
            "loan_amount": amount,
            "utilisation": utilisation,
            "late_payments": late,
            "months_since_delinquency": np.where(thin_file, NO_BUREAU_FILE, since_delinquency),
            "enquiries": enquiries,
        }
    )
    return accounts, expit(log_odds)


def history(rows: int, seed: int, *, first_id: int = 1, first_issue: date = date(2022, 1, 1)) -> pd.DataFrame:
    """Three years of past loans with their outcomes."""
    loans, true_pd = borrowers(rows, seed, first_id=first_id)
    random = np.random.default_rng([seed, 1])
    defaulted = random.random(rows) < true_pd
    loss_rate = random.beta(np.where(loans["housing"] == "rent", 3.0, 1.6), 2.0)
    return loans.assign(
        issued=np.datetime64(first_issue) + random.integers(0, 3 * 365, rows),
        defaulted=defaulted.astype(int),
        loss_amount=(defaulted * loss_rate * loans["loan_amount"]).round(2),
    )

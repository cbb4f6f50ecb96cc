"""Figures and outcomes worked out row by row in pandas."""

import numpy as np
import pandas as pd

TAKES = {
    "min": lambda values: values.min(),
    "max": lambda values: values.max(),
    "mean": lambda values: values.mean(),
    "sum": lambda values: values.sum(),
    "last": lambda values: values.iloc[-1],
    "change": lambda values: values.iloc[-1] - values.iloc[0] if len(values) > 1 else np.nan,
    "count": lambda values: (values != 0).sum(),
}


def by_account(frame, values):
    """Each account's values, indexed by month. Accounts and dates are the first two columns."""
    months = pd.to_datetime(frame.iloc[:, 1]).dt.to_period("M").astype("int64").to_numpy()
    for _, rows in frame.groupby(frame.columns[0]).indices.items():
        yield frame.index[rows], pd.Series(values.to_numpy()[rows], months[rows])


def figures(frame, values, months, take):
    found = {}
    for rows, own in by_account(frame, values):
        known = own.dropna().sort_index()
        for row, month in zip(rows, own.index, strict=True):
            window = known.loc[month - months + 1 : month]
            if window.empty:
                found[row] = np.nan
            elif take == "months_since":
                found[row] = month - max(window.index[window != 0], default=month - months)
            else:
                found[row] = TAKES[take](window)
    return pd.Series(found).sort_index()


def outcomes(frame, bad, months, between=None):
    found, last = {}, pd.Period(frame.iloc[:, 1].max(), "M").ordinal
    for rows, own in by_account(frame, 2 * bad + (0 if between is None else between)):
        for row, month, now in zip(rows, own.index, own, strict=True):
            worst = own[(own.index > month) & (own.index <= month + months)].max()
            if month + months > last:
                found[row] = "outcome period has not run out"
            elif now >= 2:
                found[row] = "already bad"
            else:
                found[row] = "bad" if worst >= 2 else "indeterminate" if worst == 1 else "good"
    return pd.Series(found).sort_index()

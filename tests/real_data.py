"""The public data sets, found through SCOREHOUSE_DATA."""

import os
from functools import cache
from pathlib import Path

import pandas as pd
import pytest


def data_file(name):
    folder = os.environ.get("SCOREHOUSE_DATA")
    if not folder:
        pytest.skip("SCOREHOUSE_DATA is not set, so the public data sets are not at hand")
    return Path(folder).resolve() / name


def german():
    """Features, and 1 for bad."""
    frame = pd.read_csv(data_file("german/german_header_cr_line_ends.csv"))
    return frame.drop(columns="Class label"), (frame["Class label"] == 2).astype(int)


_read_once = cache(pd.read_csv)


def give_me_some_credit():
    frame = _read_once(data_file("gmsc/cs-training.csv.gz"), index_col=0).reset_index(drop=True)
    return frame.drop(columns="SeriousDlqin2yrs"), frame["SeriousDlqin2yrs"]


def taiwan_snapshots():
    """One row for each account and month's end, from April to September 2005."""
    wide, days = (
        pd.read_csv(data_file("taiwan/UCI_Credit_Card.csv.gz")),
        pd.date_range("2005-04", periods=6, freq="ME"),
    )
    return pd.concat(
        pd.DataFrame(
            {
                "account": wide["ID"],
                "month": day.date(),
                "credit_limit": wide["LIMIT_BAL"],
                "months_late": wide[f"PAY_{back if back > 1 else 0}"],
                "balance": wide[f"BILL_AMT{back}"],
                "payment": wide[f"PAY_AMT{back}"],
            }
        )
        for day, back in zip(days, range(6, 0, -1), strict=True)
    )

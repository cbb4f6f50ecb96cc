"""Snapshots that are unlike their neighbours. Each function takes a row per snapshot, by date and earliest first."""

from datetime import date
from itertools import pairwise

import numpy as np
import pandas as pd

_FEWEST_KEPT, _MOST_BLANKS_GAINED, _MOST_REPEATED, _FEWEST_TO_JUDGE = 0.9, 0.2, 0.2, 20


def has_fallen(rows: float, expected: float) -> bool:
    """By over a tenth, and by more than chance."""
    return bool(rows < min(_FEWEST_KEPT * expected, expected - 3 * np.sqrt(expected)))


def truncated(rows: pd.Series) -> dict[date, str]:
    """Against two on each side, since a broken extract may be sent twice before anyone notices."""
    sizes = rows.tolist()
    return {
        day: f"The snapshot of {day} has {own:,} rows, between {before:,} and {after:,}. Likely cause: it was cut off."
        for at, (day, own) in enumerate(rows.iloc[1:-1].items(), 1)
        for before, after in [(max(sizes[:at][-2:]), max(sizes[at + 1 :][:2]))]
        if has_fallen(own, min(before, after))
    }


def repeated(accounts: pd.Series, with_repeats: pd.Series) -> dict[date, str]:
    """From the accounts of a sample, and those of them that have several rows of one date."""
    return {
        day: f"In the snapshot of {day}, {share:.0%} of the accounts have several rows. Was it loaded twice?"
        for day, share in (with_repeats / accounts)[lambda shares: shares > _MOST_REPEATED].items()
        if accounts[day] >= _FEWEST_TO_JUDGE
    }


def left_blank(rows: pd.Series, blanks: pd.DataFrame) -> dict[date, str]:
    """`blanks` counts each column's missing values."""
    shares, noise = blanks.div(rows, axis=0), 1.5 / np.sqrt(rows.min())
    return {
        day: f"In the snapshot of {day}, {name} is blank in {share:.0%} of rows, against {own.min():.0%} in another."
        for name, own in shares.items()
        for day, share in own.items()
        if share > own.min() + _MOST_BLANKS_GAINED + noise
    }


def rekeyed(accounts: pd.Series) -> dict[date, str]:
    """From the set of each snapshot's keys, or of a sample that is drawn by key."""
    return {
        day: f"Most accounts of {day} are not in the snapshot of {earlier}. Likely cause: their keys are written in "
        "another way, as when leading zeros are lost."
        for (earlier, before), (day, own) in pairwise(accounts.items())
        if (fewest := min(len(before), len(own))) >= _FEWEST_TO_JUDGE and 2 * len(before & own) < fewest
    }

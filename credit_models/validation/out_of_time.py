"""Where to cut a dated history so that no account lies on both sides."""

from datetime import date
from typing import NamedTuple

import numpy as np
import pandas as pd

_MOST_LEFT_OUT = 0.25


class Cut(NamedTuple):
    """The holdout is the accounts first seen from `start`. If `strict`, training ends there too."""

    start: date
    strict: bool


def out_of_time_cut(by_date: pd.Series, by_first_date: pd.Series, share: float) -> Cut | None:
    """From the numbers of rows by their date and by their account's first. None if no cut will do.

    A strict cut leaves out the later rows of earlier accounts, so it is taken only while those are few.
    """
    if len(by_date) < 2:
        return None
    total = by_date.sum()
    by_first = by_first_date.reindex(by_date.index, fill_value=0).to_numpy()
    held, earlier = total - np.cumsum(by_first)[:-1], np.cumsum(by_date.to_numpy())[:-1]
    if (held + earlier == total).all():
        return Cut(by_date.index[1 + np.abs(1 - earlier / total - share).argmin()], strict=True)
    for strict, trained in ((True, earlier), (False, total - held)):
        shares = held / (held + trained)
        at = np.abs(shares - share).argmin()
        near = share / 2 <= shares[at] <= (1 + share) / 2
        if near and held[at] + trained[at] >= (1 - _MOST_LEFT_OUT) * total:
            return Cut(by_date.index[1 + at], strict)
    return None

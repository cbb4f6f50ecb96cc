"""Loans whose card has a pair, or a curve."""

import numpy as np
import pandas as pd
from scipy.special import expit

from tests.jobs.handmade import guarded_loans


def paired_loans():
    frame, bad = guarded_loans()
    return frame, np.where((frame["debt"] > 0.7) & (frame["home"] == "own") & (frame.index % 4 > 0), 1, bad)


def overlapping_loans(rows):
    """A second late payment says less than the first. With each loan's true PD, and its outcome."""
    random = np.random.default_rng(0)
    frame = pd.DataFrame({name: random.poisson(0.12, rows) for name in "abc"}).assign(use=random.random(rows))
    true = expit(-5 + 2.2 * frame.use + 2.4 * frame[["a", "b", "c"]].sum(axis=1) ** 0.4).to_numpy()
    return frame, true, random.random(rows) < true

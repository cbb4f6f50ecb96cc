"""Loans whose card has a pair."""

import numpy as np

from tests.jobs.handmade import guarded_loans


def paired_loans():
    frame, bad = guarded_loans()
    return frame, np.where((frame["debt"] > 0.7) & (frame["home"] == "own") & (frame.index % 4 > 0), 1, bad)

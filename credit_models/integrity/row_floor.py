"""The fewest rows that a drop can have, going by how its portfolio usually changes."""

from collections.abc import Sequence

import numpy as np

DATES_CONSIDERED = 30
_DATES_ANCHORED = 5
_CHANGES_TO_JUDGE = 3
_FALL_AT_FIRST, _FALL_ALWAYS_ALLOWED = 0.1, 0.02
_SWINGS_ALLOWED = 1.5


def fewest_rows(counts: Sequence[int], accepted: Sequence[bool]) -> float:
    """From the rows of earlier dates, oldest first, and whether an operator accepted each.

    Each of the last few dates sets a floor, so that small falls cannot add up to a large one. An accepted date
    is the portfolio's new level, and the dates before it set none.
    """
    sizes = np.log(np.array(counts[-DATES_CONSIDERED:], dtype=float))
    since = min(1 + [*reversed(accepted), True].index(True), _DATES_ANCHORED, len(sizes))
    recent, changes = sizes[::-1][:since], np.diff(sizes)
    if len(changes) < _CHANGES_TO_JUDGE:
        return float(np.exp(recent.max())) * (1 - _FALL_AT_FIRST)
    usual = np.median(changes)
    # One swing may be an accident. The second largest is a habit, as with a quiet weekend.
    swing = np.sort(np.abs(changes - usual))[-2]
    # A few dates understate the swing, so the first allowance gives way to it only as they add up.
    in_doubt = min(_SWINGS_ALLOWED * swing * DATES_CONSIDERED / len(sizes), _FALL_AT_FIRST)
    allowed = max(_SWINGS_ALLOWED * swing, in_doubt, _FALL_ALWAYS_ALLOWED, np.exp(-recent[0] / 2))
    steps = np.arange(1, since + 1)
    return float(np.exp((recent + steps * min(usual, 0) - np.sqrt(steps) * allowed).max()))

"""How far a distribution has moved from training."""

import numpy as np


def stability_index(expected: np.ndarray, actual: np.ndarray) -> float:
    """PSI or CSI from weights by bin. A bin that is empty on one side only counts half a row there."""
    used = (expected > 0) | (actual > 0)
    before, after = (np.where(side > 0, side, 0.5)[used] for side in (expected, actual))
    before, after = before / before.sum(), after / after.sum()
    return float((after - before) @ np.log(after / before))

"""How far a distribution has moved from training."""

import numpy as np
from scipy.special import chdtri


def as_rows(weights: np.ndarray, size: float) -> np.ndarray:
    """Weights by bin as counts among the `size` loans that they are worth. The functions below take counts."""
    return weights * (size / weights.sum())


def stability_terms(expected: np.ndarray, actual: np.ndarray) -> np.ndarray:
    """Each bin's part of the index. A bin that is empty on one side only counts half a row there."""
    used = (expected > 0) | (actual > 0)
    before, after = (np.where(side > 0, side, 0.5)[used] for side in (expected, actual))
    before, after = before / before.sum(), after / after.sum()
    terms = np.zeros(len(used))
    terms[used] = (after - before) * np.log(after / before)
    return terms


def stability_index(expected: np.ndarray, actual: np.ndarray) -> float:
    """PSI or CSI from counts by bin."""
    return float(stability_terms(expected, actual).sum())


def stability_noise(expected: np.ndarray, actual: np.ndarray, chance: float) -> float:
    """The index that samples of these sizes from one population pass with probability `chance`.

    Between such samples it is about chi-squared, times the sum of the sizes' reciprocals.
    """
    freedom = max(np.count_nonzero((expected > 0) | (actual > 0)) - 1, 1)
    return float(chdtri(freedom, chance) * (1 / expected.sum() + 1 / actual.sum()))


def shares_differ(*sides: tuple[float, float], chance: float) -> bool:
    """Whether two shares, each a count and its total, are further apart than chance gives that often."""
    first, second = (np.array([part, whole - part], float) for part, whole in sides)
    return stability_index(first, second) > stability_noise(first, second, chance)


def herfindahl(weights: np.ndarray) -> float:
    """Concentration: 1 when one grade holds everything, and 1/K when K hold as much each."""
    return float(((weights / weights.sum()) ** 2).sum())

"""Make points whole with the least change to anyone's total."""

from collections.abc import Sequence

import numpy as np

# Each term may be moved by one of these before it is rounded. That keeps its order and its ties, and leaves 0 as 0.
_NUDGES = np.array(sorted(np.arange(-9, 10) / 20, key=abs))
# An error that all applicants share biases every PD, where the others cancel out.
_SHARED_ERROR = 25.0


def whole_points(
    base: float, points: Sequence[np.ndarray], weights: Sequence[np.ndarray]
) -> list[np.ndarray]:
    """Each term's points, such that `base` and their mean change add up to nearly a whole number.

    Plain rounding of the base alone could be half a point out, which is 1.7% of every PD on the usual scale.
    """
    tried = [np.floor(each.round(6) + _NUDGES[:, None] + 0.5) for each in points]
    means, variances = np.zeros((2, len(points), len(_NUDGES)))
    for at, (exact, rounded, own) in enumerate(zip(points, tried, weights, strict=True)):
        means[at] = np.average(rounded - exact, axis=1, weights=own)
        variances[at] = np.average((rounded - exact - means[at, :, None]) ** 2, axis=1, weights=own)
    chosen = variances.round(6).argmin(axis=1)
    for at in [*range(len(points))] * 2:
        rest = base - means[np.arange(len(points)), chosen].sum() + means[at, chosen[at]] - means[at]
        chosen[at] = (variances[at] + _SHARED_ERROR * (rest - np.rint(rest)) ** 2).round(6).argmin()
    return [rounded[pick] + 0.0 for rounded, pick in zip(tried, chosen, strict=True)]

"""Choose a scorecard's features and fit its regression."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass

import numpy as np
from scipy.special import logit
from sklearn.linear_model import LogisticRegression

# So slight a penalty moves no sound fit, and keeps a separable or collinear one finite.
_INVERSE_PENALTY = 1e4


@dataclass(frozen=True)
class Regression:
    """The fit on the `kept` columns, with the reason why each other column was dropped."""

    kept: list[int]
    intercept: float
    coefficients: np.ndarray
    dropped: dict[int, str]


def select_and_fit(
    names: Sequence[str],
    woe: np.ndarray,
    ivs: Sequence[float],
    bad: np.ndarray,
    weights: np.ndarray,
    *,
    forced: Collection[int],
    min_iv: float,
    max_correlation: float,
) -> Regression:
    """Drop weak columns, then near-copies of stronger ones, then, one at a time, those of the wrong sign."""
    kept: list[int] = []
    dropped: dict[int, str] = {}
    correlation = np.abs(weighted_correlation(woe, weights))
    for column in sorted(range(len(names)), key=lambda each: (each not in forced, -ivs[each])):
        twin = max(kept, key=correlation[column].__getitem__, default=None)
        if column in forced:
            kept.append(column)
        elif ivs[column] < min_iv or ivs[column] == 0:
            dropped[column] = f"IV {ivs[column]:.4f} is under {min_iv:g}" if min_iv else "IV is 0"
        elif twin is not None and correlation[column, twin] > max_correlation:
            dropped[column] = f"correlation {correlation[column, twin]:.2f} with {names[twin]}"
        else:
            kept.append(column)
    kept.sort()
    while kept:
        regression = LogisticRegression(C=_INVERSE_PENALTY, solver="newton-cholesky", tol=1e-9)
        coefficients = regression.fit(woe[:, kept], bad, sample_weight=weights).coef_[0]
        # Higher WOE means safer, so a positive coefficient would give fewer points to safer bins.
        wrong = np.where([column in forced for column in kept], 0.0, coefficients)
        if wrong.max() <= 0:
            return Regression(kept, float(regression.intercept_[0]), coefficients, dropped)
        dropped[kept.pop(int(wrong.argmax()))] = "its coefficient has the wrong sign beside the others"
    return Regression([], float(logit(np.average(bad, weights=weights))), np.array([]), dropped)


def weighted_correlation(values: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """Pearson correlations between columns. A constant column correlates with nothing."""
    centred = (values - np.average(values, axis=0, weights=weights)) * np.sqrt(weights)[:, None]
    centred[:, np.ptp(values, axis=0) == 0] = 0
    products = centred.T @ centred
    scale = np.sqrt(np.outer(np.diag(products), np.diag(products)))
    return np.divide(products, scale, out=np.zeros_like(products), where=scale > 0)

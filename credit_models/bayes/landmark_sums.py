"""Passes over a table of landmarks by rows, each of which NumPy would make several times."""

import numpy as np

from credit_models.compilation import compiled


@compiled
def subtract_peaks(table: np.ndarray) -> np.ndarray:
    """Lower each row's entries until the highest is 0, and give the amounts."""
    peaks = table[0].copy()
    for landmark in range(len(table)):
        for row in range(len(peaks)):
            peaks[row] = table[landmark, row] if table[landmark, row] > peaks[row] else peaks[row]
    for landmark in range(len(table)):
        for row in range(len(peaks)):
            table[landmark, row] -= peaks[row]
    return peaks


@compiled
def weighted_sums(
    roots: np.ndarray, weights: np.ndarray, factors: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """For each set of weights by rows: the sum of the roots' squares, and that of the roots times `factors`."""
    of_squares, of_roots = np.zeros((len(weights), roots.shape[1])), np.zeros((len(weights), roots.shape[1]))
    for landmark in range(len(roots)):
        entries = roots[landmark]
        for place in range(len(weights)):
            weight, squares, plain = weights[place, landmark], of_squares[place], of_roots[place]
            scaled = weight * factors[landmark]
            for row in range(len(entries)):
                squares[row] += weight * entries[row] * entries[row]
                plain[row] += scaled * entries[row]
    return of_squares, of_roots


@compiled
def leverage(roots: np.ndarray, direction: np.ndarray, centres: np.ndarray) -> np.ndarray:
    """Each root times its landmark's place on the direction, measured from the row's centre."""
    result = np.empty_like(roots)
    for landmark in range(len(roots)):
        entries = roots[landmark]
        place, products = direction[landmark], result[landmark]
        for row in range(len(entries)):
            products[row] = entries[row] * (place - centres[row])
    return result

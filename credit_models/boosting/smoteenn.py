"""SMOTEENN in blocks, so that its cost grows in step with the rows and not with their square."""

from math import ceil

import numpy as np
from imblearn.combine import SMOTEENN
from threadpoolctl import threadpool_limits

from credit_models.errors import DataError
from credit_models.training_set import TrainingSet

BLOCK_ROWS = 10_000
# SMOTE draws from a row's five nearest neighbours of the same class.
MIN_ROWS_PER_CLASS = 6


def rebalance(matrix: np.ndarray, data: TrainingSet, seed: int) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The resampled rows of `matrix`, with their labels and weights.

    A real row keeps its weight relative to its class's mean, and a synthetic row weighs 1.
    """
    data.require_rows_per_class(MIN_ROWS_PER_CLASS, "SMOTE")
    mean_weights = np.bincount(data.labels, data.weights) / np.bincount(data.labels)
    relative = (data.weights / mean_weights[data.labels]).round(9)
    parts = []
    # Which of two equally near neighbours wins depends on the number of threads.
    with threadpool_limits(1):
        for rows in blocks(data, seed):
            sampler = SMOTEENN(random_state=seed)
            resampled, labels = sampler.fit_resample(matrix[rows], data.labels[rows])
            # SMOTE appends its rows after the real ones.
            weights = np.append(relative[rows], 1.0)[sampler.enn_.sample_indices_.clip(max=len(rows))]
            parts.append((resampled, labels, weights))
    resampled, labels, weights = map(np.concatenate, zip(*parts, strict=True))
    left = np.bincount(labels, minlength=data.n_classes)
    if left.min() == 0:
        raise DataError(
            f"SMOTEENN removed every row of class {left.argmin()}, as none has three neighbours of its own "
            "class. Use more rows or more telling features, or set resample to false."
        )
    return resampled, labels, weights


def blocks(data: TrainingSet, seed: int) -> list[np.ndarray]:
    """Row positions, dealt evenly by class. Rows are left out only if a class is too rare to go round."""
    count = min(ceil(len(data) / BLOCK_ROWS), np.bincount(data.labels).min() // MIN_ROWS_PER_CLASS)
    shuffled = np.argsort(data.draws(f"resampling {seed}"), kind="stable")
    classes = [shuffled[data.labels[shuffled] == label] for label in range(data.n_classes)]
    return [
        np.sort(np.concatenate([members[block::count][:BLOCK_ROWS] for members in classes]))
        for block in range(count)
    ]

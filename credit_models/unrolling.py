"""Turn rows that count several loans into rows of their own."""

from dataclasses import replace

import numpy as np

from credit_models.training_set import TrainingSet

# At most about this many rows are added. Beyond that, a row still counts several loans.
_ADDED_ROWS = 250_000


def unrolled(data: TrainingSet) -> TrainingSet:
    """The rows repeated by their counts, each as an account of its own.

    A fold must hold a share of a row's loans. Left out whole, a row of goods would be judged by a model that
    saw only the bads with the same values.
    """
    if data.loans is None or (data.loans <= 1).all():
        return data
    loans_per_row = max(1.0, (data.loans.sum() - len(data)) / _ADDED_ROWS)
    repeats = np.maximum(data.loans // loans_per_row, 1).astype(np.intp)
    rows = np.repeat(np.arange(len(data)), repeats)
    loans = (data.loans / repeats)[rows]
    return replace(
        data,
        values=np.asfortranarray(data.values[rows]),
        labels=data.labels[rows],
        weights=(data.weights / repeats)[rows],
        keys=np.arange(len(rows), dtype=np.uint64),
        loans=None if (loans == 1).all() else loans,
    )

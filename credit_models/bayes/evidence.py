"""What the kinds share whose log-probability is a prior plus a term for each feature."""

from abc import abstractmethod
from collections.abc import Iterator
from functools import reduce

import numpy as np

from credit_models.calibration import CalibratedModel
from credit_models.training_set import TrainingSet

_BLOCK_CELLS = 2**18


def row_blocks(rows: int, width: int) -> Iterator[slice]:
    """Runs of rows short enough that working arrays of this width stay small."""
    step = max(_BLOCK_CELLS // max(width, 1), 256)
    return (slice(start, start + step) for start in range(0, rows, step))


def log_prior(data: TrainingSet) -> np.ndarray:
    """Each class's share of the rows, with one row added to each."""
    totals = np.bincount(data.labels, data.fit_weights, minlength=data.n_classes) + 1
    return np.log(totals / totals.sum())


def any_default(log_joint: np.ndarray) -> np.ndarray:
    """The log-odds of any default, given log-probabilities with the classes first."""
    return reduce(np.logaddexp, log_joint[1:]) - log_joint[0]


class EvidenceModel(CalibratedModel):
    log_prior_: np.ndarray

    @abstractmethod
    def _evidence(self, values: np.ndarray) -> np.ndarray:
        """Classes by features by rows: each feature's part of the log-likelihood."""

    def _class_scales(self, data: TrainingSet) -> np.ndarray:
        """What each class's evidence is multiplied by before its counts are smoothed.

        An added row counts for more in a small class, so a level seen in a few goods and no bads would
        look risky. Scaled to one size, the classes are smoothed alike.
        """
        totals = np.bincount(data.labels, data.evidence)
        return totals.min() / totals if self.calibrate else np.ones(len(totals))

    def _raw_assess(self, values: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        log_probabilities = np.empty((len(values), len(self.log_prior_)))
        contributions = np.empty(values.shape, order="F")
        severity_mix = self.log_prior_[1:] - np.logaddexp.reduce(self.log_prior_[1:])
        for rows in row_blocks(*values.shape):
            evidence = self._evidence(values[rows])
            log_probabilities[rows] = evidence.sum(axis=1).T + self.log_prior_
            # With several default states, this is what the feature would say if it were the only one.
            default = np.logaddexp.reduce(evidence[1:] + severity_mix[:, None, None])
            contributions[rows] = (default - evidence[0]).T
        return log_probabilities, contributions

    def _raw_log_probabilities(self, values: np.ndarray) -> np.ndarray:
        return self._raw_assess(values)[0]

    def _raw_contributions(self, values: np.ndarray) -> np.ndarray:
        return self._raw_assess(values)[1]

"""Gaussian naive Bayes on discriminant directions in a kernel's feature space."""

from typing import Any

import numpy as np
from scipy.linalg import orth

from credit_models.bayes.attributes import Numeric
from credit_models.bayes.discriminant import DiscriminantBayes
from credit_models.bayes.evidence import row_blocks
from credit_models.bayes.landmark_sums import leverage, subtract_peaks, weighted_sums
from credit_models.estimator import AgeColumn, MissingRules, SpecialCodes
from credit_models.training_set import TrainingSet

# Keeps gradients finite near a landmark that is a wild outlier.
_MAX_EXPONENT = 600


class KernelDiscriminantBayes(DiscriminantBayes):
    """Projects a row's Gaussian similarity to each of up to `landmarks` training rows.

    When calibrating, a row's similarities are scaled to sum to 1. Otherwise a rare or unseen category,
    which is far from every landmark, would shift the PD by its distance alone.
    """

    def __init__(
        self,
        *,
        numeric: Numeric = "rank_normal",
        landmarks: int = 500,
        ridge: float = 1.0,
        calibrate: bool = True,
        special_codes: SpecialCodes = None,
        missing: MissingRules = None,
        age_column: AgeColumn = None,
    ) -> None:
        self.numeric = numeric
        self.landmarks = landmarks
        self.ridge = ridge
        self.calibrate = calibrate
        self.special_codes = special_codes
        self.missing = missing
        self.age_column = age_column

    def _prepare(self, data: TrainingSet) -> None:
        if self.landmarks < 1:
            raise ValueError(f"landmarks must be at least 1, not {self.landmarks!r}.")
        super()._prepare(data)
        chosen = np.argsort(data.draws("landmarks"), kind="stable")[: self.landmarks]
        self._set_landmarks(np.unique(self.design_.matrix(data.values[chosen]), axis=0))

    def _set_landmarks(self, landmarks: np.ndarray) -> None:
        self.landmarks_ = np.ascontiguousarray(landmarks)
        # An attribute's indicators depend on each other, so products need fewer axes than there are columns.
        self.axes_ = orth(self.landmarks_.T)

    def _expand(self, matrix: np.ndarray) -> np.ndarray:
        # With the squared lengths as extra columns, one product gives every squared distance.
        rows = np.column_stack([matrix, (matrix**2).sum(axis=1), np.ones(len(matrix))])
        marks = np.column_stack(
            [2 * self.landmarks_, -np.ones(len(self.landmarks_)), -(self.landmarks_**2).sum(axis=1)]
        )
        exponents = rows @ (marks.T / matrix.shape[1])
        if not self.calibrate:
            return np.exp(exponents, out=exponents)
        exponents -= exponents.max(axis=1, keepdims=True)
        similarities = np.exp(exponents, out=exponents)
        similarities *= 1 / similarities.sum(axis=1, keepdims=True)
        return similarities

    def _project_sums(self, matrix: np.ndarray, additions: np.ndarray) -> np.ndarray:
        """An addition multiplies each landmark's similarity by one factor for all rows."""
        exponents = (2 * self.landmarks_ @ additions.T - (additions**2).sum(axis=1)) / matrix.shape[1]
        factors, similarities = np.exp(exponents.clip(max=_MAX_EXPONENT)), self._expand(matrix)
        sums = np.array([similarities @ (factors * each[:, None]) for each in self.directions_.T])
        return (sums / (similarities @ factors) if self.calibrate else sums).T

    def _project_with_gradients(self, matrix: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The roots of a row's similarities give those at the row and those halfway, for one exponential."""
        width, count = matrix.shape[1], self.directions_.shape[1]
        lengths = (self.landmarks_**2).sum(axis=1) / (2 * width)
        places = self.landmarks_ @ self.axes_
        marks = np.column_stack([places / width, -lengths])
        rows = np.vstack([self.axes_.T @ matrix.T, np.ones(len(matrix))])
        # Sums over landmarks are weighted by 1 and by each direction. Halfway, each landmark also has a factor.
        weights = np.vstack([np.ones(len(marks)), self.directions_.T])
        factors = np.exp(-lengths.clip(max=_MAX_EXPONENT))
        pulls = places.T * factors
        peaks, at_row, halfway = (np.empty((size, len(matrix))) for size in (1, count + 1, count + 1))
        gradients = np.empty((count, len(pulls), len(matrix)))
        for block in row_blocks(len(matrix), 2 * len(marks)):
            roots = marks @ rows[:, block]
            peaks[:, block] = subtract_peaks(roots)
            at_row[:, block], halfway[:, block] = weighted_sums(np.exp(roots, out=roots), weights, factors)
            for gradient, direction, total in zip(gradients, weights[1:], halfway[1:, block], strict=True):
                # Where similarities sum to 1, a landmark pulls the projection towards its own place.
                centres = total / halfway[0, block] if self.calibrate else np.zeros_like(total)
                gradient[:, block] = pulls @ leverage(roots, direction, centres)
        gradients = self.axes_ @ gradients
        if self.calibrate:
            at_row, scale = at_row / at_row[0], 1 / halfway[0]
        else:
            own = (matrix**2).sum(axis=1) / width
            at_row *= np.exp(2 * peaks - own)
            gradients -= halfway[1:, None] * matrix.T / 2
            scale = np.exp((peaks - own / 4).clip(max=_MAX_EXPONENT))
        gradients *= scale * (2 / width)
        return at_row[1:].T, gradients.transpose(0, 2, 1)

    def _raw_state(self) -> dict[str, Any]:
        return {**super()._raw_state(), "landmarks": self.landmarks_.tolist()}

    def _restore_raw(self, state: dict[str, Any]) -> None:
        super()._restore_raw(state)
        self._set_landmarks(np.array(state["landmarks"]))

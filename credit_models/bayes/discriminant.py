"""Gaussian naive Bayes on Fisher's discriminant directions."""

from abc import abstractmethod
from typing import Any

import numpy as np
import pandas as pd
from scipy.linalg import eigh
from scipy.special import softmax

from credit_models.bayes.attributes import Numeric
from credit_models.bayes.design import Design
from credit_models.bayes.evidence import any_default, log_prior, row_blocks
from credit_models.bayes.factors import MIN_VARIANCE, log_normal
from credit_models.calibration import CalibratedModel
from credit_models.errors import DataError
from credit_models.estimator import AgeColumn, MissingRules, SpecialCodes
from credit_models.safeguards.stand_ins import with_each
from credit_models.training_set import TrainingSet

_NEGLIGIBLE = 1e-9


class DiscriminantBayes(CalibratedModel):
    """`directions_` has a row per expanded column; `means_` and `variances_` have one per class."""

    numeric: Numeric
    ridge: float
    design_: Design

    @abstractmethod
    def _expand(self, matrix: np.ndarray) -> np.ndarray:
        """Rows by the columns in which the directions are sought."""

    @abstractmethod
    def _project_with_gradients(self, matrix: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The projections, and their gradients halfway to each row, as directions by rows by columns."""

    @abstractmethod
    def _project_sums(self, matrix: np.ndarray, additions: np.ndarray) -> np.ndarray:
        """Additions by rows by directions: the projections of each sum. No column is set in both."""

    def _prepare(self, data: TrainingSet) -> None:
        if not self.ridge > 0:
            raise ValueError(f"ridge must be above 0, not {self.ridge!r}.")
        self.design_ = Design.fit(data, self.numeric)
        if not self.design_.columns:
            raise DataError("Every feature is constant in the training rows, so no direction separates them.")

    def _fit_raw(self, data: TrainingSet) -> None:
        self._prepare(data)
        self.log_prior_ = log_prior(data)
        moments = [self._moments(data.take(data.labels == label)) for label in range(data.n_classes)]
        means, covariances = map(np.array, zip(*moments, strict=True))
        shares = np.bincount(data.labels, data.weights) / data.weights.sum()
        within, offsets = np.tensordot(shares, covariances, 1), means - shares @ means
        ridge = self.ridge * max(within.diagonal().mean(), _NEGLIGIBLE)
        separations, directions = eigh((offsets.T * shares) @ offsets, within + ridge * np.eye(len(within)))
        best = np.flatnonzero(separations > _NEGLIGIBLE)[::-1][: data.n_classes - 1]
        # Each direction points towards the worst class, whichever sign the solver gave it.
        directions = directions[:, best] * np.where(offsets[-1] @ directions[:, best] < 0, -1, 1)
        variances = np.einsum("id,cid->cd", directions, covariances @ directions)
        spreads = np.sqrt(shares @ (variances + (offsets @ directions) ** 2))
        self.directions_ = np.ascontiguousarray(directions / spreads)
        self.means_ = means @ self.directions_
        self.variances_ = np.maximum(variances / spreads**2, MIN_VARIANCE)

    def _moments(self, data: TrainingSet) -> tuple[np.ndarray, np.ndarray]:
        """The mean and covariance of the expanded rows, summed about a point near them for accuracy."""
        near = self._expand(self.design_.matrix(data.values[:100])).mean(axis=0)
        shift, products = np.zeros(len(near)), np.zeros((len(near), len(near)))
        roots = np.sqrt(data.weights / data.weights.sum())
        for rows in row_blocks(len(data), len(near)):
            scaled = (self._expand(self.design_.matrix(data.values[rows])) - near) * roots[rows, None]
            shift += roots[rows] @ scaled
            products += scaled.T @ scaled
        return near + shift, products - np.outer(shift, shift)

    def projections(self, values: np.ndarray) -> np.ndarray:
        """Rows by directions, for encoded values."""
        projections = np.empty((len(values), self.directions_.shape[1]))
        for rows in row_blocks(len(values), max(len(self.directions_), len(self.design_.columns))):
            projections[rows] = self._expand(self.design_.matrix(values[rows])) @ self.directions_
        return projections

    def _log_joint(self, projections: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Rows by classes, and its slopes as rows by classes by directions.

        With unequal variances the log-odds are a parabola, which turns and calls the very safest applicants
        risky. No rising calibration can mend that, so past the class means each density follows its tangent.
        """
        point = inner = projections[:, None]
        if self.calibrate:
            inner = point.clip(self.means_.min(axis=0), self.means_.max(axis=0))
        slopes = (self.means_ - inner) / self.variances_
        densities = log_normal(inner, self.means_, self.variances_) + slopes * (point - inner)
        return densities.sum(axis=2) + self.log_prior_, slopes

    def _risk_slopes(self, projections: np.ndarray) -> np.ndarray:
        """Rows by directions: the gradient of the log-odds of any default."""
        log_joint, slopes = self._log_joint(projections)
        return np.einsum("rc,rcd->rd", softmax(log_joint[:, 1:], axis=1), slopes[:, 1:]) - slopes[:, 0]

    def _raw_log_probabilities(self, values: np.ndarray) -> np.ndarray:
        return self._log_joint(self.projections(values))[0]

    def _risks(self, values: np.ndarray, position: int, candidates: np.ndarray) -> np.ndarray:
        own = self.design_.ownership[:, position]
        additions = self.design_.matrix(with_each(values[:1], position, candidates)) * own
        projections = np.empty((len(candidates), len(values), self.directions_.shape[1]))
        for rows in row_blocks(len(values), max(len(self.directions_), len(own))):
            projections[:, rows] = self._project_sums(
                self.design_.matrix(values[rows]) * (1 - own), additions
            )
        return np.array([any_default(self._log_joint(each)[0].T) for each in projections])

    def _raw_assess(self, values: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Contributions follow the gradient halfway along the line from the average applicant to the row."""
        log_probabilities, contributions = np.empty((len(values), len(self.means_))), np.empty(values.shape)
        average = self._expand(np.zeros((1, len(self.design_.columns)))) @ self.directions_
        for rows in row_blocks(len(values), len(self.design_.columns)):
            matrix = self.design_.matrix(values[rows])
            projections, gradients = self._project_with_gradients(matrix)
            log_probabilities[rows] = self._log_joint(projections)[0]
            gradient = np.einsum("rd,drc->rc", self._risk_slopes((projections + average) / 2), gradients)
            contributions[rows] = (gradient * matrix) @ self.design_.ownership
        return log_probabilities, contributions

    def _raw_contributions(self, values: np.ndarray) -> np.ndarray:
        return self._raw_assess(values)[1]

    def describe(self) -> dict[str, pd.DataFrame]:
        rows = [
            (direction + 1, label, self.means_[position, direction], self.variances_[position, direction])
            for direction in range(self.means_.shape[1])
            for position, label in enumerate(self.classes_)
        ]
        columns = pd.DataFrame(
            [(self.features_[position].name, label) for position, label in self.design_.columns],
            columns=["feature", "column"],
        )
        _, gradients = self._project_with_gradients(np.zeros((1, len(columns))))
        slopes = {f"direction {number}": each[0] for number, each in enumerate(gradients, start=1)}
        return {
            "Projections": pd.DataFrame(rows, columns=["direction", "class", "mean", "variance"]),
            "Slopes at the average applicant": columns.assign(**slopes),
        }

    def _raw_state(self) -> dict[str, Any]:
        return {
            "design": self.design_.to_dict(),
            "log_prior": self.log_prior_.tolist(),
            "directions": self.directions_.tolist(),
            "means": self.means_.tolist(),
            "variances": self.variances_.tolist(),
        }

    def _restore_raw(self, state: dict[str, Any]) -> None:
        self.design_ = Design.from_dict(state["design"])
        self.log_prior_, self.directions_ = np.array(state["log_prior"]), np.array(state["directions"])
        self.means_, self.variances_ = np.array(state["means"]), np.array(state["variances"])


class LinearDiscriminantBayes(DiscriminantBayes):
    """`ridge` times the mean within-class variance is added to each column's."""

    def __init__(
        self,
        *,
        numeric: Numeric = "rank_normal",
        ridge: float = 1e-6,
        calibrate: bool = True,
        special_codes: SpecialCodes = None,
        missing: MissingRules = None,
        age_column: AgeColumn = None,
    ) -> None:
        self.numeric = numeric
        self.ridge = ridge
        self.calibrate = calibrate
        self.special_codes = special_codes
        self.missing = missing
        self.age_column = age_column

    def _expand(self, matrix: np.ndarray) -> np.ndarray:
        return matrix

    def _project_sums(self, matrix: np.ndarray, additions: np.ndarray) -> np.ndarray:
        return matrix @ self.directions_ + (additions @ self.directions_)[:, None]

    def _project_with_gradients(self, matrix: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        shape = (self.directions_.shape[1], *matrix.shape)
        return matrix @ self.directions_, np.broadcast_to(self.directions_.T[:, None], shape)

"""A network with one tanh layer, trained by scikit-learn and kept as plain arrays."""

import warnings
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from scipy.sparse import csr_array
from scipy.special import exprel, log_softmax
from sklearn.exceptions import ConvergenceWarning
from sklearn.neural_network import MLPClassifier


@dataclass(frozen=True)
class Perceptron:
    """`inner` is inputs by hidden units, and `outer` hidden units by classes."""

    inner: np.ndarray
    inner_bias: np.ndarray
    outer: np.ndarray
    outer_bias: np.ndarray

    @classmethod
    def fit(
        cls, inputs: csr_array, labels: np.ndarray, weights: np.ndarray, *, units: int, l2: float, steps: int
    ) -> Self:
        # The usual tolerance would stop before small leaves, which weigh little in the loss, are learned.
        network = MLPClassifier((units,), "tanh", solver="lbfgs", alpha=l2, max_iter=steps, tol=1e-9)
        with warnings.catch_warnings():
            # The limit on steps is deliberate.
            warnings.simplefilter("ignore", ConvergenceWarning)
            network.set_params(random_state=0).fit(inputs, labels, sample_weight=weights)
        (inner, outer), (inner_bias, outer_bias) = network.coefs_, network.intercepts_
        if len(outer_bias) == 1:
            # A logistic output is a softmax whose first class scores 0.
            outer, outer_bias = np.pad(outer, [(0, 0), (1, 0)]), np.pad(outer_bias, (1, 0))
        return cls(inner, inner_bias, outer, outer_bias)

    def class_scores(self, drive: np.ndarray) -> np.ndarray:
        """Rows by classes, given the inputs' weighted sum at each hidden unit."""
        return np.einsum("ru,uc->rc", np.tanh(drive + self.inner_bias), self.outer) + self.outer_bias

    def slopes(self, start: np.ndarray, drive: np.ndarray) -> np.ndarray:
        """Rows by units: the mean slope of the log-odds of default as each unit goes from `start` to `drive`.

        Slopes times distances add up to the whole change.
        """
        before, run = np.tanh(start + self.inner_bias), drive - start
        rise = np.tanh(drive + self.inner_bias) - before
        secants = np.divide(rise, run, out=np.zeros_like(run) + 1 - before**2, where=np.abs(run) > 1e-9)
        # Mixing the default states by the logarithmic mean of their shares at both ends keeps the sum exact.
        first, last = (log_softmax(self.class_scores(at)[:, 1:], axis=1) for at in (start[None], drive))
        states = np.exp(first) * exprel(last - first)
        states /= states.sum(axis=1, keepdims=True)
        return secants * (np.einsum("rc,uc->ru", states, self.outer[:, 1:]) - self.outer[:, 0])

    def to_dict(self) -> dict[str, Any]:
        return {name: array.tolist() for name, array in vars(self).items()}

    @classmethod
    def from_dict(cls, saved: dict[str, Any]) -> Self:
        return cls(**{name: np.array(array) for name, array in saved.items()})

"""The difference between two models' AUCs on the same rows."""

import numpy as np

from credit_models.metrics import delong_error, placements
from credit_models.validation.observations import Observations


def auc_gain(
    bad: np.ndarray,
    risk: np.ndarray,
    rival: np.ndarray,
    weights: np.ndarray,
    observations: Observations | None = None,
) -> tuple[float, float]:
    """The AUC of `risk` less that of `rival`, and its paired DeLong standard error."""
    gaps = placements(bad, risk, weights) - placements(bad, rival, weights)
    gain = float(np.average(gaps[bad], weights=weights[bad]))
    return gain, delong_error(bad, gaps - gain, weights, observations)

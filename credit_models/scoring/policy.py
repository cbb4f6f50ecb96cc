"""From class probabilities to PD, score, grade and decision."""

import math
from collections.abc import Sequence
from dataclasses import asdict, dataclass, field
from typing import Any, Self

import numpy as np

PD_FLOOR = 1e-6
DECISIONS = ("approve", "refuse")
# Each grade with the highest PD that it holds.
MASTER_SCALE = {"A": 0.01, "B": 0.02, "C": 0.04, "D": 0.08, "E": 0.16, "F": 0.32, "G": 1.0}


@dataclass(frozen=True)
class Scaling:
    """`base_score` points at good-to-bad odds of `base_odds`, and `pdo` more each time the odds double."""

    base_score: float = 600
    base_odds: float = 50
    pdo: float = 20

    @property
    def factor(self) -> float:
        return self.pdo / math.log(2)

    @property
    def offset(self) -> float:
        return self.base_score - self.factor * math.log(self.base_odds)

    def score(self, pd: np.ndarray) -> np.ndarray:
        """Whole points from 0 to 999. Halves round up, as they do in SQL."""
        points = self.offset + self.factor * np.log((1 - pd) / pd)
        return np.clip(np.floor(points + 0.5), 0, 999).astype(np.int32)


def cost_matrix(n_classes: int, approve_bad: float = 5, refuse_good: float = 1) -> list[list[float]]:
    """The cost of approving, then of refusing, an applicant of each class."""
    defaults = n_classes - 1
    return [[0.0, *[approve_bad] * defaults], [refuse_good, *[0.0] * defaults]]


def minimum_risk(probabilities: np.ndarray, costs: Sequence[Sequence[float]]) -> np.ndarray:
    """The action of lowest expected cost, given `costs[action][class]`. A tie goes to the earlier action."""
    chosen = np.zeros(len(probabilities), dtype=np.int8)
    lowest = np.full(len(probabilities), np.inf)
    for action, by_class in enumerate(costs):
        risk = sum(cost * column for cost, column in zip(by_class, probabilities.T, strict=True))
        chosen[risk < lowest] = action
        lowest = np.minimum(lowest, risk)
    return chosen


@dataclass(frozen=True)
class Policy:
    """All that turns probabilities into outcomes.

    `costs` has a row per entry of `actions`. With a `cutoff`, scores at or above it are approved instead.
    `log_odds_shift` moves every PD from the history's bad rate to the population's.
    """

    scaling: Scaling = field(default_factory=Scaling)
    grades: dict[str, float] = field(default_factory=MASTER_SCALE.copy)
    costs: Sequence[Sequence[float]] = field(default_factory=lambda: cost_matrix(2))
    actions: Sequence[str] = DECISIONS
    cutoff: int | None = None
    log_odds_shift: float = 0.0

    def adjust(self, probabilities: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The PD, and all class probabilities, after the shift and kept away from 0 and 1."""
        defaults = np.maximum(probabilities[:, 1:], 1e-300)
        any_default = defaults.sum(axis=1)
        shifted = any_default * math.exp(self.log_odds_shift)
        pd = np.clip(shifted / (shifted + probabilities[:, 0]), PD_FLOOR, 1 - PD_FLOOR)
        return pd, np.column_stack([1 - pd, defaults / any_default[:, None] * pd[:, None]])

    def grade(self, pd: np.ndarray) -> np.ndarray:
        """Positions in `grades`."""
        grade = np.zeros(len(pd), dtype=np.int16)
        for highest in list(self.grades.values())[:-1]:
            grade += pd > highest
        return grade

    def decide(self, probabilities: np.ndarray, score: np.ndarray) -> np.ndarray:
        """Positions in `actions`."""
        if self.cutoff is not None:
            return (score < self.cutoff).astype(np.int8)
        return minimum_risk(probabilities, self.costs)

    def to_dict(self) -> dict[str, Any]:
        return asdict(self)

    @classmethod
    def from_dict(cls, saved: dict[str, Any]) -> Self:
        return cls(**{**saved, "scaling": Scaling(**saved["scaling"])})

"""From class probabilities to PD, score, grade and decision."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass, field, replace
from functools import cached_property
from typing import Any, Literal, Self

import numpy as np

PD_FLOOR = 1e-6
TOP_SCORE = 999
DECISIONS = ("approve", "refuse")
# Each grade with the highest PD that it holds.
MASTER_SCALE = {"A": 0.01, "B": 0.02, "C": 0.04, "D": 0.08, "E": 0.16, "F": 0.32, "G": 1.0}
# A score that stands exactly on a limit, as 600 does on odds of 50, must not pass it by a rounding error.
_JUST_UNDER = 1 - 1e-12


@dataclass(frozen=True)
class Scaling:
    """`base_score` points at good-to-bad odds of `base_odds`, and `pdo` more each time the odds double.

    A scorecard's may have a `curve` of rising scores, each with its odds, which then stand in for that rule. The
    log-odds run straight from one to the next, and past the ends `pdo` points double the odds again.
    """

    base_score: float = 600
    base_odds: float = 50
    pdo: float = 20
    curve: tuple[tuple[float, float], ...] = ()

    def __post_init__(self) -> None:
        object.__setattr__(self, "curve", tuple((float(score), float(odds)) for score, odds in self.curve))
        table = np.array(self.curve).reshape(-1, 2)
        if not (np.isfinite(table).all() and (table[:, 1] > 0).all() and (np.diff(table, axis=0) > 0).all()):
            raise ValueError("A scale's curve needs rising scores, with rising odds over 0.")

    @property
    def straight(self) -> Self:
        return replace(self, curve=())

    @property
    def bends(self) -> tuple[np.ndarray, np.ndarray]:
        """The curve's scores, and the points that each is worth beyond itself on the straight scale."""
        scores, odds = np.array(self.curve).reshape(-1, 2).T
        return scores, self.offset + self.factor * np.log(odds) - scores

    @property
    def settings(self) -> dict[str, float]:
        """Those that a config gives."""
        return {"base_score": self.base_score, "base_odds": self.base_odds, "pdo": self.pdo}

    @property
    def factor(self) -> float:
        return self.pdo / math.log(2)

    @property
    def offset(self) -> float:
        return self.base_score - self.factor * math.log(self.base_odds)

    def score(self, pd: np.ndarray) -> np.ndarray:
        """Whole points from 0 to 999. Halves round up, as they do in SQL."""
        return np.clip(np.floor(self.points(pd) + 0.5), 0, TOP_SCORE).astype(np.int32)

    def points(self, pd: np.ndarray) -> np.ndarray:
        """The score before it is rounded or kept on the scale."""
        points = self.offset + self.factor * np.log((1 - pd) / pd)
        if not self.curve:
            return points
        scores, gains = self.bends
        return points - np.interp(points, scores + gains, gains)

    def log_odds(self, score: np.ndarray) -> np.ndarray:
        """Those of being good."""
        return ((score + np.interp(score, *self.bends) if self.curve else score) - self.offset) / self.factor

    def pd(self, score: np.ndarray) -> np.ndarray:
        """The PD that a score stands for."""
        return np.exp(-np.logaddexp(0, self.log_odds(score)))


def lowest_scores(grades: Mapping[str, float] | None) -> list[float]:
    """Empty unless the grades are given by those."""
    limits = list((grades or MASTER_SCALE).values())
    return limits if limits[-1] == 0 else []


def master_scale(grades: Mapping[str, float] | None, scaling: Scaling) -> dict[str, float]:
    """Each grade with its highest PD. Grades that end with 0 are given by their lowest scores."""
    grades = dict(grades or MASTER_SCALE)
    if not lowest_scores(grades):
        return grades
    return {name: float(scaling.pd(np.array(lowest))) if lowest else 1.0 for name, lowest in grades.items()}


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

    With `by_score`, the grade is that of the PD which the rounded score stands for, so that no score falls in
    two. So is the decision, if there are two states; with three, it also turns on how the PD is split.

    `lowest_scores` are the grades', if they were given so.
    """

    scaling: Scaling = field(default_factory=Scaling)
    grades: dict[str, float] = field(default_factory=MASTER_SCALE.copy)
    costs: Sequence[Sequence[float]] = field(default_factory=lambda: cost_matrix(2))
    actions: Sequence[str] = DECISIONS
    cutoff: int | None = None
    log_odds_shift: float = 0.0
    by_score: bool = True
    lowest_scores: list[float] = field(default_factory=list)

    def on(self, scaling: Scaling) -> Self:
        """On another scale, where grades keep their PDs or their scores, whichever they were given by."""
        given = dict(zip(self.grades, self.lowest_scores, strict=False)) or self.grades
        return replace(self, scaling=scaling, grades=master_scale(given, scaling))

    def adjust(self, probabilities: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The PD, and all class probabilities, after the shift and kept away from 0 and 1."""
        defaults = np.maximum(probabilities[:, 1:], 1e-300)
        any_default = defaults.sum(axis=1)
        shifted = any_default * math.exp(self.log_odds_shift)
        pd = np.clip(shifted / (shifted + probabilities[:, 0]), PD_FLOOR, 1 - PD_FLOOR)
        return pd, np.column_stack([1 - pd, defaults / any_default[:, None] * pd[:, None]])

    def grade(self, pd: np.ndarray, score: np.ndarray) -> np.ndarray:
        """Positions in `grades`."""
        return self._grade_of_score.take(score) if self.by_score else self._grade_of_pd(pd)

    def decide(self, probabilities: np.ndarray, score: np.ndarray) -> np.ndarray:
        """Positions in `actions`."""
        if self._decides_by_score:
            return self._decision_of_score.take(score)
        return minimum_risk(probabilities, self.costs)

    @property
    def score_limits(self) -> list[int]:
        """The lowest and highest score, which are those of the PD's own limits if the scale reaches them."""
        return list(map(int, self.scaling.score(np.array([1 - PD_FLOOR, PD_FLOOR]))))

    def score_ranges(self, of: Literal["grade", "decision"]) -> dict[str, tuple[int, int]]:
        """The lowest and highest score of each that some score gets. Empty if the score does not settle it."""
        if of == "grade" and self.by_score:
            names, positions = list(self.grades), self._grade_of_score
        elif of == "decision" and self._decides_by_score:
            names, positions = list(self.actions), self._decision_of_score
        else:
            return {}
        lowest, highest = self.score_limits
        scores = np.arange(lowest, highest + 1)
        held = {name: scores[positions[scores] == position] for position, name in enumerate(names)}
        return {name: (int(each[0]), int(each[-1])) for name, each in held.items() if len(each)}

    def lowest_approved(self) -> int | None:
        """The cut-off, given or implied by the costs. None if the score does not settle who is approved."""
        approved = self.score_ranges("decision").get(self.actions[0])
        return self.cutoff if self.cutoff is not None else approved and approved[0]

    def limits_off_scale(self) -> list[str]:
        """The grades and actions that the scale cuts short, by giving their PDs one score with those of another."""
        ends = self.scaling.pd(np.array([TOP_SCORE + 0.5, -0.5])).clip(PD_FLOOR, 1 - PD_FLOOR)
        pd = np.array([PD_FLOOR, *ends, 1 - PD_FLOOR])
        names = [[f"grade {list(self.grades)[each]}" for each in self._grade_of_pd(pd)]] * self.by_score
        if self._decides_by_score and self.cutoff is None:
            names.append([f"the decision {self.actions[each]}" for each in self._least_cost(pd)])
        # The top score is judged by its own PD, which loses what is better; 0 by the worst, which loses the rest.
        return [each[at] for each in names for at in (0, 2) if each[at] != each[at + 1]]

    @property
    def _decides_by_score(self) -> bool:
        return self.cutoff is not None or (self.by_score and len(self.costs[0]) == 2)

    def _grade_of_pd(self, pd: np.ndarray) -> np.ndarray:
        grade = np.zeros(len(pd), dtype=np.int16)
        for highest in list(self.grades.values())[:-1]:
            grade += pd > highest
        return grade

    def _least_cost(self, pd: np.ndarray) -> np.ndarray:
        return minimum_risk(np.column_stack([1 - pd, pd]), self.costs)

    @cached_property
    def _pd_of_score(self) -> np.ndarray:
        pd = self.scaling.pd(np.arange(TOP_SCORE + 1))
        # However high the scale puts it, 0 also holds every applicant who falls below the scale.
        pd[0] = 1
        return pd.clip(PD_FLOOR, 1 - PD_FLOOR) * _JUST_UNDER

    @cached_property
    def _grade_of_score(self) -> np.ndarray:
        return self._grade_of_pd(self._pd_of_score)

    @cached_property
    def _decision_of_score(self) -> np.ndarray:
        if self.cutoff is not None:
            return (np.arange(TOP_SCORE + 1) < self.cutoff).astype(np.int8)
        return self._least_cost(self._pd_of_score)

    def to_dict(self) -> dict[str, Any]:
        return asdict(self)

    @classmethod
    def from_dict(cls, saved: dict[str, Any]) -> Self:
        # A policy that was stored without `by_score` graded and decided by the unrounded PD, and still does.
        return cls(**{"by_score": False, **saved, "scaling": Scaling(**saved["scaling"])})

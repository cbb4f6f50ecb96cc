"""A fitted model with its policy and training baseline: all that scoring needs."""

from copy import copy
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Self

import numpy as np
import pandas as pd

from credit_models.binning.counts import Counts
from credit_models.estimator import CreditModel
from credit_models.kinds import load_model
from credit_models.scorecard.card import Card
from credit_models.scorecard.model import Scorecard
from credit_models.scoring.flags import add_flag, flag_rows
from credit_models.scoring.policy import Policy
from credit_models.scoring.reasons import top_reasons
from credit_models.scoring.wording import Wording


@dataclass(frozen=True)
class Outcomes:
    """An entry per row. `grade` and `decision` are positions in the policy's grades and actions."""

    pd: np.ndarray
    probabilities: np.ndarray
    score: np.ndarray
    grade: np.ndarray
    decision: np.ndarray


@dataclass(frozen=True)
class Scorer:
    """`baseline` holds the binned training counts of each of the model's features, in the same order."""

    model: CreditModel
    policy: Policy
    baseline: tuple[Counts, ...]

    def __post_init__(self) -> None:
        """The card takes the policy's scale, and the policy the card's curve. Whole points stay whole."""
        inner, scaling, shift = self._scorecard, self.policy.scaling.straight, self.policy.log_odds_shift
        if inner is None or not (inner.card_.whole or inner.card_.scaling.curve):
            return
        if inner.card_.scaling.straight != scaling:
            model: Any = inner.on(scaling)
            if inner is not self.model:
                model, model.model_ = copy(self.model), model
            object.__setattr__(self, "model", model)
        shift = round(shift * scaling.factor) / scaling.factor if inner.card_.whole else shift
        policy = replace(self.policy, log_odds_shift=shift)
        if inner.card_.scaling.curve:
            policy = policy.on(inner.card_.on(scaling, shift).scaling)
        object.__setattr__(self, "policy", policy)

    @property
    def _scorecard(self) -> Scorecard | None:
        inner = getattr(self.model, "model_", self.model)
        return inner if isinstance(inner, Scorecard) else None

    @cached_property
    def card(self) -> Card | None:
        """A scorecard's points as they are published: on the policy's scale, with its shift in the base."""
        inner = self._scorecard
        return None if inner is None else inner.card_.on(self.policy.scaling, self.policy.log_odds_shift)

    def card_inputs(self, values: np.ndarray) -> np.ndarray:
        """Encoded values as the card reads them, after any filling of missing ones."""
        return self.model.model_inputs(values) if hasattr(self.model, "model_inputs") else values

    def outcomes(self, values: np.ndarray) -> Outcomes:
        return self._apply_policy(self.model.probabilities(values))

    def explained_outcomes(
        self, values: np.ndarray, wording: Wording | None = None
    ) -> tuple[Outcomes, np.ndarray, np.ndarray]:
        """The outcomes, each row's reasons, and its flags.

        Reasons are positions in the wording's `texts` or, without one, in the model's features.
        """
        probabilities, contributions = self.model.assess(values)
        reasons = wording.top_reasons(values, contributions) if wording else top_reasons(contributions)
        flags = flag_rows(self.baseline, values, self.model.thin_values())
        if self.card and self.card.pairs:
            _flag_pairs(self.card, self.card_inputs(values), flags)
        return self._apply_policy(probabilities), reasons, flags

    def with_defaults(self, outcomes: Outcomes, rows: np.ndarray) -> Outcomes:
        """With these rows in default for certain. Their kinds of default keep their proportions."""
        certain = np.column_stack([np.zeros(len(rows)), outcomes.probabilities[:, 1:] / outcomes.pd[:, None]])
        pd, score = np.where(rows, 1.0, outcomes.pd), outcomes.score * ~rows
        probabilities = np.where(rows[:, None], certain, outcomes.probabilities)
        return Outcomes(pd, probabilities, score, self.policy.grade(pd, score), outcomes.decision)

    def _apply_policy(self, raw: np.ndarray) -> Outcomes:
        default, probabilities = self.policy.adjust(raw)
        score = self.policy.scaling.score(default)
        decision = self.policy.decide(probabilities, score)
        return Outcomes(default, probabilities, score, self.policy.grade(default, score), decision)

    def describe(self) -> dict[str, pd.DataFrame]:
        """The model's own tables, and a scorecard's points on this policy's scale."""
        tables = self.model.describe()
        if (inner := self._scorecard) is not None:
            tables["Points"] = inner.points_table(self.policy.scaling, self.policy.log_odds_shift)
        return tables

    def to_dict(self) -> dict[str, Any]:
        return {
            "model": self.model.to_dict(),
            "policy": self.policy.to_dict(),
            "baseline": [counts.to_dict() for counts in self.baseline],
        }

    @classmethod
    def from_dict(cls, saved: dict[str, Any]) -> Self:
        baseline = tuple(map(Counts.from_dict, saved["baseline"]))
        return cls(load_model(saved["model"]), Policy.from_dict(saved["policy"]), baseline)


def _flag_pairs(card: Card, values: np.ndarray, flags: np.ndarray) -> None:
    """Add the pairs in whose table a row's combination got no points for want of loans like it."""
    for term, own in zip(card.pairs, card.positions[len(card.features) :], strict=True):
        add_flag(flags, term.rare.take(term.assign([values[:, at] for at in own])), f"thin:{term.name}")

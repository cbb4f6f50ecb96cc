"""A fitted model with its policy and training baseline: all that scoring needs."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np
import pandas as pd

from credit_models.binning.counts import Counts
from credit_models.estimator import CreditModel
from credit_models.kinds import load_model
from credit_models.scorecard.model import Scorecard
from credit_models.scoring.flags import flag_rows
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
        return self._apply_policy(probabilities), reasons, flags

    def _apply_policy(self, raw: np.ndarray) -> Outcomes:
        default, probabilities = self.policy.adjust(raw)
        score = self.policy.scaling.score(default)
        decision = self.policy.decide(probabilities, score)
        return Outcomes(default, probabilities, score, self.policy.grade(default, score), decision)

    def describe(self) -> dict[str, pd.DataFrame]:
        """The model's own tables, and a scorecard's points on this policy's scale."""
        tables = self.model.describe()
        card = getattr(self.model, "model_", self.model)
        if isinstance(card, Scorecard):
            tables["Points"] = card.points_table(self.policy.scaling, self.policy.log_odds_shift)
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

"""Gradient-boosted trees that choose their own size."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd

from credit_models.boosting.chain import Chain, check_options
from credit_models.boosting.columns import TreeColumns
from credit_models.boosting.forest import Forest
from credit_models.estimator import AgeColumn, MissingRules, SpecialCodes
from credit_models.safeguards.model import SafeguardedModel
from credit_models.safeguards.stand_ins import with_each
from credit_models.training_set import TrainingSet

_TRENDS = {"ascending": 1, "descending": -1}
_CENTRING_ROWS = 20_000


class BoostedTrees(SafeguardedModel):
    """XGBoost, tuned and stopped early on held-out training rows, then refitted on all of them.

    `trees` and `depth` are searched for unless given; with both there is no search. `monotonic` says by
    feature name whether the PD is `ascending` or `descending` as the value rises.
    """

    def __init__(
        self,
        *,
        trees: int | None = None,
        depth: int | None = None,
        learning_rate: float = 0.03,
        monotonic: Mapping[str, str] | None = None,
        seed: int = 0,
        special_codes: SpecialCodes = None,
        missing: MissingRules = None,
        age_column: AgeColumn = None,
    ) -> None:
        self.trees = trees
        self.depth = depth
        self.learning_rate = learning_rate
        self.monotonic = monotonic
        self.seed = seed
        self.special_codes = special_codes
        self.missing = missing
        self.age_column = age_column

    def _fit(self, data: TrainingSet) -> None:
        # Imported here so that a scoring worker does not load XGBoost.
        from credit_models.boosting.training import FOLDS, Problem, choose_settings, grow

        check_options(self.trees, self.depth, self.learning_rate)
        if self.trees is None or self.depth is None:
            data.require_rows_per_class(FOLDS, "Choosing the number and depth of trees")
        self.columns_ = TreeColumns.fit(data)
        matrix, trends = self.columns_.matrix(data.values), self._trends()
        categorical = [count > 0 for count in self.columns_.level_counts]
        forests, chosen = [], []
        for step in range(data.n_classes - 1):
            rows = (data.labels >= step) & (data.weights > 0)
            # Constraints are on the PD, and say nothing about severity.
            constraints = () if step else trends
            weights, draws = data.take(rows).fit_weights, data.draws(f"boosting {self.seed}")[rows]
            problem = Problem(
                matrix[rows], data.labels[rows] > step, weights, categorical, constraints, self.seed
            )
            settings = choose_settings(
                problem, draws, trees=self.trees, depth=self.depth, learning_rate=self.learning_rate
            )
            forests.append(Forest(grow(problem, settings)))
            chosen.append(settings)
        self.chain_ = Chain(forests, chosen)
        # TreeSHAP's own origin weighs rows by p (1 - p), which leans towards risky applicants.
        sample = data.draws("centring") < _CENTRING_ROWS / len(data)
        _, terms = self.chain_.assess(matrix[sample], self.columns_.owners)
        self.mean_contributions_ = np.average(terms, axis=0, weights=data.weights[sample])

    def _trends(self) -> list[int]:
        numeric = {feature.name: at for at, feature in enumerate(self.features_) if not feature.categorical}
        trends = [0] * len(self.columns_.owners)
        for name, trend in (self.monotonic or {}).items():
            if name not in numeric:
                raise ValueError(f"monotonic names {name!r}, which is not a numeric feature.")
            if trend not in _TRENDS:
                raise ValueError(f"monotonic for {name!r} must be ascending or descending, not {trend!r}.")
            trends[numeric[name]] = _TRENDS[trend]
        return trends

    def _learned_probabilities(self, values: np.ndarray) -> np.ndarray:
        return self.chain_.probabilities(self.columns_.matrix(values))

    def _learned_assess(self, values: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        probabilities, contributions = self.chain_.assess(self.columns_.matrix(values), self.columns_.owners)
        contributions -= self.mean_contributions_
        return probabilities, contributions

    def _risks(self, values: np.ndarray, position: int, candidates: np.ndarray) -> np.ndarray:
        examples = self.columns_.matrix(with_each(values[:1], position, candidates))
        return self.chain_.risks(self.columns_.matrix(values), self.columns_.owners, position, examples)

    def describe(self) -> dict[str, pd.DataFrame]:
        return self.chain_.describe(self.features_, self.columns_.owners)

    def _state(self) -> dict[str, Any]:
        means = self.mean_contributions_.tolist()
        return {**self.chain_.to_dict(), "columns": self.columns_.to_list(), "mean_contributions": means}

    def _restore(self, state: dict[str, Any]) -> None:
        self.chain_ = Chain.from_dict(state)
        self.columns_ = TreeColumns.from_list(self.features_, state["columns"])
        self.mean_contributions_ = np.array(state["mean_contributions"])

"""One model on one split."""

import math
import time
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from sklearn.base import clone

from credit_models.estimator import CreditModel
from credit_models.metrics import decision_metrics, ranking_metrics
from credit_models.scoring.policy import Policy, cost_matrix
from credit_models.scoring.scorer import Scorer
from credit_models.training_set import TrainingSet

Costs = Policy | Sequence[Sequence[float]] | None
MINIMUM_ERROR = "min_error_"


def as_policy(costs: Costs, n_classes: int) -> Policy:
    if not isinstance(costs, Policy):
        costs = Policy(costs=cost_matrix(n_classes) if costs is None else costs, by_score=False)
    if len(costs.costs) < 2 or any(len(row) != n_classes for row in costs.costs):
        raise ValueError(
            f"The costs need a row for each of two or more actions, approval first, and {n_classes} "
            f"columns, one for each class. They are {costs.costs}."
        )
    return costs


def minimum_error(probabilities: np.ndarray, costs: Sequence[Sequence[float]]) -> np.ndarray:
    """Approval unless default is the likelier outcome; then the action that suits its likeliest state."""
    suited = 1 + np.asarray(costs)[1:, 1:].argmin(axis=0)
    return np.where(probabilities[:, 0] < 0.5, suited[probabilities[:, 1:].argmax(axis=1)], 0)


@dataclass(frozen=True)
class Trial:
    """A model's figures on test rows. `decided` holds weights by decision rule, action and class."""

    ranking: dict[str, float]
    decided: np.ndarray
    fit_seconds: float


def run_trial(model: CreditModel, train: TrainingSet, test: TrainingSet, policy: Policy) -> Trial:
    started = time.perf_counter()
    fitted = clone(model).fit_encoded(train)
    seconds = time.perf_counter() - started
    # A card's score is the sum of its points, on its own curve if it has one.
    scorer = Scorer(fitted, policy, ())
    fitted, scale = scorer.model, scorer.policy
    raw = fitted.probabilities(test.select(fitted.features_).values)
    if not np.isfinite(raw).all():
        raise ValueError("The model gave probabilities that are not finite.")
    default, probabilities = policy.adjust(raw)
    # Shifted PDs speak of the population, so they are judged on rows weighted to resemble it.
    weights = test.weights * np.where(test.bad, math.exp(policy.log_odds_shift), 1.0)
    weights *= test.weights.sum() / weights.sum()
    by_rule = [
        scale.decide(probabilities, scale.scaling.score(default)),
        minimum_error(probabilities, policy.costs),
    ]
    decided = np.zeros((len(by_rule), len(policy.costs), test.n_classes))
    for table, actions in zip(decided, by_rule, strict=True):
        np.add.at(table, (actions, test.labels), weights)
    return Trial(ranking_metrics(test.bad, default, weights), decided, seconds)


def summarise(trials: Sequence[Trial], policy: Policy, repeats: int) -> dict[str, float]:
    """Ranking figures averaged over trials, and decisions pooled so that each row counts once."""
    figures = {
        name: float(np.mean([trial.ranking[name] for trial in trials]))
        for name in ("auc", "gini", "ks", "brier", "mean_pd", "bad_rate")
    }
    decided = np.sum([trial.decided for trial in trials], axis=0) / repeats
    actions, labels = np.indices(decided.shape[1:]).reshape(2, -1)
    for prefix, table in zip(("", MINIMUM_ERROR), decided, strict=True):
        decisions = decision_metrics(labels, actions, table.ravel(), policy.costs)
        figures |= {prefix + name: value for name, value in decisions.items()}
    return figures | {"fit_seconds": float(np.mean([trial.fit_seconds for trial in trials]))}


def evaluate_split(
    model: CreditModel, train: TrainingSet, test: TrainingSet, costs: Costs = None
) -> dict[str, float]:
    """The league table's figures for a copy of `model` on a single split."""
    policy = as_policy(costs, train.n_classes)
    return summarise([run_trial(model, train, test, policy)], policy, repeats=1)

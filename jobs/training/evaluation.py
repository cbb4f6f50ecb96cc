"""Measure a fitted model on a sample."""

import numpy as np

from credit_models.metrics import decision_metrics, ranking_metrics
from credit_models.scoring.policy import Policy
from credit_models.scoring.scorer import Outcomes, Scorer
from credit_models.training_set import TrainingSet
from credit_models.validation.curves import quantile_cuts, weights_by_score
from credit_models.validation.observations import Observations
from credit_models.validation.score_shift import points_by_bin
from credit_models.validation.significance import calibration_by
from scorehouse.jobs.warehouse.manifest import ScoreBaseline

_BATCH = 65_536
_SCORE_RANGES = 10


def outcomes_on(scorer: Scorer, data: TrainingSet) -> Outcomes:
    values = data.select(scorer.model.features_).values
    batches = [
        vars(scorer.outcomes(values[start : start + _BATCH])) for start in range(0, len(values), _BATCH)
    ]
    return Outcomes(**{name: np.concatenate([batch[name] for batch in batches]) for name in batches[0]})


def population_weights(scorer: Scorer, data: TrainingSet) -> np.ndarray:
    """The rows' weights, with oversampled bads scaled down to their rate in the population."""
    return data.weights * np.exp(scorer.policy.log_odds_shift * data.bad)


def observations_in(data: TrainingSet) -> Observations:
    return Observations.of(data.observed, data.keys)


def refusal(policy: Policy) -> int:
    """The action that turns an applicant down."""
    return list(policy.actions).index("refuse") if "refuse" in policy.actions else len(policy.actions) - 1


def measure(scorer: Scorer, data: TrainingSet, outcomes: Outcomes) -> dict[str, float | None]:
    """Figures under the policy's decisions and, prefixed `minimum_error_`, under the likelier outcome."""
    weights, policy = population_weights(scorer, data), scorer.policy
    observations = observations_in(data)
    figures = ranking_metrics(data.bad, outcomes.pd, weights, observations)
    overall = calibration_by(np.zeros(len(data), np.intp), data.bad, outcomes.pd, weights, observations)
    figures |= {
        "jeffreys_p": float(overall["jeffreys_p"].iloc[0]),
        "effective_rows": observations.effective_size(weights),
    }
    figures |= decision_metrics(data.labels, outcomes.decision, weights, policy.costs)
    by_error = decision_metrics(data.labels, refusal(policy) * (outcomes.pd > 0.5), weights, policy.costs)
    figures |= {f"minimum_error_{name}": value for name, value in by_error.items()}
    return {name: value if np.isfinite(value) else None for name, value in figures.items()}


def score_baseline(scorer: Scorer, data: TrainingSet, outcomes: Outcomes) -> ScoreBaseline:
    weights = population_weights(scorer, data)
    cuts = quantile_cuts(outcomes.score, weights, _SCORE_RANGES)
    by_grade = np.bincount(outcomes.grade, weights, len(scorer.policy.grades))
    features = scorer.model.features_
    points = points_by_bin(scorer, data.select(features).values, weights)
    return ScoreBaseline(
        cuts=cuts.tolist(),
        weights=np.bincount(np.searchsorted(cuts, outcomes.score), weights, len(cuts) + 1).tolist(),
        grades=dict(zip(scorer.policy.grades, by_grade.tolist(), strict=True)),
        mean=np.average(outcomes.score, weights=weights),
        by_score=weights_by_score(outcomes.score, data.bad, weights),
        bin_points={
            feature.name: (own - own[0]).round(6).tolist()
            for feature, own in zip(features, points, strict=True)
        },
    )

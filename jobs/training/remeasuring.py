"""A version's baseline and figures under another policy, from its stored weights by score and with no rows read."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from credit_models.metrics import decision_metrics, ranking_metrics
from credit_models.scoring.policy import PD_FLOOR, Policy
from scorehouse.jobs.errors import UsageError
from scorehouse.jobs.training.evaluation import refusal
from scorehouse.jobs.warehouse.interface import ModelVersion, Warehouse


@dataclass(frozen=True)
class _Loans:
    """An entry for the goods at each score, and one for the bads."""

    score: np.ndarray
    pd: np.ndarray
    bad: np.ndarray
    weights: np.ndarray

    @classmethod
    def of(cls, by_score: Mapping[int, tuple[float, float]], policy: Policy, lost_points: int) -> Self:
        lowest, highest = policy.score_limits
        score = np.clip(np.repeat(list(by_score), 2) - lost_points, lowest, highest)
        pd = policy.scaling.pd(score).clip(PD_FLOOR, 1 - PD_FLOOR)
        return cls(score, pd, np.tile([False, True], len(by_score)), np.ravel(list(by_score.values())))


def remeasured(
    warehouse: Warehouse, parent: ModelVersion, policy: Policy, recalibration: float
) -> dict[str, Any]:
    """The manifest's fields that change. A figure that those weights cannot give is None."""
    manifest, before, baseline = parent.manifest, parent.scorer.policy, parent.manifest.score_baseline
    if policy == before and list(policy.grades) == list(before.grades):
        return {}
    lost, lost_before = (
        round(each * policy.scaling.factor) for each in (recalibration, manifest.recalibration)
    )
    stored = warehouse.read_runs("model_cutoffs", manifest.run_id)
    measured = {int(row.score): (row.goods, row.bads) for row in stored.itertuples()}
    by_part = {"holdout" if "holdout" in manifest.metrics else "train": measured}
    by_part |= {"train": baseline.by_score} if baseline.by_score else {}
    loans = {part: _Loans.of(each, policy, lost) for part, each in by_part.items() if each}
    shifted = policy.log_odds_shift != before.log_odds_shift
    if shifted or list(policy.grades.items()) != list(before.grades.items()):
        # A version that kept no weights of its training rows has its holdout's stand in.
        if not (rows := loans.get("train") or loans.get("holdout")):
            raise UsageError(f"The `model_cutoffs` of {manifest.version} are gone, so train again instead.")
        by_grade = np.bincount(policy.grade(rows.pd, rows.score), rows.weights, len(policy.grades))
        by_grade *= sum(baseline.weights) / by_grade.sum()
        moved = {
            "grades": dict(zip(policy.grades, by_grade.tolist(), strict=True)),
            "cuts": [cut - (lost - lost_before) for cut in baseline.cuts],
            "mean": baseline.mean
            and baseline.mean - (recalibration - manifest.recalibration) * policy.scaling.factor,
        }
        baseline = baseline.model_copy(update=moved)
    metrics = {
        part: own | _figures(loans.get(part), policy, shifted) for part, own in manifest.metrics.items()
    }
    return {"score_baseline": baseline, "metrics": metrics}


def _figures(loans: _Loans | None, policy: Policy, shifted: bool) -> dict[str, float | None]:
    rows = loans or _Loans.of({0: (1, 1)}, policy, 0)
    labels, two_states = rows.bad.astype(int), len(policy.costs[0]) == 2
    is_settled = two_states or policy.cutoff is not None
    actions = policy.decide(np.column_stack([1 - rows.pd, rows.pd]), rows.score) if is_settled else labels
    decided: dict[str, float | None] = {**decision_metrics(labels, actions, rows.weights, policy.costs)}
    by_error = decision_metrics(labels, refusal(policy) * (rows.pd > 0.5), rows.weights, policy.costs)
    figures = (decided if is_settled else dict.fromkeys(decided)) | {
        f"minimum_error_{name}": value for name, value in by_error.items()
    }
    if not two_states:
        figures |= {"cost": None, "minimum_error_cost": None}
    if shifted:
        ranking = ranking_metrics(rows.bad, rows.pd, rows.weights)
        figures |= {"mean_pd": ranking["mean_pd"], "brier": ranking["brier"], "jeffreys_p": None}
    return figures if loans else dict.fromkeys(figures)

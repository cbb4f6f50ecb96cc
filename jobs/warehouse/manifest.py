"""What is recorded about a model version, beside its parameters."""

from datetime import date, datetime
from typing import Any, Literal

from pydantic import BaseModel

from scorehouse.jobs.config.schema import Schema


class Promotion(BaseModel, frozen=True):
    version: str
    effective: date
    recorded_at: datetime


class ScoreBaseline(BaseModel, frozen=True):
    """Training rows by score range (low, high], and by grade."""

    cuts: list[float]
    weights: list[float]
    grades: dict[str, float]


class Manifest(BaseModel, frozen=True):
    """`metrics` are by part, `train` or `holdout`. `settings` are the config's, as they stood in training.

    `rare_categories` holds, by feature, the codes of the categories that pages must not name.
    `missing_reasons` holds only those that the config gave. `loss_if_default` is `(lgd) * (exposure)`.
    """

    format_version: Literal[1, 2] = 2
    version: str = ""
    kind: str
    created_at: datetime
    run_id: str
    states: tuple[str, ...]
    inputs: Schema
    reasons: dict[str, str]
    missing_reasons: dict[str, str] = {}
    loss_if_default: str | None
    allow_protected: list[str]
    data_fingerprint: str
    rows: dict[str, int]
    training_dates: tuple[date, date] | None
    holdout_rule: str
    metrics: dict[str, dict[str, float | None]]
    score_baseline: ScoreBaseline
    rare_categories: dict[str, list[int]] = {}
    settings: dict[str, Any]

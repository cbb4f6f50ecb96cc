"""What is recorded about a model version, beside its parameters."""

from datetime import date, datetime
from typing import Any, Literal

from pydantic import BaseModel

from credit_models.scoring.phrases import Phrases
from credit_models.scoring.rules import Rule
from scorehouse.jobs.config.data import Column, Target
from scorehouse.jobs.config.letter_case import in_any_case
from scorehouse.jobs.config.portfolio import Config
from scorehouse.jobs.config.schema import Schema


class Promotion(BaseModel, frozen=True):
    version: str
    effective: date
    recorded_at: datetime


class ScoreBaseline(BaseModel, frozen=True):
    """Training rows by score range (low, high], and by grade.

    `bin_points` has, by feature, what each bin of the scorer's baseline is worth, from any origin.
    `by_score` has the weights of goods and bads at each score as fitted, from which a revision gets its figures.
    """

    cuts: list[float]
    weights: list[float]
    grades: dict[str, float]
    mean: float | None = None
    bin_points: dict[str, list[float]] = {}
    by_score: dict[int, tuple[float, float]] = {}


class Manifest(BaseModel, frozen=True):
    """`metrics` are by part, `train` or `holdout`. `settings` are the config's, as they stood in training.

    `rows` are by part or by why they were left out, and `rows_noted` counts some kinds of those in use.
    `rare_categories` holds, by feature, the codes of the categories that pages must not name.
    `reasons` has each feature's main text and `phrases` all its wording. A version with no `phrases` is worded from
    `reasons` and `missing_reasons`. `loss_if_default` is `(lgd) * (exposure)`.

    `inputs` covers what the `rules` read. A version with a `parent` has that one's fitted model, and so its `run_id`.
    `revision` says what differs, and `recalibration` is the part of the policy's shift that back-tests have added.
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
    phrases: dict[str, Phrases] = {}
    loss_if_default: str | None
    allow_protected: list[str]
    data_fingerprint: str
    rows: dict[str, int]
    rows_noted: dict[str, int] = {}
    training_dates: tuple[date, date] | None
    holdout_rule: str
    metrics: dict[str, dict[str, float | None]]
    score_baseline: ScoreBaseline
    rare_categories: dict[str, list[int]] = {}
    settings: dict[str, Any]
    rules: list[Rule] = []
    parent: str | None = None
    revision: str | None = None
    recalibration: float = 0.0

    @property
    def reference_part(self) -> str:
        """What back-tests compare with. The training rows' AUC is flattering, so it serves only for want of another."""
        return "holdout" if self.metrics.get("holdout", {}).get("auc") else "train"

    @property
    def formulas(self) -> dict[str, str]:
        """Each computed input as the user wrote it, and not as rewritten to match any letter case."""
        columns, inputs = self.settings.get("columns", {}), self.inputs
        return inputs.definitions | {
            name: typed
            for name, frozen in inputs.derived.items()
            if (typed := columns.get(name, {}).get("expression"))
            and in_any_case(inputs.types, typed, name) == frozen
        }

    def as_trained(self, config: Config) -> Config:
        """With the columns and the target as they were defined then."""
        roles = {name: self.settings["history"].get(name) for name in ("date", "weight")}
        frozen = {
            "columns": {name: Column.model_validate(each) for name, each in self.settings["columns"].items()},
            "target": Target.model_validate(self.settings["target"]),
            "history": config.history.model_copy(update=roles),
            "key": self.inputs.key,
            "missing_values": self.inputs.missing_values,
        }
        return config.model_copy(update=frozen)

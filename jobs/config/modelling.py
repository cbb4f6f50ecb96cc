"""How a model is trained, and how its probabilities become outcomes."""

import re
from itertools import pairwise
from typing import Literal, Self

from pydantic import Field, field_validator, model_validator

from scorehouse.jobs.config.data import BinningMethod, Trend
from scorehouse.jobs.config.reasons import Reason
from scorehouse.jobs.config.section import DataValue, Section

_RULE_ACTIONS = ("approve", "refer", "refuse")


class Holdout(Section):
    """`expression` is true for the holdout's rows. Without it they are the latest by date, or drawn by key."""

    share: float = Field(0.2, gt=0, lt=1)
    seed: int = 0
    expression: str | None = None


class SampleLimits(Section):
    """The most that is brought to the driver to fit on."""

    rows: int = Field(1_000_000, ge=100)
    megabytes: int = Field(400, ge=1)


class Binning(Section):
    """What is left out takes the default of `credit_models.binning.rules.BinningRule`."""

    method: BinningMethod | None = None
    max_bins: int | None = Field(None, ge=1, le=30)
    min_share: float | None = Field(None, ge=0, le=0.5)
    min_rows: float | None = Field(None, ge=0)
    trend: Trend | None = None


class Preparation(Section):
    impute: Literal["median", "mode", "random_forest"] | None = None
    impute_columns: list[str] | None = None
    keep_ranges: dict[str, tuple[float | None, float | None]] | None = None
    outlier_iqr: float | None = Field(None, gt=0)
    forest_trees: int | None = Field(None, ge=1)
    forest_depth: int | None = Field(None, ge=1)
    drop_missing: list[str] | None = None
    drop_duplicates: bool | None = None


class ScoreScale(Section):
    base_score: float = Field(600, ge=0, le=999)
    base_odds: float = Field(50, gt=0)
    pdo: float = Field(20, gt=0)


class DecisionRule(Section):
    name: str
    when: DataValue = Field(min_length=1)
    then: str
    reason: Reason = Reason()

    @field_validator("name")
    @classmethod
    def _fits_in_a_flag(cls, name: str) -> str:
        if not re.fullmatch(r"[^;\s]([^;\n]*[^;\s])?", name):
            raise ValueError("a name stands in `flags`, so it must be one line with no semicolon.")
        return name

    @field_validator("reason")
    @classmethod
    def _text_and_code(cls, reason: Reason) -> Reason:
        if reason.missing or reason.missing_code:
            raise ValueError("a rule's reason has only a `text` and a `code`.")
        return reason


class Decision(Section):
    """Two costs, a whole matrix of costs by action and state, or a cut-off score. `rules` come before any."""

    cost_of_approving_bad: float = Field(5, gt=0)
    cost_of_refusing_good: float = Field(1, gt=0)
    costs: dict[str, list[float]] | None = Field(None, min_length=2, max_length=100)
    cutoff: int | None = Field(None, ge=0, le=999)
    rules: list[DecisionRule] = Field(default_factory=list, max_length=1000)

    @model_validator(mode="after")
    def _one_rule(self) -> Self:
        if self.costs and self.model_fields_set - {"costs", "rules"}:
            raise ValueError("`costs` decides alone; remove the other keys.")
        return self

    @model_validator(mode="after")
    def _rules_are_distinct_and_act(self) -> Self:
        actions, names = (
            dict.fromkeys([*_RULE_ACTIONS, *(self.costs or ())]),
            [each.name for each in self.rules],
        )
        for rule in self.rules:
            if names.count(rule.name) > 1:
                raise ValueError(f"two rules are named {rule.name!r}.")
            if rule.then not in actions:
                raise ValueError(
                    f"the rule {rule.name} has `then: {rule.then}`. The decisions are {', '.join(actions)}."
                )
        return self

    @field_validator("costs")
    @classmethod
    def _approval_first(cls, costs: dict[str, list[float]] | None) -> dict[str, list[float]] | None:
        if costs and "approve" not in costs:
            raise ValueError("one of the actions must be `approve`.")
        return costs and {"approve": costs["approve"], **costs}


class ExpectedLoss(Section):
    """Each is a number, a column's name or a Spark SQL expression."""

    lgd: str
    exposure: str


def check_master_scale(grades: dict[str, float] | None) -> dict[str, float] | None:
    limits = list((grades or {}).values())
    by_pd = limits[-1:] == [1] and all(low < high for low, high in pairwise([0, *limits]))
    by_score = limits[-1:] == [0] and all(
        high > low and low % 1 == 0 for high, low in pairwise([1000, *limits])
    )
    if grades is not None and not (by_pd or by_score):
        raise ValueError(
            "give each grade its highest PD, in rising order and ending with 1; "
            "or its lowest whole score, in falling order and ending with 0."
        )
    return grades

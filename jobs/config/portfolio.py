"""The whole config of one portfolio."""

import re
from pathlib import Path
from typing import Annotated, Any, Literal, Self

from pydantic import AfterValidator, Field, model_validator

from scorehouse.jobs.config.catalog import CatalogTable, require_no_password
from scorehouse.jobs.config.data import (
    FEATURE_TYPES,
    MISSING_VALUES,
    Column,
    ColumnType,
    HistorySettings,
    PortfolioSettings,
    Target,
)
from scorehouse.jobs.config.modelling import (
    Binning,
    Decision,
    DecisionRule,
    ExpectedLoss,
    Holdout,
    Preparation,
    SampleLimits,
    ScoreScale,
    check_master_scale,
)
from scorehouse.jobs.config.operations import Operations
from scorehouse.jobs.config.oversight import Oversight
from scorehouse.jobs.config.reasons import Reason, reason_of, require_one_code_a_text
from scorehouse.jobs.config.section import ConfigPath, DataValue, nearest
from scorehouse.jobs.config.snapshots import OF_CONDITIONS, OF_ONE_VALUE

CONFIG_NAME = "scorehouse.yaml"
FORMAT_VERSION = 1
ALREADY_BAD = "already_bad"


class Config(Operations, Oversight):
    format_version: Literal[1] = 1
    suite: ConfigPath = Field(Path("suite.json"), validate_default=True)

    history: HistorySettings
    portfolio: PortfolioSettings = Field(default_factory=dict, validate_default=True)
    key: str | None = None
    target: Target
    columns: dict[str, Column] = Field(min_length=1)
    missing_values: list[DataValue] = Field(default_factory=lambda: list(MISSING_VALUES))

    features: list[str] | None = None
    exclude: list[str] = Field(default_factory=list)
    protected: list[str] = Field(default_factory=list)
    allow_protected: list[str] = Field(default_factory=list)
    allow_outcome: list[str] = Field(default_factory=list)
    age_column: Literal[False] | str | list[str] | None = None
    age_rule: bool = True

    holdout: Holdout = Holdout()
    sample: SampleLimits = SampleLimits()
    binning: Binning = Binning()
    preparation: Preparation = Preparation()
    model: str = "scorecard"
    models: dict[str, dict[str, Any]] = Field(default_factory=dict)
    population_bad_rate: float | None = Field(None, gt=0, lt=1)

    scaling: ScoreScale = ScoreScale()
    grades: Annotated[dict[str, float] | None, AfterValidator(check_master_scale)] = None
    decision: Decision = Decision()
    expected_loss: ExpectedLoss | None = None

    segments: list[str] = Field(default_factory=list)
    shadow: list[Annotated[str, AfterValidator(lambda name: "v" + name.lower().removeprefix("v"))]] = Field(
        default_factory=list
    )

    @property
    def segment_columns(self) -> list[str]:
        """They may be listed at the top, or beside `keep`."""
        return list(dict.fromkeys([*self.segments, *self.portfolio.segments]))

    @property
    def attributes(self) -> list[str]:
        return [*self.portfolio.keep, *self.segment_columns]

    @property
    def types(self) -> dict[str, ColumnType]:
        return {name: column.type for name, column in self.columns.items()}

    @property
    def has_snapshots(self) -> bool:
        return bool(self.target.ever or any(each.of for each in self.columns.values()))

    @property
    def rules(self) -> list[DecisionRule]:
        """No model has learned from accounts that are bad already, so a first rule decides those."""
        if not self.target.ever or any(each.name == ALREADY_BAD for each in self.decision.rules):
            return self.decision.rules
        rule = {"when": f"if({self.target.ever}, true, false)", "reason": "The account is already in default"}
        return [
            DecisionRule.model_validate({"name": ALREADY_BAD, "then": "refuse", **rule}),
            *self.decision.rules,
        ]

    def backtest_command(self, as_of: object) -> str:
        return f"scorehouse backtest --date {as_of}{'' if self.target.ever else ' --outcomes FILE'}"

    def column_under(self, window: Column) -> Column | None:
        """The column that its `of` names, or None for any other expression."""
        wanted = (window.of or "").strip().strip("`").lower()
        return next((each for name, each in self.columns.items() if name.strip().lower() == wanted), None)

    @property
    def barred(self) -> set[str]:
        """The columns that a model may not read, even through a derived column."""
        return {self.target.column, *(set(self.protected) - set(self.allow_protected))}

    @property
    def named_ages(self) -> list[str]:
        """The columns that `age_column` names."""
        return [self.age_column] if isinstance(self.age_column, str) else self.age_column or []

    @property
    def feature_names(self) -> list[str]:
        """The columns that a model may choose from."""
        left_out = {self.key, self.history.date, self.history.weight, *self.exclude, *self.barred}
        return [
            name
            for name, column in self.columns.items()
            if column.type in FEATURE_TYPES
            and name not in left_out
            and (self.features is None or name in self.features)
        ]

    @property
    def reasons(self) -> dict[str, Reason]:
        return {
            name: reason_of(name, each.reason, each.missing_reason) for name, each in self.columns.items()
        }

    @model_validator(mode="after")
    def _snapshots_have_accounts_and_dates(self) -> Self:
        if self.has_snapshots and not (self.key and self.history.date):
            raise ValueError(
                "snapshots need a `key` and a `history.date`, which name each row's account and date."
            )
        dating = self.columns.get(self.history.date or "")
        if self.has_snapshots and dating and dating.is_computed:
            raise ValueError(
                "history.date: snapshots must be dated by a column of the file, not a derived one."
            )
        if self.target.ever and self.history.outcome_window:
            raise ValueError(
                "history.outcome_window: remove it, since `target.within` is the outcome period."
            )
        return self

    @model_validator(mode="after")
    def _tables_fit(self) -> Self:
        if self.history.table or self.portfolio.table:
            require_no_password(self.spark.settings)
        if self.has_snapshots and self.portfolio.table and self.portfolio.date:
            if self.portfolio.date.lower() != str(self.history.date).lower():
                raise ValueError("portfolio.date: snapshots are dated by `history.date`, so leave it out.")
            # A night needs earlier dates too, and a snapshot may span several days.
            whole = self.portfolio.model_copy(update={"path": CatalogTable(self.portfolio.table)})
            object.__setattr__(self, "portfolio", whole)
        return self

    @model_validator(mode="after")
    def _windows_suit_their_columns(self) -> Self:
        for name, column in self.columns.items():
            if not column.of or (source := self.column_under(column)) is None:
                continue
            if column.take != "last" and source.type not in ("numeric", "boolean"):
                advice = f"give a condition, as in `of: {column.of} = 'late'`" * (
                    column.take in OF_CONDITIONS
                )
                raise ValueError(
                    f"columns.{name}: {column.of} is no number, so {advice or 'only `last` can be taken'}."
                )
            inherited: dict[str, Any] = {"type": source.type} if column.take == "last" else {}
            if column.take in OF_ONE_VALUE:
                inherited["special_codes"] = sorted({*source.special_codes, *column.special_codes})
            self.columns[name] = column.model_copy(update=inherited)
        return self

    @model_validator(mode="after")
    def _codes_follow_texts(self) -> Self:
        of_columns = {f"columns.{name}": reason for name, reason in self.reasons.items()}
        of_rules = {f"decision.rules.{each.name}": each.reason for each in self.decision.rules}
        require_one_code_a_text(of_columns | of_rules)
        return self

    @model_validator(mode="after")
    def _lists_name_real_columns(self) -> Self:
        settings = ("features", "exclude", "protected", "allow_protected", "allow_outcome")
        lists = {setting: getattr(self, setting) for setting in settings} | {"age_column": self.named_ages}
        for setting, names in lists.items():
            for name in names or ():
                if name not in self.columns:
                    raise ValueError(
                        f"{setting}: {name!r} is not under `columns`.{nearest(name, self.columns)}"
                    )
        candidates = self.feature_names
        for name in [
            *(self.features or ()),
            *(name for name, column in self.columns.items() if column.force),
        ]:
            if name not in candidates:
                raise ValueError(
                    f"{name!r} is asked for as a feature, but it is excluded, protected, a key, a date or text."
                )
        if not candidates:
            raise ValueError("no column is left to be a feature.")
        prepared = self.preparation
        for name in [
            *(prepared.impute_columns or ()),
            *(prepared.keep_ranges or ()),
            *(prepared.drop_missing or ()),
        ]:
            if name not in candidates:
                raise ValueError(f"preparation: {name!r} is not a feature.{nearest(name, candidates)}")
        if codes := [
            value for value in self.missing_values if re.fullmatch(r"[+-]?\d[\d.,]*", value.strip())
        ]:
            raise ValueError(
                f"missing_values: {codes[0]} is a number. List it under its column's `special_codes`."
            )
        spellings = [name.strip().lower() for name in self.columns]
        if twice := [name for name in spellings if spellings.count(name) > 1]:
            raise ValueError(f"columns: {twice[0]!r} is listed twice; letter case does not tell names apart.")
        if "scored_exposure" in map(str.lower, self.attributes):
            raise ValueError(
                "`attributes` has a column scored_exposure of its own, so none of that name can be kept."
            )
        states = self.target.states
        if any(len(costs) != len(states) for costs in (self.decision.costs or {}).values()):
            raise ValueError(f"decision.costs: give each action a cost for each of {', '.join(states)}.")
        return self

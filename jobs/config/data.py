"""Where the data is, and what its columns mean."""

import codecs
import datetime
import re
from dataclasses import replace
from pathlib import Path
from typing import Any, ClassVar, Literal, Self, overload

from pydantic import Field, ValidationInfo, field_validator, model_validator

from scorehouse.jobs.config.catalog import CatalogTable, ConfigInput, Input, TableName, with_table_as_path
from scorehouse.jobs.config.reasons import Reason
from scorehouse.jobs.config.section import ConfigLocation, DataValue, Section
from scorehouse.jobs.config.snapshots import PeriodText, Take
from scorehouse.jobs.storage.location import Location, Url

ColumnType = Literal["numeric", "category", "boolean", "date", "text"]
FEATURE_TYPES = ("numeric", "category", "boolean")
MISSING_VALUES = ("na", "n/a", "#n/a", "<na>", "nan", "null", "none", "\\n", "?", ".", "-")
BinningMethod = Literal["optimal", "chimerge", "best_ks", "equal_frequency", "equal_width", "kmeans"]
_OF_SNAPSHOTS = {"ever", "within", "indeterminate", "closed"}
Trend = Literal["auto", "monotonic", "ascending", "descending", "peak", "valley", "none"]


class CsvSettings(Section):
    """How a text file or workbook is written. What is left out is found from the file.

    `names` serve a file with no header, and `may_lack` is the one of them that a file may be without.
    """

    section: ClassVar[str] = "csv"

    delimiter: str | None = Field(None, min_length=1, max_length=1)
    encoding: str | None = None
    skip_rows: int | None = Field(None, ge=0)
    names: list[str] | None = None
    may_lack: str | None = None
    sheet: str | None = None
    decimal: Literal[".", ","] | None = None
    date_format: str | None = None

    def setting(self, name: str) -> str:
        """One of these keys, as a message names it."""
        return f"`{self.section}.{name}`"

    def headless_advice(self, columns: int) -> str:
        return f"list its columns under {self.setting('names')}"

    @field_validator("date_format")
    @classmethod
    def _a_pattern_of_days(cls, pattern: str | None) -> str | None:
        # To Spark, a small m is minutes and a capital D the day of the year: both would misread in silence.
        if pattern and not (
            re.fullmatch(r"(d{1,2}|M{1,4}|yy|yyyy|[^A-Za-z%])+", pattern) and {"M", "y"} <= set(pattern)
        ):
            raise ValueError(
                "write d for the day, M for the month and yyyy or yy for the year, as in d/M/yyyy."
            )
        return pattern

    @field_validator("encoding")
    @classmethod
    def _known_encoding(cls, encoding: str | None) -> str | None:
        try:
            return encoding and codecs.lookup(encoding).name
        except LookupError as error:
            raise ValueError(f"{error}.") from error


class HistoryCsv(CsvSettings):
    section = "history.csv"


class PortfolioCsv(CsvSettings):
    section = "portfolio.csv"


class OutcomesCsv(CsvSettings):
    section = "backtest.csv"


class HistorySettings(Section):
    """A `table` stands under `path` too."""

    path: ConfigInput
    table: TableName | None = None
    csv: HistoryCsv = HistoryCsv()
    filter: str | None = None
    date: str | None = None
    weight: str | None = None
    weight_is_count: bool = False
    outcome_window: str | None = Field(None, pattern=r"^\d+ (day|month|year)s?$")
    observed_until: datetime.date | None = None
    outcomes_complete: bool = False

    @model_validator(mode="before")
    @classmethod
    def _path_or_table(cls, given: Any) -> Any:
        return with_table_as_path(given)

    @model_validator(mode="after")
    def _window_needs_dates(self) -> Self:
        if self.outcome_window and not self.date:
            raise ValueError("outcome_window needs `date`, the column that dates each loan.")
        return self


class PortfolioSettings(Section):
    """The nightly drop. `{date}` in a path stands for the date scored, and `date` picks its rows of a `table`."""

    path: ConfigInput = Field(Path("drops/{date}.csv"), validate_default=True)
    table: TableName | None = None
    date: str | None = Field(None, min_length=1)
    csv: PortfolioCsv = PortfolioCsv()
    control_count: ConfigLocation | None = None
    filter: str | None = None
    keep: list[str] = Field(default_factory=list)
    segments: list[str] = Field(default_factory=list)

    @model_validator(mode="before")
    @classmethod
    def _path_or_table(cls, given: Any) -> Any:
        return with_table_as_path(given, (isinstance(given, dict) and given.get("date")) or None)

    @field_validator("date")
    @classmethod
    def _of_a_table(cls, column: str | None, info: ValidationInfo) -> str | None:
        if column and info.data.get("table", True) is None:
            raise ValueError(
                "it picks the rows of a `table`. In a `path`, write {date}, as in accounts/as_of={date}."
            )
        return column


def is_dated(path: Input) -> bool:
    return "{date}" in str(path)


@overload
def dated(path: Location, as_of: datetime.date) -> Location: ...
@overload
def dated(path: CatalogTable, as_of: datetime.date) -> CatalogTable: ...
def dated(path: Input, as_of: datetime.date) -> Input:
    if isinstance(path, CatalogTable):
        return replace(path, day=as_of) if path.date_column else path
    if isinstance(path, Url):
        return Url(path.bucket, path.key.replace("{date}", as_of.isoformat()))
    return Path(str(path).replace("{date}", as_of.isoformat()))


class Target(Section):
    """Which values of `column` mean what. Without `good`, the one value not listed is the good one.

    Defaults are `bad`, or, for three states, either `low` and `high` or `bad` split by `loss_rate`.
    Snapshots need no such column: an account is bad if `ever` holds in one of those that follow `within` a period.
    """

    column: str = ""
    bad: list[DataValue] = Field(default_factory=list)
    low: list[DataValue] = Field(default_factory=list)
    high: list[DataValue] = Field(default_factory=list)
    good: list[DataValue] = Field(default_factory=list)
    undecided: list[DataValue] = Field(default_factory=list)
    loss_rate: str | None = None
    loss_cut: float = 0.5
    ever: str | None = Field(None, min_length=1)
    within: PeriodText | None = None
    indeterminate: str | None = Field(None, min_length=1)
    closed: Literal["good", "undecided"] = "good"

    @property
    def name(self) -> str:
        return self.column or f"{self.ever} within {self.within}"

    @property
    def conditions(self) -> dict[str, str | None]:
        """By their settings."""
        return {"target.ever": self.ever, "target.indeterminate": self.indeterminate}

    @property
    def states(self) -> tuple[str, ...]:
        return ("good", "low", "high") if self.high or self.loss_rate else ("good", "bad")

    @model_validator(mode="after")
    def _one_way_to_say_default(self) -> Self:
        if self.model_fields_set & _OF_SNAPSHOTS or not self.column:
            if not (self.ever and self.within) or self.model_fields_set - _OF_SNAPSHOTS:
                raise ValueError("give either `column` and its values, or both `ever` and `within`.")
            return self
        listed = bool(self.low and self.high and not self.bad and not self.loss_rate)
        if not listed and (not self.bad or self.low or self.high):
            raise ValueError("give `bad` (with `loss_rate` for three states), or both `low` and `high`.")
        groups = (self.bad, self.low, self.high, self.good, self.undecided)
        values = [value for group in groups for value in {each.strip().lower() for each in group}]
        if twice := {value for value in values if values.count(value) > 1}:
            raise ValueError(f"{min(twice)!r} is listed under two outcomes.")
        return self


class Column(Section):
    """A column of the data, one derived by an `expression`, or a figure `of` one `over` an account's snapshots.

    `age: numeric` is short for a type.
    """

    type: ColumnType = "numeric"
    expression: str | None = None
    of: str | None = Field(None, min_length=1)
    over: PeriodText | None = None
    take: Take | None = None
    special_codes: list[float] = Field(default_factory=list)
    bins: list[float] | list[list[DataValue]] | None = None
    place: dict[DataValue, DataValue] | None = None
    labels: list[DataValue] | dict[DataValue, DataValue] | None = None
    method: BinningMethod | None = None
    max_bins: int | None = Field(None, ge=1, le=30)
    trend: Trend | None = None
    force: bool = False
    strip: str = ""
    unreadable: Literal["rejected", "missing"] = "rejected"
    missing: Literal["worst", "neutral"] | None = None
    reason: Reason | None = None
    missing_reason: str | None = None
    group: str | None = None

    @model_validator(mode="before")
    @classmethod
    def _type_alone(cls, given: Any) -> Any:
        return {"type": given} if isinstance(given, str) else given

    @property
    def is_computed(self) -> bool:
        return bool(self.expression or self.of)

    @model_validator(mode="after")
    def _a_whole_window(self) -> Self:
        if any(parts := (self.of, self.over, self.take)) and (self.expression or not all(parts)):
            raise ValueError("a figure over snapshots has `of`, `over` and `take`, and no `expression`.")
        if self.take not in (None, "last") and self.type != "numeric":
            raise ValueError(f"`take: {self.take}` gives a number, so leave `type` out.")
        return self

    @model_validator(mode="after")
    def _settings_suit_the_type(self) -> Self:
        numeric = self.type == "numeric"
        if not numeric and (self.special_codes or self.trend):
            raise ValueError("special_codes and trend apply to numeric columns only.")
        if self.bins and isinstance(self.bins[0], list) == numeric:
            raise ValueError(
                "bins are cuts, as in [25, 40], or for categories lists, as in [[own], [rent, free]]."
            )
        if self.missing and "missing" in (*(self.place or {}), *(self.place or {}).values()):
            raise ValueError("`missing` and `place` both say what a missing value gets. Remove one of them.")
        if isinstance(self.labels, list) and self.bins is None:
            raise ValueError("a list of labels needs `bins`, since learned bins change with the history.")
        return self

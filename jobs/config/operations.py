"""Where and when jobs run, and what they keep."""

from datetime import date, datetime, timedelta
from pathlib import Path
from typing import Literal
from zoneinfo import ZoneInfo

from pydantic import Field

from scorehouse.jobs.config.section import ConfigLocation, DataValue, Section

EngineName = Literal["auto", "embedded", "spark"]


class SparkSettings(Section):
    master: str | None = None
    settings: dict[str, DataValue] = Field(default_factory=dict)

    @property
    def properties(self) -> dict[str, str]:
        return {**self.settings, **({"spark.master": self.master} if self.master else {})}


class Schedule(Section):
    """When Airflow scores. A drop is complete once `marker` exists or, without one, once it has lain unchanged."""

    cron: str | None = "0 2 * * *"
    timezone: ZoneInfo = ZoneInfo("UTC")
    lag_days: int = Field(0, ge=0)
    marker: ConfigLocation | None = None
    quiet_minutes: float = Field(5, ge=0)
    wait_hours: float = Field(12, gt=0)
    timeout_hours: float = Field(4, gt=0)
    retries: int = Field(3, ge=0)
    retry_minutes: float = Field(2, gt=0)

    @property
    def today(self) -> date:
        """In the portfolio's zone or, if the config names none, in the machine's."""
        return datetime.now(self.timezone if "timezone" in self.model_fields_set else None).date()

    def date_scored_at(self, moment: datetime) -> date:
        return moment.astimezone(self.timezone).date() - timedelta(days=self.lag_days)


class PromotionRule(Section):
    min_auc_gain: float = Field(ge=0, lt=0.5)
    min_bads: int = Field(100, ge=2)


class Retraining(Section):
    """Without `challengers`, the kind under `model`. Without `promote`, promotion is left to a person.

    With `shadow`, the best challenger that was not promoted is scored in shadow until the next retraining.
    """

    cron: str | None = "0 4 1 * *"
    challengers: list[str] | None = Field(None, min_length=1)
    promote: PromotionRule | None = None
    shadow: bool = False
    timeout_hours: float = Field(12, gt=0)


class Retention(Section):
    """Days count from when a thing was written or replaced, not from the date that it is about."""

    replaced_versions: int | None = Field(None, ge=1)
    replaced_days: int | None = Field(None, ge=1)
    inputs_days: int | None = Field(None, ge=1)
    log_days: int = Field(35, ge=1)


class Operations(Section):
    """The config's top-level keys on running jobs."""

    warehouse: ConfigLocation = Field(Path("warehouse"), validate_default=True)
    engine: EngineName = "auto"
    spark: SparkSettings = SparkSettings()
    schedule: Schedule = Schedule()
    retraining: Retraining = Retraining()
    retention: Retention = Retention()

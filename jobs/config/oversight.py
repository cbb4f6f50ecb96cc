"""The pass marks by which models are watched."""

from typing import Self

from pydantic import Field, model_validator

from scorehouse.jobs.config.data import OutcomesCsv
from scorehouse.jobs.config.section import Section


class Monitoring(Section):
    """`watch` and `alert` are stability indices. One that chance gives more often than `chance` is let pass.

    The two marks for concentration are rises in the grades' Herfindahl index since training.
    """

    watch: float = Field(0.10, gt=0)
    alert: float = Field(0.25, gt=0)
    chance: float = Field(0.001, gt=0, le=1)
    concentration_watch: float = Field(0.05, gt=0)
    concentration_alert: float = Field(0.10, gt=0)

    @model_validator(mode="after")
    def _watch_comes_first(self) -> Self:
        if self.watch > self.alert or self.concentration_watch > self.concentration_alert:
            raise ValueError("a mark for `watch` must not be above that for `alert`.")
        return self

    def drift_status(self, psi: float, noise: float) -> str:
        return _status(psi, self.watch, self.alert) if psi > noise else "ok"

    def concentration_status(self, rise: float) -> str:
        return _status(rise, self.concentration_watch, self.concentration_alert)


class Backtesting(Section):
    """`watch` and `alert` are p-values. `min_matched` is the share of scores that should meet an outcome."""

    watch: float = Field(0.05, gt=0, lt=1)
    alert: float = Field(0.01, gt=0, lt=1)
    min_matched: float = Field(0.9, ge=0, le=1)
    csv: OutcomesCsv = OutcomesCsv()

    @model_validator(mode="after")
    def _watch_comes_first(self) -> Self:
        if self.watch < self.alert:
            raise ValueError("these are p-values, so `watch` must not be below `alert`.")
        return self

    def status(self, p_value: float) -> str | None:
        """None for a test that could not be made."""
        return _status(-p_value, -self.watch, -self.alert) if p_value >= 0 else None


class Reports(Section):
    """Pages give no outcomes for a group of under `smallest_group` accounts, and name no category so rare."""

    smallest_group: int = Field(10, ge=1)
    min_approval_ratio: float = Field(0.8, ge=0, le=1)


class Oversight(Section):
    """The config's top-level keys on drift, back-tests and reports."""

    monitoring: Monitoring = Monitoring()
    backtest: Backtesting = Backtesting()
    reports: Reports = Reports()


def _status(value: float, watch: float, alert: float) -> str:
    return "alert" if value >= alert else "watch" if value >= watch else "ok"

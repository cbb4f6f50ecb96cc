"""The stored roll rates and vintages, pooled for a page or the terminal."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from datetime import date
from typing import Any, Self

import pandas as pd

from credit_models.behaviour.calendar import Calendar
from credit_models.behaviour.rolls import forward_rates, pooled
from credit_models.behaviour.vintages import curves
from scorehouse.jobs.config.portfolio import Config
from scorehouse.jobs.monitoring.staleness import latest_rolls
from scorehouse.jobs.reports.findings import Finding
from scorehouse.jobs.warehouse.interface import Warehouse

_MOST_COLUMNS, _MOST_TRENDS, _MOST_AGES = 3, 4, 13


@dataclass(frozen=True)
class Rolls:
    """One run's. `matrices` has the shares by state and by move, under what they are shares of."""

    summary: dict[str, Any]
    sizes: pd.Series
    matrices: dict[str, tuple[pd.DataFrame, pd.DataFrame]]
    trend: pd.DataFrame
    notes: list[str]

    @classmethod
    def read(cls, warehouse: Warehouse, config: Config, summary: dict[str, Any]) -> Self:
        rolls, states = (
            warehouse.read_runs(each, summary["run_id"]) for each in ("roll_rates", "roll_states")
        )
        smallest = config.reports.smallest_group
        shown = states[states["accounts"] >= smallest]
        names, sizes = shown["state"].tolist(), rolls.groupby("from_state")["accounts"].sum()
        by = ["accounts", *["balance"] * bool(rolls["balance"].notna().any())]
        rates = forward_rates(rolls, smallest).reindex(columns=names)
        followed = sizes[rates.columns[rates.max() > 0]].nlargest(_MOST_TRENDS).index
        notes = summary["notes"].splitlines()
        if len(current := shown["state"][shown["level"] == 0]) > 1:
            notes.insert(0, f"These all count as up to date: {', '.join(current)}.")
        if len(shown) < len(states):
            notes.append(
                f"A state that under {smallest} accounts have been in has no row; the table roll_rates has all."
            )
        # A number tells of nobody, as a rare category might.
        named = states["state"].tolist() if config.types.get(summary["column_name"]) == "numeric" else names
        matrices = {name: pooled(rolls, names, named, name) for name in by if names}
        return cls(summary, sizes[names], matrices, rates.loc[:, rates.columns.isin(followed)], notes)

    @property
    def cover(self) -> str:
        calendar = Calendar.of(self.summary["every"])
        return "{snapshots} snapshots, taken {}, from {first_date} to {last_date}".format(
            calendar, **self.summary
        )


@dataclass(frozen=True)
class Vintages:
    """`rates` has a row per cohort and a column per month on book."""

    summary: dict[str, Any]
    rates: pd.DataFrame
    sizes: pd.Series
    notes: list[str]

    @classmethod
    def read(cls, warehouse: Warehouse, config: Config, summary: dict[str, Any]) -> Self:
        table, notes = (
            warehouse.read_runs("vintages", summary["run_id"]),
            summary["vintage_notes"].splitlines(),
        )
        if table.empty:
            return cls(summary, pd.DataFrame(), pd.Series(), notes)
        rates, sizes = curves(table, smallest := config.reports.smallest_group)
        if rates.empty:
            notes.insert(0, f"No cohort is complete and has {smallest} accounts; the table vintages has all.")
        return cls(summary, rates, sizes, notes)

    @property
    def definition(self) -> str:
        start = (
            f"by {self.summary['opened']}" if self.summary["opened"] else "by the account's first snapshot"
        )
        return (
            f"The share of each cohort, {start}, for which {self.summary['ever']} has held by that month on book. "
            "Accounts that have closed still count."
        )

    @property
    def listed(self) -> pd.DataFrame:
        """Few enough ages for a table."""
        ages = self.rates.columns
        steps = (step for step in (1, 2, 3, 6, 12) if (ages % step == 0).sum() <= _MOST_AGES)
        return self.rates.loc[:, ages % next(steps, 24) == 0]


def read_rolls(warehouse: Warehouse, config: Config) -> tuple[list[Rolls], Vintages | None]:
    """The last run of each column, latest first, and the latest's vintages."""
    summaries = latest_rolls(warehouse)[:_MOST_COLUMNS]
    rolls = [Rolls.read(warehouse, config, each) for each in summaries]
    return rolls, Vintages.read(warehouse, config, summaries[0]) if summaries else None


def roll_findings(
    config: Config, rolls: Sequence[Rolls], vintages: Vintages | None, dates: Sequence[date]
) -> Iterator[Finding]:
    for summary in (each.summary for each in rolls):
        slot = Calendar.of(summary["every"]).slot
        if summary["stale"]:
            also = " and the vintages" * bool(
                vintages and vintages.summary is summary and len(vintages.rates)
            )
            yield Finding(
                "stale",
                f"A snapshot has come or changed since the roll rates by {summary['column_name']}{also} were measured.",
                summary["command"],
            )
        elif dates and slot(dates[-1]) > slot(summary["last_date"]):
            yield Finding(
                "stale",
                f"The roll rates by {summary['column_name']} end at {summary['last_date']}, "
                f"and {dates[-1]} is published.",
                summary["command"],
            )
    if vintages and vintages.summary["ever"] != config.target.ever:
        yield Finding(
            "stale", "The vintages were measured by another target.ever.", vintages.summary["command"]
        )

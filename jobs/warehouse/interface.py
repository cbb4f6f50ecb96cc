"""All that a job may ask of a warehouse, whatever kind of store holds it."""

from collections import Counter
from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass
from datetime import date, datetime
from typing import TYPE_CHECKING, Any, Protocol

import pandas as pd
import pyarrow as pa

from scorehouse.jobs.config.operations import Retention
from scorehouse.jobs.storage.location import Location
from scorehouse.jobs.warehouse.manifest import Manifest, Promotion
from scorehouse.jobs.warehouse.names import WITHDRAW
from scorehouse.jobs.warehouse.tables import DATED_TABLES

if TYPE_CHECKING:
    from duckdb import DuckDBPyConnection

    from credit_models.scoring.scorer import Scorer

# A batch of rows for some tables, as columns. A text stands for itself in every row, and None for nulls.
Batch = Mapping[str, Mapping[str, Any]]


@dataclass(frozen=True)
class PublishedRun:
    """Files carry their run's id. So reading them after a restatement fails, and never gives another run's rows."""

    as_of: date
    run_id: str
    model_version: str
    accounts: int
    files: dict[str, list[Location]]


@dataclass(frozen=True)
class AccountRows:
    """`score` is None for an account that was not scored, and `inputs` also once they have expired."""

    run_id: str
    score: dict[str, Any] | None
    inputs: dict[str, Any] | None
    rejects: list[dict[str, Any]]


class ModelVersion(Protocol):
    @property
    def manifest(self) -> Manifest: ...

    @property
    def scorer(self) -> "Scorer": ...


class Registry(Protocol):
    def versions(self) -> list[str]: ...

    def load(self, version: str) -> ModelVersion: ...

    def register(self, manifest: Manifest, scorer: "Scorer", scratch: Location) -> ModelVersion: ...

    def promotions(self) -> list[Promotion]: ...

    def promote(self, version: str, effective: date) -> Promotion: ...

    def champion_on(self, as_of: date) -> ModelVersion: ...

    def choose(self, as_of: date, version: str | None) -> ModelVersion: ...


class Run(Protocol):
    """One attempt at a job, which adds to `facts` whatever columns of the `runs` table it learns."""

    id: str
    facts: dict[str, Any]

    @property
    def scratch(self) -> Location:
        """A folder that every task can reach, and that goes when the run ends."""

    def write(self, table: str, rows: pd.DataFrame) -> None:
        """Set this run's rows in one of the tables that have a file per run."""

    def stage(self, table: str, rows: pd.DataFrame) -> None:
        """Make a small dated table ready to be published."""

    def part_writer(self, schemas: Mapping[str, pa.Schema]) -> Callable[[Iterable[Batch]], str]:
        """What a task calls to write its part of some large dated tables. It gives the part's name."""

    def stage_parts(self, parts: Sequence[str]) -> dict[str, int]:
        """Make these parts, and no other attempt's, ready to be published. Gives each table's rows."""


class Warehouse(Protocol):
    @property
    def models(self) -> Registry: ...

    def run(self, job: str, as_of: date | None = None) -> AbstractContextManager[Run]: ...

    def publish(self, run: Run, as_of: date) -> None:
        """Make the tables that the run has staged the date's own, whole or not at all."""

    def roll_back(self, as_of: date) -> tuple[str, str]:
        """Restore what the date's last publish replaced. Gives the runs withdrawn and restored."""

    def withdraw(self, as_of: date) -> PublishedRun:
        """Leave a date with no scores. It is a publish of none, so it is as safe, and a rollback undoes it."""
        with self.run(WITHDRAW, as_of) as run:
            published = self.published(as_of)
            run.facts.update(model_version=published.model_version, message=f"Withdrew {published.run_id}.")
            run.stage("scores", DATED_TABLES["scores"].empty_table().to_pandas())
            self.publish(run, as_of)
        return published

    def attach(self, as_of: date, run_id: str, table: str, rows: pd.DataFrame) -> bool:
        """Set a small dated table for a published run. False if another run has replaced it meanwhile."""
        return self.attach_all(as_of, run_id, {table: rows})

    def attach_all(self, as_of: date, run_id: str, tables: Mapping[str, pd.DataFrame]) -> bool:
        """The same for several tables, which on an object store takes no longer than one."""

    def amend(self, table: str, run_id: str, **values: Any) -> None:
        """Set columns in the rows that a finished run wrote."""

    def write_page(self, name: str, html: str) -> Location: ...

    def locked(self, name: str) -> AbstractContextManager[object]: ...

    def apply_retention(
        self, rule: Retention, *, thorough: bool = False, now: datetime | None = None
    ) -> Counter[str]: ...

    def dates(self) -> list[date]:
        """The published dates, earliest first."""

    def stored_dates(self) -> list[date]:
        """Those that are published, and those that are withdrawn."""

    def published(self, as_of: date) -> PublishedRun: ...

    def published_runs(self, dates: Iterable[date]) -> dict[date, str]:
        """The run behind each of these dates that is published."""

    def read_dated(self, table: str, dates: Iterable[date]) -> pd.DataFrame:
        """These dates' rows of a small table, with `as_of_date`."""

    def read_runs(self, table: str, run_id: str = "*") -> pd.DataFrame:
        """One run's rows, or all runs', in a table that has a file per run."""

    def run_records(self, run_id: str = "*") -> list[dict[str, Any]]:
        """The same for the `runs` table, oldest first."""

    def account_rows(self, as_of: date, account_id: str) -> AccountRows: ...

    def connect(self, query: str = "") -> "DuckDBPyConnection":
        """A database with a view of each table, or of those that this query may need."""


@dataclass(frozen=True)
class Kept:
    """One run's tables for a date. `left_at` is when it was replaced or withdrawn."""

    run_id: str
    files: dict[str, list[Location]]
    left_at: datetime | None = None


@dataclass(frozen=True)
class DateHistory:
    """Each list is oldest first, so a rollback restores the last of `replaced`."""

    live: Kept
    replaced: list[Kept]
    withdrawn: list[Kept]


class WholeWarehouse(Warehouse, Protocol):
    """What opening and copying one ask of it besides."""

    @property
    def root(self) -> Location: ...

    def recover(self) -> None:
        """Settle what a crash left unfinished, and migrate what an earlier format lacks."""

    def require_fit(self) -> None:
        """Refuse a place where a publish could not be made safe."""

    def history(self, as_of: date) -> DateHistory: ...

    def adopt(self, as_of: date, history: DateHistory) -> None:
        """Copy in another warehouse's files for a date that this one lacks."""


def run_record(warehouse: Warehouse, run_id: str) -> dict[str, Any]:
    """A run's row of `runs`, or nothing if it has none."""
    return next(iter(warehouse.run_records(run_id)), {})

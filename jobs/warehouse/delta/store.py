"""The warehouse's interface, on an object store."""

import logging
import secrets
from collections import Counter
from collections.abc import Iterable, Mapping
from contextlib import AbstractContextManager
from datetime import UTC, date, datetime
from functools import cached_property
from pathlib import Path
from typing import Any

import duckdb
import pandas as pd

from scorehouse.jobs.config.operations import Retention
from scorehouse.jobs.errors import ScorehouseError
from scorehouse.jobs.storage.conditional import require_conditions
from scorehouse.jobs.storage.failures import Forbidden, StoreError
from scorehouse.jobs.storage.location import Location, Url
from scorehouse.jobs.warehouse import expiry
from scorehouse.jobs.warehouse.delta import leases, runs, shelves, sql
from scorehouse.jobs.warehouse.delta.dates import Dates
from scorehouse.jobs.warehouse.delta.registry import StoreRegistry
from scorehouse.jobs.warehouse.delta.repair import repair
from scorehouse.jobs.warehouse.delta.retention import Pruning
from scorehouse.jobs.warehouse.delta.small_tables import SmallTables
from scorehouse.jobs.warehouse.interface import (
    AccountRows,
    DateHistory,
    PublishedRun,
    Run,
    WholeWarehouse,
    run_record,
)
from scorehouse.jobs.warehouse.names import file_name, is_withdrawal
from scorehouse.jobs.warehouse.published import account_rows, nothing_published, run_rows, was_withdrawn
from scorehouse.jobs.warehouse.recording import note_rollback, record
from scorehouse.jobs.warehouse.small_files import PER_RUN, parquet_bytes
from scorehouse.jobs.warehouse.tables import ACCOUNT_TABLES

log = logging.getLogger(__name__)


class DeltaWarehouse(WholeWarehouse):
    def __init__(self, root: Url, logs: Path, *, on_cluster: bool) -> None:
        """`logs` is where this machine keeps Spark's."""
        self._root, self._logs, self._dates, self._fit = root, logs, Dates(root), False
        self._small, self._on_cluster = SmallTables(root, self._dates), on_cluster

    @property
    def root(self) -> Url:
        return self._root

    @cached_property
    def models(self) -> StoreRegistry:
        return StoreRegistry(self.root, self.run_records)

    def recover(self) -> None:
        found = [url for url in self._dates.leases.listing() if not url.name.startswith("lock-")]
        for url in found:
            try:
                if holder := leases.holder_of(url):
                    self._recover(leases.Lease(url, holder))
            except Forbidden:
                # A reader needs no right to write, and sees each date whole without this.
                break
            except (ScorehouseError, FileNotFoundError) as error:
                log.warning("An interrupted run could not be tidied up yet (%s): %s", url.name, error)
                # Each further lease would wait for the store in turn.
                if isinstance(error, StoreError):
                    break

    def _recover(self, lease: leases.Lease) -> None:
        (kind, _, name), gone = lease.url.name.partition("-"), lease.holder.is_gone(leases.RUN_SECONDS)
        if kind == "date" and lease.holder.as_of:
            self._dates.align(lease.holder.as_of)
            if gone:
                lease.release()
        elif kind == "run" and gone:
            runs.close_abandoned(self.root, self._dates, name, run_record(self, name), lease)

    def require_fit(self) -> None:
        checked = self.root / "_work/checked"
        if not self._fit and not checked.is_file():
            require_conditions(checked.with_name(f"probe-{secrets.token_hex(8)}"))
            checked.write_bytes(b"This store honours conditional writes.\n")
        self._fit = True

    def locked(self, name: str) -> AbstractContextManager[object]:
        return leases.locked(self._dates.leases / f"lock-{name}")

    def run(self, job: str, as_of: date | None = None) -> AbstractContextManager[runs.StoreRun]:
        self.require_fit()
        return runs.recorded_run(self.root, self._dates, job, as_of, self._on_cluster)

    def publish(self, run: Run, as_of: date) -> None:
        assert isinstance(run, runs.StoreRun) and run.lease.holder.as_of == as_of
        # Published scores must have their provenance on record, even if this process dies next.
        record(run)
        run.written.update(run.small)
        files = {**run.parts, **runs.write_small(self.root, as_of, run.id, run.small)}
        if not files.get("scores"):
            raise ScorehouseError(f"Run {run.id} holds no scores, so {as_of} stays as it was.")
        new = shelves.new_publication(self._dates, as_of, run.id, files)
        run.in_doubt = True
        self._dates.publish(new, run.lease)
        run.in_doubt = False

    def roll_back(self, as_of: date) -> tuple[str, str]:
        with self.run("rollback", as_of) as run:
            run.in_doubt = True
            withdrawn, restored = self._dates.roll_back(as_of, run.id, run.lease)
            run.in_doubt = False
            note_rollback(self, run, withdrawn, restored)
        return withdrawn, restored

    def attach_all(self, as_of: date, run_id: str, tables: Mapping[str, pd.DataFrame]) -> bool:
        if self._dates.runs([as_of]).get(as_of) != run_id:
            return False
        files = runs.write_small(self.root, as_of, run_id, tables)
        with self._dates.changing(as_of, set(tables)):
            self._dates.publications.change(as_of, run_id, lambda found: found.but(files=found.files | files))
        return True

    def amend(self, table: str, run_id: str, **values: Any) -> None:
        content = parquet_bytes(self.read_runs(table, run_id).assign(**values), PER_RUN[table], run_id)
        (self.root / table / file_name(run_id)).write_bytes(content)

    def write_page(self, name: str, html: str) -> Url:
        (page := self.root / f"reports/{name}.html").write_bytes(html.encode())
        return page

    def apply_retention(
        self, rule: Retention, *, thorough: bool = False, now: datetime | None = None
    ) -> Counter[str]:
        now = now or datetime.now(UTC)
        removed = Counter({expiry.LOGS: expiry.remove_older(self._logs, "spark-*.log", rule.log_days, now)})
        if thorough:
            repair(self._dates)
        if thorough or expiry.limits_dates(rule):
            removed += Pruning(self.root, self._dates, self.models, rule, now).apply(thorough=thorough)
        return +removed

    def dates(self) -> list[date]:
        return [as_of for as_of, run_id in self._dates.runs().items() if not is_withdrawal(run_id)]

    def stored_dates(self) -> list[date]:
        return list(self._dates.runs())

    def published(self, as_of: date) -> PublishedRun:
        if not (live := self._dates.live([as_of]).get(as_of)):
            raise nothing_published(as_of)
        if is_withdrawal(live.run_id):
            raise was_withdrawn(as_of)
        accounts = sum(file.rows for file in live.files["scores"])
        files = {table: list[Location](self._dates.files(live, table)) for table in ACCOUNT_TABLES}
        return PublishedRun(as_of, live.run_id, live.model_version or "", accounts, files)

    def published_runs(self, dates: Iterable[date]) -> dict[date, str]:
        found = self._dates.runs(wanted) if (wanted := list(dates)) else {}
        return {as_of: run_id for as_of, run_id in found.items() if not is_withdrawal(run_id)}

    def read_dated(self, table: str, dates: Iterable[date]) -> pd.DataFrame:
        live = self._dates.live(wanted) if (wanted := list(dates)) else {}
        return self._small.dated(table, live.values()).to_pandas()

    def read_runs(self, table: str, run_id: str = "*") -> pd.DataFrame:
        return run_rows(PER_RUN[table], self._small.per_run(table, run_id))

    def run_records(self, run_id: str = "*") -> list[dict[str, Any]]:
        return [row for part in self._small.per_run("runs", run_id) for row in part.to_pylist()]

    def account_rows(self, as_of: date, account_id: str) -> AccountRows:
        return account_rows(self.published, as_of, account_id)

    def connect(self, query: str = "") -> duckdb.DuckDBPyConnection:
        return sql.connect(self._dates, self._small, query)

    def history(self, as_of: date) -> DateHistory:
        return shelves.history(self._dates, as_of)

    def adopt(self, as_of: date, history: DateHistory) -> None:
        shelves.adopt(self._dates, as_of, history)

"""The warehouse's interface, on a folder."""

import logging
import os
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping
from contextlib import AbstractContextManager, contextmanager
from datetime import date, datetime
from functools import partial
from pathlib import Path
from typing import Any

import duckdb
import pandas as pd

from scorehouse.jobs.config.operations import Retention
from scorehouse.jobs.storage.location import Location
from scorehouse.jobs.warehouse.deadline import require_time_left
from scorehouse.jobs.warehouse.interface import AccountRows, DateHistory, PublishedRun, Run, WholeWarehouse
from scorehouse.jobs.warehouse.local import disk, publish, retention, runs, shelves, sql
from scorehouse.jobs.warehouse.local.file_system import require_fit
from scorehouse.jobs.warehouse.local.layout import Layout, run_in
from scorehouse.jobs.warehouse.local.registry import LocalRegistry
from scorehouse.jobs.warehouse.names import file_name, is_withdrawal
from scorehouse.jobs.warehouse.published import (
    account_rows,
    dated_rows,
    nothing_published,
    rows_in,
    run_rows,
    version_in,
    was_withdrawn,
)
from scorehouse.jobs.warehouse.recording import note_rollback, record
from scorehouse.jobs.warehouse.small_files import parquet_bytes, read_table
from scorehouse.jobs.warehouse.tables import ACCOUNT_TABLES, DATED_TABLES, RUN_TABLES

log = logging.getLogger(__name__)


class LocalWarehouse(WholeWarehouse):
    def __init__(self, root: Path) -> None:
        self.layout = Layout(root.absolute())

    @property
    def root(self) -> Path:
        return self.layout.root

    @property
    def models(self) -> LocalRegistry:
        return LocalRegistry(self.layout)

    def require_fit(self) -> None:
        require_fit(self.layout)

    def recover(self) -> None:
        if not os.access(self.layout.work, os.W_OK):
            return
        try:
            for pending in self.layout.work.glob("pending/????-??-??"):
                as_of = date.fromisoformat(pending.name)
                with disk.locked(self.layout.lock(as_of), wait=False) as abandoned:
                    if abandoned:
                        publish.settle(self.layout, as_of)
            runs.close_abandoned_runs(self.layout)
            self.models.migrate()
        except OSError as error:
            # Reading must not wait for room on the disk. Whatever writes a date settles it first.
            log.warning("An interrupted run could not be tidied up yet: %s", error)

    @contextmanager
    def holding(self, as_of: date) -> Iterator[None]:
        """Keep a date's tables whole and unchanged meanwhile."""
        if not os.access(self.layout.work, os.W_OK):
            # A reader needs no right to write, and goes without the lock.
            yield
            return
        with self.locked(str(as_of)):
            publish.settle(self.layout, as_of)
            yield

    def locked(self, name: str) -> AbstractContextManager[object]:
        return disk.locked(self.layout.lock(name))

    def run(self, job: str, as_of: date | None = None) -> AbstractContextManager[runs.LocalRun]:
        self.require_fit()
        return runs.recorded_run(self.layout, job, as_of)

    def publish(self, run: Run, as_of: date) -> None:
        # Published scores must have their provenance on record, even if this process dies next.
        record(run)
        with self.locked(str(as_of)):
            require_time_left()
            publish.publish(self.layout, as_of, self.layout.staged(run.id))

    def roll_back(self, as_of: date) -> tuple[str, str]:
        with self.run("rollback", as_of) as run, self.holding(as_of):
            withdrawn = self._run_on(as_of)
            publish.roll_back(self.layout, as_of)
            restored = self._run_on(as_of)
            note_rollback(self, run, withdrawn, restored)
        return withdrawn, restored

    def attach_all(self, as_of: date, run_id: str, tables: Mapping[str, pd.DataFrame]) -> bool:
        with self.holding(as_of):
            if run_in(self.layout.partition("scores", as_of)) != run_id:
                return False
            for table, rows in tables.items():
                file = self.layout.partition(table, as_of) / file_name(run_id)
                disk.write_whole(file, parquet_bytes(rows, DATED_TABLES[table], run_id), self.layout.work)
            return True

    def amend(self, table: str, run_id: str, **values: Any) -> None:
        content = parquet_bytes(self.read_runs(table, run_id).assign(**values), RUN_TABLES[table], run_id)
        disk.write_whole(self.layout.root / table / file_name(run_id), content, self.layout.work)

    def write_page(self, name: str, html: str) -> Path:
        path = self.layout.reports / f"{name}.html"
        disk.write_whole(path, html.encode(), self.layout.work)
        return path

    def apply_retention(
        self, rule: Retention, *, thorough: bool = False, now: datetime | None = None
    ) -> Counter[str]:
        return retention.apply_retention(self.layout, rule, now, thorough=thorough)

    def dates(self) -> list[date]:
        scores = partial(self.layout.partition, "scores")
        return [as_of for as_of in self.stored_dates() if not is_withdrawal(run_in(scores(as_of)))]

    def stored_dates(self) -> list[date]:
        return self.layout.dates()

    def published(self, as_of: date) -> PublishedRun:
        with self.holding(as_of):
            if is_withdrawal(run_id := self._run_on(as_of)):
                raise was_withdrawn(as_of)
            files: dict[str, list[Location]] = {
                table: [*sorted(self.layout.partition(table, as_of).glob(f"part-*-{run_id}.parquet"))]
                for table in ACCOUNT_TABLES
            }
            sizes = {path: rows_in(path) for path in files["scores"]}
            version = version_in(max(sizes, key=sizes.__getitem__))
            return PublishedRun(as_of, run_id, version, sum(sizes.values()), files)

    def _run_on(self, as_of: date) -> str:
        if run_id := run_in(self.layout.partition("scores", as_of)):
            return run_id
        raise nothing_published(as_of)

    def published_runs(self, dates: Iterable[date]) -> dict[date, str]:
        found: dict[date, str | None] = {}
        for as_of in dates:
            with self.holding(as_of):
                found[as_of] = run_in(self.layout.partition("scores", as_of))
        return {as_of: run_id for as_of, run_id in found.items() if run_id and not is_withdrawal(run_id)}

    def read_dated(self, table: str, dates: Iterable[date]) -> pd.DataFrame:
        parts = []
        for as_of in dates:
            with self.holding(as_of):
                parts += [
                    (as_of, read_table(path))
                    for path in self.layout.partition(table, as_of).glob("*.parquet")
                ]
        return dated_rows(table, parts).to_pandas()

    def read_runs(self, table: str, run_id: str = "*") -> pd.DataFrame:
        return run_rows(
            RUN_TABLES[table], map(read_table, sorted((self.root / table).glob(file_name(run_id))))
        )

    def run_records(self, run_id: str = "*") -> list[dict[str, Any]]:
        return runs.run_records(self.layout, run_id)

    def account_rows(self, as_of: date, account_id: str) -> AccountRows:
        return account_rows(self.published, as_of, account_id)

    def connect(self, query: str = "") -> duckdb.DuckDBPyConnection:
        return sql.connect(self.layout, query)

    def history(self, as_of: date) -> DateHistory:
        with self.holding(as_of):
            return shelves.history(self.layout, as_of)

    def adopt(self, as_of: date, history: DateHistory) -> None:
        shelves.adopt(self.layout, as_of, history)

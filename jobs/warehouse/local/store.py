"""The warehouse's interface, on a folder."""

import logging
import os
from collections import Counter
from collections.abc import Iterable, Iterator
from contextlib import AbstractContextManager, contextmanager
from datetime import date
from pathlib import Path
from typing import Any

import duckdb
import pandas as pd
import pyarrow as pa
import pyarrow.dataset as ds
import pyarrow.parquet as pq

from scorehouse.jobs.config.operations import Retention
from scorehouse.jobs.errors import ScorehouseError, UsageError
from scorehouse.jobs.warehouse.deadline import require_time_left
from scorehouse.jobs.warehouse.interface import AccountRows, PublishedRun, Run
from scorehouse.jobs.warehouse.local import disk, publish, retention, runs, sql
from scorehouse.jobs.warehouse.local.fitness import require_fit
from scorehouse.jobs.warehouse.local.layout import Layout, file_name, run_in
from scorehouse.jobs.warehouse.local.registry import Registry
from scorehouse.jobs.warehouse.local.small_files import read_table
from scorehouse.jobs.warehouse.tables import ACCOUNT_TABLES, DATED_TABLES, RUN_TABLES

log = logging.getLogger(__name__)


class LocalWarehouse:
    def __init__(self, root: Path) -> None:
        self.layout = Layout(root.absolute())
        self.models = Registry(self.layout)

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
        require_fit(self.layout)
        return runs.recorded_run(self.layout, job, as_of)

    def publish(self, run: Run, as_of: date) -> None:
        # Published scores must have their provenance on record, even if this process dies next.
        run.write("runs", pd.DataFrame([run.facts]))
        with self.locked(str(as_of)):
            require_time_left()
            publish.publish(self.layout, as_of, self.layout.staged(run.id))

    def roll_back(self, as_of: date) -> tuple[str, str]:
        with self.run("rollback", as_of) as run, self.holding(as_of):
            withdrawn = self._run_on(as_of)
            publish.roll_back(self.layout, as_of)
            restored = self._run_on(as_of)
            run.facts.update(
                model_version=runs.recorded_facts(self.layout, restored).get("model_version"),
                message=f"Restored {restored} in place of {withdrawn}.",
            )
        return withdrawn, restored

    def attach(self, as_of: date, run_id: str, table: str, rows: pd.DataFrame) -> bool:
        with self.holding(as_of):
            if run_in(self.layout.partition("scores", as_of)) != run_id:
                return False
            content = runs.parquet_bytes(rows, DATED_TABLES[table], run_id)
            disk.write_whole(
                self.layout.partition(table, as_of) / file_name(run_id), content, self.layout.work
            )
            return True

    def amend(self, table: str, run_id: str, **values: Any) -> None:
        content = runs.parquet_bytes(
            self.read_runs(table, run_id).assign(**values), RUN_TABLES[table], run_id
        )
        disk.write_whole(self.layout.root / table / file_name(run_id), content, self.layout.work)

    def write_page(self, name: str, html: str) -> Path:
        path = self.layout.reports / f"{name}.html"
        disk.write_whole(path, html.encode(), self.layout.work)
        return path

    def apply_retention(self, rule: Retention, *, thorough: bool = False) -> Counter[str]:
        return retention.apply_retention(self.layout, rule, thorough=thorough)

    def dates(self) -> list[date]:
        return self.layout.dates()

    def published(self, as_of: date) -> PublishedRun:
        with self.holding(as_of):
            run_id = self._run_on(as_of)
            files = {
                table: sorted(self.layout.partition(table, as_of).glob(f"part-*-{run_id}.parquet"))
                for table in ACCOUNT_TABLES
            }
            sizes = {path: pq.read_metadata(path).num_rows for path in files["scores"]}
            with pq.ParquetFile(max(sizes, key=sizes.__getitem__)) as file:
                version = next(file.iter_batches(1, columns=["model_version"]))[0][0].as_py()
            return PublishedRun(as_of, run_id, version, sum(sizes.values()), files)

    def _run_on(self, as_of: date) -> str:
        if run_id := run_in(self.layout.partition("scores", as_of)):
            return run_id
        raise UsageError(f"Nothing is published for {as_of}. Run `scorehouse score --date {as_of}` first.")

    def published_runs(self, dates: Iterable[date]) -> dict[date, str]:
        found: dict[date, str | None] = {}
        for as_of in dates:
            with self.holding(as_of):
                found[as_of] = run_in(self.layout.partition("scores", as_of))
        return {as_of: run_id for as_of, run_id in found.items() if run_id}

    def read_dated(self, table: str, dates: Iterable[date]) -> pd.DataFrame:
        parts, as_of_dates = [DATED_TABLES[table].empty_table()], []
        for as_of in dates:
            with self.holding(as_of):
                for path in self.layout.partition(table, as_of).glob("*.parquet"):
                    parts.append(read_table(path))
                    as_of_dates += [as_of] * len(parts[-1])
        return (
            pa.concat_tables(parts)
            .append_column("as_of_date", pa.array(as_of_dates, pa.date32()))
            .to_pandas()
        )

    def read_runs(self, table: str, run_id: str = "*") -> pd.DataFrame:
        parts = map(read_table, sorted((self.layout.root / table).glob(file_name(run_id))))
        return pa.concat_tables([RUN_TABLES[table].empty_table(), *parts]).to_pandas()

    def run_records(self, run_id: str = "*") -> list[dict[str, Any]]:
        return runs.run_records(self.layout, run_id)

    def account_rows(self, as_of: date, account_id: str) -> AccountRows:
        try:
            published, wanted = self.published(as_of), ds.field("account_id") == account_id
            found: dict[str, list[dict[str, Any]]] = {
                table: ds.dataset(list(map(str, files))).to_table(filter=wanted).to_pylist() if files else []
                for table, files in published.files.items()
                if table in ("scores", "inputs", "rejects")
            }
        except FileNotFoundError:
            raise ScorehouseError(
                f"{as_of} is being published again at this moment. Try once more."
            ) from None
        score, inputs = (next(iter(found[table]), None) for table in ("scores", "inputs"))
        return AccountRows(published.run_id, score, inputs, found["rejects"])

    def connect(self, query: str = "") -> duckdb.DuckDBPyConnection:
        return sql.connect(self.layout, query)

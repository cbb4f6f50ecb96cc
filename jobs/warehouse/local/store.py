"""The warehouse, as jobs use it."""

import logging
import os
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager
from datetime import date
from pathlib import Path

import pandas as pd

from jobs.errors import UsageError
from jobs.warehouse.local import disk, publish
from jobs.warehouse.deadline import require_time_left
from jobs.warehouse.local.fitness import require_fit
from jobs.warehouse.local.layout import Layout, file_name, run_in
from jobs.warehouse.local.registry import Registry
from jobs.warehouse.local.runs import Run, close_abandoned_runs, parquet_bytes, recorded_facts, recorded_run
from jobs.warehouse.staging import rows_in, staged_tables
from jobs.warehouse.tables import DATED_TABLES

log = logging.getLogger(__name__)


class Warehouse:
    """Opening one settles whatever a crash left unfinished, and migrates what an earlier format lacks."""

    def __init__(self, root: Path) -> None:
        self.layout = Layout(root.absolute())
        self.models = Registry(self.layout)
        if os.access(self.layout.work, os.W_OK):
            try:
                self._recover()
            except OSError as error:
                # Reading must not wait for room on the disk. Whatever writes a date settles it first.
                log.warning("An interrupted run could not be tidied up yet: %s", error)

    def _recover(self) -> None:
        for pending in self.layout.work.glob("pending/????-??-??"):
            as_of = date.fromisoformat(pending.name)
            with disk.locked(self.layout.lock(as_of), wait=False) as abandoned:
                if abandoned:
                    publish.settle(self.layout, as_of)
        close_abandoned_runs(self.layout)
        self.models.migrate()

    @contextmanager
    def holding(self, as_of: date) -> Iterator[None]:
        """Keep a date's tables whole and unchanged meanwhile."""
        with disk.locked(self.layout.lock(as_of)):
            publish.settle(self.layout, as_of)
            yield

    def run(self, job: str, as_of: date | None = None) -> AbstractContextManager[Run]:
        require_fit(self.layout)
        return recorded_run(self.layout, job, as_of)

    def publish(self, run: Run, as_of: date) -> None:
        """Make the tables that the run has staged the date's own."""
        # Published scores must have their provenance on record, even if this process dies next.
        run.record()
        with disk.locked(self.layout.lock(as_of)):
            require_time_left()
            publish.publish(self.layout, as_of, staged_tables(run))

    def roll_back(self, as_of: date) -> tuple[str, str]:
        """Restore what the date's last publish replaced. Gives the runs withdrawn and restored."""
        with self.run("rollback", as_of) as run, self.holding(as_of):
            withdrawn = self.published_run(as_of)
            publish.roll_back(self.layout, as_of)
            restored = self.published_run(as_of)
            run.facts.update(
                model_version=recorded_facts(self.layout, restored).get("model_version"),
                message=f"Restored {restored} in place of {withdrawn}.",
            )
        return withdrawn, restored

    def attach(self, as_of: date, run_id: str, table: str, rows: pd.DataFrame) -> bool:
        """Set a small dated table for a published run. False if another run has replaced it meanwhile."""
        with self.holding(as_of):
            if run_in(self.layout.partition("scores", as_of)) != run_id:
                return False
            content = parquet_bytes(rows, DATED_TABLES[table], run_id)
            disk.write_whole(
                self.layout.partition(table, as_of) / file_name(run_id), content, self.layout.work
            )
            return True

    def dates(self) -> list[date]:
        """The published dates, earliest first."""
        folders = self.layout.root.glob("scores/as_of_date=*")
        return sorted(date.fromisoformat(folder.name.partition("=")[2]) for folder in folders)

    def published_run(self, as_of: date) -> str:
        run_id = run_in(self.layout.partition("scores", as_of))
        if run_id is None:
            raise UsageError(
                f"Nothing is published for {as_of}. Run `scorehouse score --date {as_of}` first."
            )
        return run_id

    def rows_published_by(self, as_of: date) -> int | None:
        """The number of scores for this date or, failing that, the nearest earlier one."""
        nearest = max((each for each in self.dates() if each <= as_of), default=None)
        if nearest is None:
            return None
        with self.holding(nearest):
            return rows_in(self.layout.partition("scores", nearest))

"""A run's row in the `runs` table, from its start to its end."""

import logging
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from datetime import UTC, date, datetime
from typing import Any

import pandas as pd

from credit_models.errors import DataError
from scorehouse.jobs.errors import DataRefused
from scorehouse.jobs.warehouse.interface import Run, Warehouse, run_record
from scorehouse.jobs.warehouse.names import new_run_id

log = logging.getLogger(__name__)


def new_run(job: str, as_of: date | None) -> tuple[str, dict[str, Any]]:
    """Its id and first facts."""
    started = datetime.now(UTC)
    return new_run_id(job, started), {
        "job": job,
        "as_of_date": as_of,
        "started_at": started,
        "outcome": "running",
    }


def record(run: Run) -> None:
    run.write("runs", pd.DataFrame([run.facts]))


@contextmanager
def recording(run: Run, close: Callable[[], None]) -> Iterator[None]:
    """The row is written at the start, so that a killed run is found. `close` writes it again."""
    try:
        record(run)
        yield
        if run.facts["outcome"] == "running":
            run.facts.update(outcome="succeeded")
    except BaseException as error:
        run.facts.update(outcome=_outcome_of(error), message=str(error)[:2000])
        raise
    finally:
        run.facts.update(seconds=(datetime.now(UTC) - run.facts["started_at"]).total_seconds())
        close()


def _outcome_of(error: BaseException) -> str:
    if isinstance(error, DataRefused | DataError):
        return "refused"
    return "failed" if isinstance(error, Exception) else "interrupted"


def note_interruption(facts: dict[str, Any], *, published: bool) -> None:
    if facts.get("outcome") == "running":
        message = "The process ended after publishing." if published else "The process ended abruptly."
        facts.update(outcome="interrupted", message=message)


def note_rollback(warehouse: Warehouse, run: Run, withdrawn: str, restored: str) -> None:
    run.facts.update(
        model_version=run_record(warehouse, restored).get("model_version"),
        message=f"Restored {restored} in place of {withdrawn}.",
    )


def warn_unrecorded(run: Run, error: Exception) -> None:
    log.warning("The end of run %s could not be recorded: %s", run.id, error)


def warn_untidy(as_of: date, error: Exception) -> None:
    log.warning("%s is published, but tidying up is left to the next command: %s", as_of, error)

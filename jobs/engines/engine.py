"""All that a job may ask of an engine."""

import logging
from collections.abc import Callable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any, Protocol, TypeVar

import pyarrow as pa

from scorehouse.jobs.errors import ScorehouseError

log = logging.getLogger(__name__)
Item = TypeVar("Item")
Result = TypeVar("Result")
# Parquet files, by the name under which a query reads them.
Tables = Mapping[str, Sequence[Path]]
GROUP = "__group"


class QueryError(ScorehouseError):
    """The SQL does not fit its tables."""


class Engine(Protocol):
    """Queries are written once, in Spark SQL. `scratch` is a folder for what does not fit in memory."""

    @property
    def cores(self) -> int: ...

    def map(self, task: Callable[[Item], Result], items: Sequence[Item]) -> list[Result]:
        """The task's result for each item, in order. An error that it raises is raised here.

        A task may be run twice, so each attempt writes files of its own, and names them in its result.
        """

    def query(self, sql: str, tables: Tables, scratch: Path) -> pa.Table:
        """A result that fits in memory."""

    def store(self, sql: str, tables: Tables, scratch: Path) -> list[Path]:
        """A result of any size, as Parquet files under `scratch`."""

    def regroup(self, files: Sequence[Path], key: str, groups: int, scratch: Path) -> list[list[Path]]:
        """The same rows as at most so many groups of files. All rows with one value of `key` are in one group."""

    def frame(self, files: Sequence[Path]) -> Any:
        """The rows as a data frame on which Great Expectations can run."""

    def frames(self, files: Sequence[Path]) -> Iterator[Any]:
        """The same in as many frames as it takes for each to fit in memory."""

    def require_spark(self, reason: str) -> None:
        """Go on with Spark, or refuse. `reason` names what only Spark can compute."""


def grouped_files(folder: Path) -> list[list[Path]]:
    """What an engine wrote, partitioned by GROUP."""
    return [sorted(group.glob("*.parquet")) for group in sorted(folder.glob(f"{GROUP}=*"))]


def report_progress(done: int, total: int) -> None:
    log.info("%d of %d tasks", done, total, extra={"progress": (done, total)})

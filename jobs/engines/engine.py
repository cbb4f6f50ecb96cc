"""All that a job may ask of an engine."""

import logging
import uuid
from collections.abc import Callable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any, Protocol, TypeVar

import pyarrow as pa

from scorehouse.jobs.errors import ScorehouseError
from scorehouse.jobs.storage.location import Location

log = logging.getLogger(__name__)
Item = TypeVar("Item")
Result = TypeVar("Result")
# Parquet files, by the name under which a query reads them.
Tables = Mapping[str, Sequence[Location]]
GROUP = "__group"


class QueryError(ScorehouseError):
    """The SQL does not fit its tables."""


class Engine(Protocol):
    """Queries are written once, in Spark SQL. `scratch` is a folder for what does not fit in memory.

    It is on an object store only if tasks run on a cluster. Other files may lie on one in any case.
    """

    @property
    def cores(self) -> int: ...

    def map(self, task: Callable[[Item], Result], items: Sequence[Item]) -> list[Result]:
        """The task's result for each item, in order. An error that it raises is raised here.

        A task may be run twice, so each attempt writes files of its own, and names them in its result.
        """

    def query(self, sql: str, tables: Tables, scratch: Location) -> pa.Table:
        """A result that fits in memory."""

    def store(self, sql: str, tables: Tables, scratch: Location) -> list[Location]:
        """A result of any size, as Parquet files under `scratch`."""

    def regroup(
        self, files: Sequence[Location], key: str, groups: int, scratch: Location
    ) -> list[list[Location]]:
        """The same rows as at most so many groups of files. All rows with one value of `key` are in one group."""

    def frame(self, files: Sequence[Location]) -> Any:
        """The rows as a data frame on which Great Expectations can run."""

    def frames(self, files: Sequence[Location]) -> Iterator[Any]:
        """The same in as many frames as it takes for each to fit in memory."""

    def require_spark(self, reason: str) -> None:
        """Go on with Spark, or refuse. `reason` names what only Spark can compute."""

    def ask_catalog(self, sql: str) -> pa.Table:
        """As `query`, on the tables of Spark's catalog."""

    def copy_from_catalog(self, sql: str, scratch: Location) -> list[Location]:
        """As `store`, on those. The files keep the order of the rows."""


def new_folder(scratch: Location) -> Path:
    """A name for DuckDB or Spark itself to write under, which neither does on a store."""
    assert isinstance(scratch, Path)
    return scratch / uuid.uuid4().hex


def grouped_files(folder: Path) -> list[list[Location]]:
    """What an engine wrote, partitioned by GROUP."""
    return [[*sorted(group.glob("*.parquet"))] for group in sorted(folder.glob(f"{GROUP}=*"))]


def report_progress(done: int, total: int) -> None:
    log.info("%d of %d tasks", done, total, extra={"progress": (done, total)})

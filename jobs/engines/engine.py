"""All that a job may ask of an engine."""

from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Protocol, TypeVar

import pyarrow as pa

Item = TypeVar("Item")
Result = TypeVar("Result")
# Parquet files, by the name under which a query reads them.
Tables = Mapping[str, Sequence[Path]]


class Engine(Protocol):
    """Queries are written once, in Spark SQL."""

    def map(self, task: Callable[[Item], Result], items: Sequence[Item]) -> list[Result]:
        """The task's result for each item, in order. An error that it raises is raised here.

        A task may be run twice, so each attempt writes files of its own, and names them in its result.
        """

    def query(self, sql: str, tables: Tables) -> pa.Table:
        """A result that fits in memory."""

    def store(self, sql: str, tables: Tables, folder: Path) -> list[Path]:
        """A result of any size, as Parquet files in a new folder."""

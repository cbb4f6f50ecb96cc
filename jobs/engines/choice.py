"""Which engine runs a command."""

import logging
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from functools import cached_property
from pathlib import Path
from pkgutil import resolve_name
from typing import Any

import pyarrow as pa

from scorehouse.jobs.config.operations import EngineName, SparkSettings
from scorehouse.jobs.engines.embedded import EmbeddedEngine
from scorehouse.jobs.engines.engine import Engine, Item, Result, Tables
from scorehouse.jobs.engines.launch import is_local, is_submitted, master_for, named_master
from scorehouse.jobs.storage.location import Location

log = logging.getLogger(__name__)
# By name, so that a command which never needs Spark does not load it.
_SPARK = f"{__package__}.spark:spark_engine"
_SUBMITTED_MASTER = f"{__package__}.session:submitted_master"


def on_cluster(name: EngineName, settings: SparkSettings) -> bool:
    """Whether tasks may run on other machines."""
    if name == "embedded":
        return False
    return not is_local((resolve_name(_SUBMITTED_MASTER) if is_submitted() else master_for)(settings))


@contextmanager
def open_engine(name: EngineName, settings: SparkSettings, shared: Location, logs: Path) -> Iterator[Engine]:
    """`shared` is a folder that executors must see. Spark starts only once there is work for it."""
    if name == "embedded":
        yield EmbeddedEngine()
        return
    with ExitStack() as stack:
        on_spark = name == "spark" or is_submitted() or named_master(settings) is not None
        yield _Chosen(lambda: stack.enter_context(resolve_name(_SPARK)(settings, shared, logs)), on_spark)


class _Chosen:
    """Embedded until something needs Spark. Both work on the same files, so they can change over at any step."""

    def __init__(self, start_spark: Callable[[], Engine], on_spark: bool) -> None:
        self._start_spark, self._on_spark, self._embedded = start_spark, on_spark, EmbeddedEngine()

    @cached_property
    def _spark(self) -> Engine:
        return self._start_spark()

    @property
    def _engine(self) -> Engine:
        return self._spark if self._on_spark else self._embedded

    @property
    def cores(self) -> int:
        return self._engine.cores

    def map(self, task: Callable[[Item], Result], items: Sequence[Item]) -> list[Result]:
        return self._engine.map(task, items)

    def query(self, sql: str, tables: Tables, scratch: Location) -> pa.Table:
        return self._engine.query(sql, tables, scratch)

    def store(self, sql: str, tables: Tables, scratch: Location) -> list[Location]:
        return self._engine.store(sql, tables, scratch)

    def regroup(
        self, files: Sequence[Location], key: str, groups: int, scratch: Location
    ) -> list[list[Location]]:
        return self._engine.regroup(files, key, groups, scratch)

    def frame(self, files: Sequence[Location]) -> Any:
        return self._engine.frame(files)

    def frames(self, files: Sequence[Location]) -> Iterator[Any]:
        return self._engine.frames(files)

    def require_spark(self, reason: str) -> None:
        if not self._on_spark:
            log.info("%s, so this runs on Spark.", reason, extra={"lasting": True})
        self._on_spark = True

    def ask_catalog(self, sql: str) -> pa.Table:
        return self._engine.ask_catalog(sql)

    def copy_from_catalog(self, sql: str, scratch: Location) -> list[Location]:
        return self._engine.copy_from_catalog(sql, scratch)

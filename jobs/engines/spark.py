"""Tasks as pandas UDFs on executors, and queries in Spark SQL."""

import os
import pickle
import re
import socket
import sys
import uuid
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from datetime import UTC, datetime
from pathlib import Path

import pandas as pd
import pyarrow as pa
from py4j.protocol import Py4JError
from pyspark import AccumulatorParam, cloudpickle
from pyspark.errors import AnalysisException, PySparkException
from pyspark.sql import DataFrame, SparkSession

from credit_models.errors import DataError
from scorehouse.jobs.config.operations import SparkSettings
from scorehouse.jobs.engines import tuning
from scorehouse.jobs.engines.engine import (
    GROUP,
    Item,
    QueryError,
    Result,
    Tables,
    grouped_files,
    new_folder,
    report_progress,
)
from scorehouse.jobs.engines.jdbc import clear_of_passwords, jdbc_defaults, root_cause, without_passwords
from scorehouse.jobs.engines.launch import is_local
from scorehouse.jobs.engines.session import spark_session
from scorehouse.jobs.engines.through_arrow import read_frame, write_frame
from scorehouse.jobs.errors import ScorehouseError, UsageError
from scorehouse.jobs.storage.location import Location, Url

_MOST_TASKS_PER_CORE = 4
_NO_SUCH_TABLE = re.compile("(TABLE_OR_VIEW|SCHEMA|CATALOG)_NOT_FOUND|REQUIRES_SINGLE_PART_NAMESPACE")


@contextmanager
def spark_engine(settings: SparkSettings, shared: Location, logs: Path) -> Iterator["SparkEngine"]:
    """Spark's own failures are cut to a line, and kept whole in its log."""
    log_file = logs / f"spark-{datetime.now(UTC):%Y%m%dT%H%M%S}-{os.getpid()}.log"
    try:
        with spark_session(settings, log_file) as spark:
            engine = SparkEngine(spark)
            engine.require_shared(shared)
            yield engine
    except (Py4JError, PySparkException) as error:
        report = without_passwords(str(error))
        logs.mkdir(parents=True, exist_ok=True)
        with log_file.open("a", encoding="utf-8") as log:
            log.write(report)
        lines = [line for line in report.splitlines() if line.strip() and not line[0].isspace()]
        raise ScorehouseError(
            f"Spark failed: {(lines or [report])[-1][:500]}\nIts log is {log_file}."
        ) from None
    finally:
        clear_of_passwords(log_file)


class SparkEngine:
    def __init__(self, spark: SparkSession) -> None:
        self._spark = spark

    @property
    def cores(self) -> int:
        return self._spark.sparkContext.defaultParallelism

    def map(self, task: Callable[[Item], Result], items: Sequence[Item]) -> list[Result]:
        if not items:
            return []
        context = self._spark.sparkContext
        work, done = (
            context.broadcast(cloudpickle.dumps((task, items))),
            context.accumulator(0, _Done(len(items))),
        )

        def run(batches: Iterable[pd.DataFrame]) -> Iterator[pd.DataFrame]:
            own_task, own_items = pickle.loads(work.value)
            for place in (place for batch in batches for place in batch["id"]):
                outcome: tuple[object, Exception | None]
                try:
                    outcome = own_task(own_items[place]), None
                except (ScorehouseError, DataError) as error:
                    # A verdict on the data, which Spark must neither retry nor wrap.
                    outcome = None, error
                done.add(1)
                yield pd.DataFrame({"id": [place], "outcome": [pickle.dumps(outcome)]})
            tuning.settle_worker(len(sys.modules))

        try:
            tasks = self._spark.range(
                len(items), numPartitions=min(len(items), _MOST_TASKS_PER_CORE * self.cores)
            )
            rows = sorted(tasks.mapInPandas(run, "id long, outcome binary").collect())
        finally:
            work.destroy()
        outcomes = [pickle.loads(row.outcome) for row in rows]
        for error in (error for _, error in outcomes if error):
            raise error
        return [result for result, _ in outcomes]

    def query(self, sql: str, tables: Tables, scratch: Location) -> pa.Table:
        return self._rows(sql, tables).toArrow()

    def store(self, sql: str, tables: Tables, scratch: Location) -> list[Location]:
        return _written(self._rows(sql, tables), scratch)

    def regroup(
        self, files: Sequence[Location], key: str, groups: int, scratch: Location
    ) -> list[list[Location]]:
        if isinstance(scratch, Url):
            return [[file] for file in write_frame(self.frame(files).repartition(groups, key), scratch)]
        folder = new_folder(scratch)
        rows = self._rows(f"select *, pmod(xxhash64({key}), {groups}) as {GROUP} from t", {"t": files})
        rows.repartition(groups, GROUP).write.partitionBy(GROUP).parquet(f"file:{folder}")
        return grouped_files(folder)

    def frame(self, files: Sequence[Location], sql: str = "*") -> DataFrame:
        if any(isinstance(path, Url) for path in files):
            return read_frame(self._spark, files, _MOST_TASKS_PER_CORE * self.cores, sql)
        # Spark would take brackets and stars in a path for a pattern.
        return self._spark.read.option("__globPaths__", "false").parquet(*(f"file:{path}" for path in files))

    def frames(self, files: Sequence[Location]) -> Iterator[DataFrame]:
        yield self.frame(files)

    def require_spark(self, reason: str) -> None:
        pass

    def ask_catalog(self, sql: str) -> pa.Table:
        with self._on_catalog():
            return self._spark.sql(sql).toArrow()

    def copy_from_catalog(self, sql: str, scratch: Location) -> list[Location]:
        with self._on_catalog():
            return _written(self._spark.sql(sql), scratch)

    @contextmanager
    def _on_catalog(self) -> Iterator[None]:
        """Its errors are stored with the run, and Spark's may quote a URL with a password."""
        for name, value in jdbc_defaults(self._spark.conf.getAll).items():
            self._spark.conf.set(name, value)
        try:
            yield
        except (Py4JError, PySparkException) as error:
            report = f"{error}\n{getattr(error, '_stackTrace', '')}"
            failure = UsageError if _NO_SUCH_TABLE.search(report) else ScorehouseError
            raise failure(f"Spark's catalog could not be read: {root_cause(report)}") from None

    def _rows(self, sql: str, tables: Tables) -> DataFrame:
        for name, files in tables.items():
            self.frame(files, sql).createOrReplaceTempView(name)
        try:
            return self._spark.sql(sql)
        except AnalysisException as error:
            raise QueryError(str(error).splitlines()[0]) from error
        finally:
            # The query has its plan by now, and a view would hide a table of the catalog.
            for name in tables:
                self._spark.catalog.dropTempView(name)

    def require_shared(self, folder: Location) -> None:
        """Executors write the tables and the driver publishes them, so all must see one folder at one path."""
        if is_local(str(self._spark.sparkContext.master)):
            return
        (token := folder / f"{uuid.uuid4().hex}.partial").write_bytes(b"")
        try:
            blind = dict(filter(None, self.map(_why_blind, [token] * max(self.cores, 2))))
        finally:
            token.unlink()
        if blind:
            advice = (
                "Give every worker the driver's AWS_, AZURE_ or GOOGLE_ variables, or a role of its own."
                if isinstance(folder, Url)
                else "Mount the warehouse at the same path on the driver and on every worker, or keep it on a store."
            )
            raise UsageError(
                f"The executors on {', '.join(sorted(blind))} do not see {folder}. {advice}{max(blind.values())}"
            )


def _written(rows: DataFrame, scratch: Location) -> list[Location]:
    if isinstance(scratch, Url):
        return write_frame(rows, scratch)
    rows.write.parquet(f"file:{(folder := new_folder(scratch))}")
    return [*sorted(folder.glob("part-*.parquet"))]


def _why_blind(token: Location) -> tuple[str, str] | None:
    try:
        return None if token.is_file() else (socket.gethostname(), "")
    except UsageError as error:
        return socket.gethostname(), f" They say: {error}"


class _Done(AccumulatorParam[int]):
    """Spark adds a task's count on the driver as the task ends."""

    def __init__(self, total: int) -> None:
        self._total = total

    def zero(self, value: int) -> int:
        return 0

    def addInPlace(self, value1: int, value2: int) -> int:
        report_progress(value1 + value2, self._total)
        return value1 + value2

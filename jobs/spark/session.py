"""Start Spark quietly, on loopback unless a cluster is named."""

import logging
import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from pyspark.sql import SparkSession

from jobs.config.operations import SparkSettings
from jobs.spark import tuning
from jobs.spark.java import require_java

# Results depend on these, so they hold whatever the config or the cluster says.
_REQUIRED = {
    "spark.sql.session.timeZone": "UTC",
    "spark.sql.caseSensitive": "false",
    # One zero divisor in a derived column must give a missing value, not stop the night.
    "spark.sql.ansi.enabled": "false",
    "spark.sql.legacy.timeParserPolicy": "CORRECTED",
    "spark.sql.legacy.parquet.nanosAsLong": "true",
    # With pruning, a row with too few or too many fields can pass unnoticed.
    "spark.sql.csv.parser.columnPruning.enabled": "false",
    "spark.sql.files.ignoreCorruptFiles": "false",
    "spark.sql.files.ignoreMissingFiles": "false",
    "spark.sql.variable.substitute": "false",
    "spark.sql.execution.arrow.pyspark.enabled": "true",
}
_LOCAL = {
    "spark.master": "local[*]",
    "spark.driver.memory": "2g",
    "spark.driver.host": "127.0.0.1",
    "spark.driver.bindAddress": "127.0.0.1",
    "spark.ui.enabled": "false",
    **tuning.LOCAL,
}
_QUIET = {
    "spark.ui.showConsoleProgress": "false",
}


@contextmanager
def spark_session(settings: SparkSettings, log_file: Path) -> Iterator[SparkSession]:
    """The running session if there is one; otherwise a new one, stopped on leaving."""
    running = SparkSession.getActiveSession()
    spark = running or _start(settings, log_file)
    for name, value in tuning.SQL.items():
        if not spark.sparkContext.getConf().contains(name):
            spark.conf.set(name, value)
    for name, value in _REQUIRED.items():
        spark.conf.set(name, value)
    try:
        yield spark
    finally:
        if not running:
            spark.stop()


def _start(settings: SparkSettings, log_file: Path) -> SparkSession:
    # These print every failed query as JSON, before we can explain it.
    for name in ("SQLQueryContextLogger", "DataFrameQueryContextLogger"):
        logging.getLogger(name).disabled = True
    os.environ.setdefault("PYSPARK_PYTHON", sys.executable)
    builder = SparkSession.builder.appName("scorehouse")
    if "PYSPARK_GATEWAY_PORT" in os.environ:
        # spark-submit has started the JVM with its own master and settings.
        return builder.getOrCreate()
    require_java()
    chosen = {**settings.settings, **({"spark.master": settings.master} if settings.master else {})}
    local = chosen.get("spark.master", "local").startswith("local")
    if local:
        os.environ.setdefault("SPARK_LOCAL_IP", "127.0.0.1")
    with _output_to(log_file):
        return builder.config(
            map={**_QUIET, **tuning.AT_START, **(_LOCAL if local else {}), **chosen}
        ).getOrCreate()


@contextmanager
def _output_to(log_file: Path) -> Iterator[None]:
    """Point this process's output at a file for a moment. The JVM started meanwhile keeps writing there."""
    log_file.parent.mkdir(parents=True, exist_ok=True)
    saved = {stream: os.dup(stream) for stream in (1, 2)}
    try:
        with log_file.open("ab") as log:
            for stream in saved:
                os.dup2(log.fileno(), stream)
            yield
    finally:
        for stream, original in saved.items():
            os.dup2(original, stream)
            os.close(original)

"""Start Spark quietly, on loopback unless a cluster is named."""

import logging
import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from pyspark import SparkConf, SparkContext
from pyspark.sql import SparkSession

from scorehouse.jobs.config.operations import SparkSettings
from scorehouse.jobs.engines import tuning
from scorehouse.jobs.engines.jdbc import REDACTION
from scorehouse.jobs.engines.launch import (
    DEFAULT_MASTER,
    is_local,
    is_submitted,
    launch_environment,
    master_for,
)

# Results depend on these, so they hold whatever the config or the cluster says.
_REQUIRED = {
    "spark.sql.session.timeZone": "UTC",
    "spark.sql.caseSensitive": "false",
    # One zero divisor in a derived column must give a missing value, not stop the night.
    "spark.sql.ansi.enabled": "false",
    "spark.sql.legacy.timeParserPolicy": "CORRECTED",
    "spark.sql.files.ignoreCorruptFiles": "false",
    "spark.sql.files.ignoreMissingFiles": "false",
    "spark.sql.variable.substitute": "false",
    "spark.sql.execution.arrow.pyspark.enabled": "true",
}
_LOCAL = {
    "spark.driver.host": "127.0.0.1",
    "spark.driver.bindAddress": "127.0.0.1",
    **tuning.LOCAL,
}
_QUIET = {
    # Its page asks for no login, and listens on every interface.
    "spark.ui.enabled": "false",
    **REDACTION,
}


@contextmanager
def spark_session(settings: SparkSettings, log_file: Path) -> Iterator[SparkSession]:
    """The running session if there is one; otherwise a new one, stopped on leaving."""
    running = SparkSession.getActiveSession()
    spark = running or _start(settings, log_file)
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
    if is_submitted():
        return _session(_submitted_with(settings))
    master = master_for(settings)
    os.environ.update(launch_environment(master, settings))
    with _output_to(log_file):
        # Spark would draw its progress bar into the log.
        chosen = {"spark.ui.showConsoleProgress": "false", **settings.properties, "spark.master": master}
        SparkContext._ensure_initialized(conf=SparkConf().setAll(list(chosen.items())))
        return _session({**dict(SparkConf().getAll()), **chosen})


def submitted_master(settings: SparkSettings) -> str:
    running = SparkSession.getActiveSession()
    return str(running.sparkContext.master) if running else _submitted_with(settings)["spark.master"]


def _submitted_with(settings: SparkSettings) -> dict[str, str]:
    """spark-submit has started the JVM. What it was told holds, and the config fills in the rest."""
    SparkContext._ensure_initialized()
    submitted = dict(SparkConf().getAll())
    command = SparkContext._jvm.System.getProperty("sun.java.command")  # type: ignore[union-attr]
    if submitted["spark.master"] == DEFAULT_MASTER and DEFAULT_MASTER not in command:
        del submitted["spark.master"]
    return {"spark.master": DEFAULT_MASTER, "spark.log.level": "WARN", **settings.properties, **submitted}


def _session(given: dict[str, str]) -> SparkSession:
    """Our defaults go only where the config, spark-submit and spark-defaults.conf were all silent."""
    if python := given.get("spark.pyspark.python"):
        os.environ["PYSPARK_PYTHON"] = python
    defaults = {**_QUIET, **tuning.AT_START, **(_LOCAL if is_local(given["spark.master"]) else {})}
    if given.get("spark.app.name", "pyspark-shell") in ("pyspark-shell", "__main__.py"):
        given = {**given, "spark.app.name": "scorehouse"}
    return SparkSession.builder.config(map={**defaults, **given}).getOrCreate()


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

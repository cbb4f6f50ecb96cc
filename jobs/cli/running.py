"""What a command that needs Spark does around its job."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import UTC, datetime
from pathlib import Path
from typing import TYPE_CHECKING

from jobs.cli.terminal import progress
from jobs.errors import ScorehouseError
from jobs.warehouse.local.access import create_private, write_privately
from jobs.warehouse.local.layout import Layout

if TYPE_CHECKING:
    from pyspark.sql import SparkSession

    from jobs.config.operations import SparkSettings
    from jobs.config.portfolio import Config


def read_config(path: Path) -> "Config":
    from jobs.config.portfolio import load_config

    config = load_config(path)
    write_privately(Layout(config.warehouse))
    return config


@contextmanager
def spark_for(config: "Config") -> Iterator["SparkSession"]:
    layout = Layout(config.warehouse)
    create_private(layout)
    with spark_logging_to(layout.logs, config.spark) as spark:
        from jobs.spark.cluster import require_shared_folder

        require_shared_folder(spark, layout.work)
        yield spark


@contextmanager
def spark_logging_to(folder: Path, settings: "SparkSettings") -> Iterator["SparkSession"]:
    """A session and a progress display. Spark's own failures are cut to a line, and kept whole in its log."""
    with progress():
        from py4j.protocol import Py4JError
        from pyspark.errors import PySparkException

        from jobs.engines.session import spark_session

        log_file = folder / f"spark-{datetime.now(UTC):%Y%m%dT%H%M%S}-{os.getpid()}.log"
        try:
            with spark_session(settings, log_file) as spark:
                yield spark
        except (Py4JError, PySparkException) as error:
            report = str(error)
            folder.mkdir(parents=True, exist_ok=True)
            with log_file.open("a", encoding="utf-8") as log:
                log.write(report)
            lines = [line for line in report.splitlines() if line.strip() and not line[0].isspace()]
            raise ScorehouseError(
                f"Spark failed: {(lines or [report])[-1][:500]}\nIts log is {log_file}."
            ) from error

"""Check that a cluster's executors can do their part, before a job relies on them."""

import logging
import socket
import tempfile
from pathlib import Path

from pyspark.sql import SparkSession

from jobs.errors import UsageError
from jobs.spark.launch import is_local

log = logging.getLogger(__name__)


def require_shared_folder(spark: SparkSession, folder: Path) -> None:
    """Executors write the tables and the driver publishes them, so all must see one folder at one path."""
    context = spark.sparkContext
    if is_local(str(context.master)):
        return
    log.info("Waiting for executors from %s", context.master)
    folder.mkdir(parents=True, exist_ok=True)
    with tempfile.NamedTemporaryFile(dir=folder, suffix=".partial") as token:
        tasks = max(context.defaultParallelism, 2)
        blind = set(context.parallelize([token.name] * tasks, tasks).flatMap(_host_if_blind).collect())
    if blind:
        raise UsageError(
            f"The executors on {', '.join(sorted(blind))} do not see {folder}. "
            "Mount the warehouse at the same path on the driver and on every worker."
        )


def _host_if_blind(token: str) -> list[str]:
    return [] if Path(token).exists() else [socket.gethostname()]

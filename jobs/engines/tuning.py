"""Spark settings that change only speed. The config and spark-submit override them all."""

import gc
import os
import sys
from functools import cache
from zipimport import zipimporter

AT_START = {
    "spark.python.sql.dataFrameDebugging.enabled": "false",
    # With isolation, executors ask the driver about every class that generated code names.
    "spark.sql.artifact.isolation.enabled": "false",
}
LOCAL = {
    "spark.sql.shuffle.partitions": str(4 * (os.cpu_count() or 1)),
    # Workers keep one batch's memory for the next, rather than hand it back and fault it in again.
    "spark.executorEnv.MALLOC_MMAP_THRESHOLD_": str(32 << 20),
    "spark.executorEnv.MALLOC_TRIM_THRESHOLD_": str(128 << 20),
}
# Left alone, the optimising compiler spends more time on Spark's planning code than that code ever runs.
# Code that runs for every row still passes these counts at once.
JVM = [
    "-XX:Tier4InvocationThreshold=50000",
    "-XX:Tier4MinInvocationThreshold=6000",
    "-XX:Tier4CompileThreshold=100000",
    "-XX:Tier4BackEdgeThreshold=200000",
    "-XX:MetaspaceSize=256m",
]
# A batch job gains nothing from short pauses, which the default collector pays for on every write to the heap.
COLLECTOR = "-XX:+UseParallelGC"


@cache
def settle_worker(modules_loaded: int) -> None:
    """Around every task, Spark's worker rereads its archives' indexes and searches all modules for garbage.

    That costs a quarter of a second, for what changes only with an import.
    """
    for path, finder in list(sys.path_importer_cache.items()):
        if isinstance(finder, zipimporter):
            del sys.path_importer_cache[path]
    gc.freeze()

"""Spark settings that change only speed. The config and spark-submit override them all."""

import os

# These can be set on a running session.
SQL = {
    "spark.sql.execution.arrow.maxRecordsPerBatch": "65536",
    "spark.sql.execution.arrow.maxBytesPerBatch": "32m",
}
AT_START = {
    "spark.python.sql.dataFrameDebugging.enabled": "false",
    # With isolation, executors ask the driver about every class that generated code names.
    "spark.sql.artifact.isolation.enabled": "false",
}
LOCAL = {
    "spark.sql.shuffle.partitions": str(4 * (os.cpu_count() or 1)),
}

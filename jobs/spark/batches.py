"""How rows cross from Spark to Python."""

from collections.abc import Iterator
from contextlib import contextmanager

from pyspark.sql import DataFrame
from pyspark.sql.types import StringType

from jobs.spark import tuning

_BYTES_PER_NUMBER, _BYTES_PER_TEXT = 8, 64
# Spark takes exactly this for no limit.
_UNMEASURED = str(2**31 - 1)


@contextmanager
def batches_sized_for(frame: DataFrame) -> Iterator[None]:
    """Size Arrow batches beforehand, for a frame of numbers and short texts.

    Under a limit in bytes, Spark measures every column again after each row, which doubles the cost of crossing.
    """
    spark, names = frame.sparkSession, (tuning.BATCH_ROWS, tuning.BATCH_BYTES)
    if any(map(spark.sparkContext.getConf().contains, names)):
        yield
        return
    width = sum(
        _BYTES_PER_TEXT if isinstance(field.dataType, StringType) else _BYTES_PER_NUMBER
        for field in frame.schema
    )
    before = {name: str(spark.conf.get(name)) for name in names}
    rows = min(int(tuning.SQL[tuning.BATCH_ROWS]), int(tuning.SQL[tuning.BATCH_BYTES]) // width)
    spark.conf.set(tuning.BATCH_ROWS, str(rows))
    spark.conf.set(tuning.BATCH_BYTES, _UNMEASURED)
    try:
        yield
    finally:
        for name, value in before.items():
            spark.conf.set(name, value)

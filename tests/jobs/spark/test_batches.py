import pyarrow as pa
import pytest

from jobs.engines import tuning
from jobs.spark.batches import batches_sized_for


@pytest.mark.parametrize(("texts", "rows"), [(1, 65_536), (64, 8_192)])
def test_wide_frames_cross_in_shorter_batches_and_the_settings_come_back(spark, texts, rows):
    def lengths(batches):
        return (pa.record_batch({"rows": [len(batch)]}) for batch in batches)

    frame = spark.range(rows + 1, numPartitions=1).selectExpr(*(f"'a' as c{each}" for each in range(texts)))
    with batches_sized_for(frame):
        assert [each.rows for each in frame.mapInArrow(lengths, "rows long").collect()] == [rows, 1]
    assert {name: spark.conf.get(name) for name in tuning.SQL} == tuning.SQL

import pytest

from jobs.sources.census import take_census
from jobs.ingest.names import CAUSE, KEY


def rows_keyed_by(spark, key, count, partitions):
    return spark.range(count, numPartitions=partitions).selectExpr(
        f"string({key}) as {KEY}", f"if(id % 10 = 3, 'unreadable', null) as {CAUSE}", "id % 2 as day"
    )


def test_rows_without_a_key_are_counted_and_are_no_repeats(spark):
    census = take_census(rows_keyed_by(spark, "if(id < 100, null, id)", 300, 3), [KEY])
    assert (census.rows, census.keyed, census.rejected, census.suspected) == (300, 200, 30, None)


@pytest.mark.parametrize("partitions", [1, 3])
def test_a_repeat_is_found_across_blocks_and_partitions(spark, partitions):
    rows = rows_keyed_by(spark, "id % 1100000", 1_100_002, partitions)
    census = take_census(rows, [KEY])
    assert census.rows == 1_100_002
    assert sorted(row[KEY] for row in rows.where(census.suspected).collect()) == ["0", "0", "1", "1"]


def test_too_many_repeats_to_list_leave_every_row_suspected(spark):
    rows = rows_keyed_by(spark, "id div 2", 40_000, 2)
    assert rows.where(take_census(rows, [KEY]).suspected).count() == 40_000
    assert take_census(rows, [KEY, "day"]).suspected is None

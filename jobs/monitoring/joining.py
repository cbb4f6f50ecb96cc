"""Join two large tables on the account."""

from pyspark.sql import DataFrame

_ROWS_PER_TASK = 500_000


def joined_by_account(left: DataFrame, right: DataFrame, rows: int) -> DataFrame:
    """A full outer join. `rows` is the size of the larger side.

    Hashing saves sorting both sides by a string. A hash table cannot spill, so tasks are kept small.
    """
    tasks = 1 + rows // _ROWS_PER_TASK
    left, right = (side.repartition(tasks, "account_id") for side in (left, right))
    return left.join(right.hint("shuffle_hash"), "account_id", "full_outer")

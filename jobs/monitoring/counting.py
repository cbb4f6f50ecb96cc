"""Count a published date on the executors, a task to a file.

Arrow reads the files. Through Spark's reader each value would become part of a row and then part of a
column again, which costs several times more than the counting.
"""

from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
from pyspark.sql import SparkSession

from credit_models.binning.bins import Bins
from jobs.warehouse.tables import drift_name, input_column

if TYPE_CHECKING:
    from jobs.warehouse.interface import ModelVersion

_BATCH_ROWS = 131_072
_CELL = ["model_version", "score", "grade", "decision"]


def count_scores(spark: SparkSession, files: Sequence[Path]) -> pd.DataFrame:
    """All that is needed of the scores, in a few thousand rows at most."""
    schema = "model_version string, score int, grade string, decision string, accounts long, pd double, loss double"
    return _summed(_by_file(spark, files, _scores_in, schema))


def count_inputs(
    spark: SparkSession, files: Sequence[Path], version: "ModelVersion"
) -> dict[str, np.ndarray]:
    """Accounts by training bin, under each feature's name in `drift`."""
    bins = [counts.bins for counts in version.scorer.baseline]
    counted = _by_file(spark, files, partial(_inputs_in, bins), "slot long, accounts double")
    totals = np.bincount(counted["slot"], counted["accounts"])
    by_feature = np.split(totals, np.cumsum([len(each) for each in bins])[:-1])
    return {drift_name(each.feature.name): counts for each, counts in zip(bins, by_feature, strict=True)}


def _by_file(
    spark: SparkSession, files: Sequence[Path], count: Callable[[Path], pd.DataFrame], schema: str
) -> pd.DataFrame:
    def task(numbers: Iterable[pd.DataFrame]) -> Iterator[pd.DataFrame]:
        return (count(files[number]) for batch in numbers for number in batch["id"])

    return spark.range(len(files), numPartitions=len(files)).mapInPandas(task, schema).toPandas()


def _batches(path: Path, columns: list[str]) -> Iterator[pa.RecordBatch]:
    with pq.ParquetFile(path, read_dictionary=columns) as file:
        yield from file.iter_batches(_BATCH_ROWS, columns=columns, use_threads=False)


def _scores_in(path: Path) -> pd.DataFrame:
    sums = [([], "count_all"), ("pd", "sum"), ("expected_loss", "sum")]
    names = {"count_all": "accounts", "pd_sum": "pd", "expected_loss_sum": "loss"}
    parts = [
        pa.table(batch).group_by(_CELL, use_threads=False).aggregate(sums).rename_columns(names).to_pandas()
        for batch in _batches(path, [*_CELL, "pd", "expected_loss"])
    ]
    return _summed(pd.concat(parts)) if parts else pd.DataFrame()


def _summed(cells: pd.DataFrame) -> pd.DataFrame:
    return cells.groupby(_CELL, as_index=False, observed=True).sum(min_count=1)


def _inputs_in(bins: Sequence[Bins], path: Path) -> pd.DataFrame:
    names, totals = [input_column(each.feature.name) for each in bins], [np.zeros(len(each)) for each in bins]
    for batch in _batches(path, names):
        for each, name, counts in zip(bins, names, totals, strict=True):
            counts += np.bincount(
                each.assign(each.feature.encode(batch[name].to_pandas())), minlength=len(each)
            )
    accounts = np.concatenate(totals)
    return pd.DataFrame({"slot": np.arange(len(accounts)), "accounts": accounts})

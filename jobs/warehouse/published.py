"""A date as one run published it."""

from dataclasses import dataclass
from datetime import date
from pathlib import Path
from typing import TYPE_CHECKING, Self

import pyarrow.parquet as pq

from jobs.warehouse.staging import rows_in
from jobs.warehouse.store import Warehouse

if TYPE_CHECKING:
    from pyspark.sql import DataFrame, SparkSession


@dataclass(frozen=True)
class PublishedRun:
    """Files carry their run's id. So reading them after a restatement fails, and never gives another run's rows."""

    as_of: date
    run_id: str
    model_version: str
    accounts: int
    files: dict[str, list[Path]]

    @classmethod
    def on(cls, warehouse: Warehouse, as_of: date) -> Self:
        layout = warehouse.layout
        with warehouse.holding(as_of):
            run_id = warehouse.published_run(as_of)
            files = {
                table: sorted(layout.partition(table, as_of).glob(f"part-*-{run_id}.parquet"))
                for table in ("scores", "inputs")
            }
            accounts = rows_in(layout.partition("scores", as_of))
            return cls(as_of, run_id, _model_version(files["scores"]), accounts, files)

    @property
    def replaced(self) -> bool:
        return not self.files["scores"][0].exists()

    def read(self, spark: "SparkSession", table: str) -> "DataFrame":
        from jobs.spark.names import spark_path

        return spark.read.parquet(*map(spark_path, self.files[table]))


def _model_version(scores: list[Path]) -> str:
    with pq.ParquetFile(next(path for path in scores if pq.read_metadata(path).num_rows)) as file:
        return next(file.iter_batches(1, columns=["model_version"]))[0][0].as_py()

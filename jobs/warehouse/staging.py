"""Write a date's tables outside the warehouse's table folders, ready to be published."""

import shutil
from collections.abc import Mapping
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq

from jobs.warehouse.layout import file_name
from jobs.warehouse.parts import Tabulate, write_parts
from jobs.warehouse.runs import Run, parquet_bytes
from jobs.warehouse.tables import DATED_TABLES

if TYPE_CHECKING:
    from pyspark.sql import DataFrame


def staged_tables(run: Run) -> Path:
    return run.scratch / "tables"


@dataclass(frozen=True)
class Staging:
    """`folder` gets a folder per table."""

    folder: Path
    run_id: str

    def write(
        self, rows: "DataFrame", schemas: Mapping[str, pa.Schema], tabulate: Tabulate
    ) -> dict[str, int]:
        """Make tables of `rows` in one scan, and count each one's rows from the files written.

        The iterator pandas UDF writes the files itself: sent back, its columns would become rows and then
        columns again. Spark reports one attempt of each task, and only those attempts' files are kept.
        """
        attempts = self.folder.with_name("attempts")
        attempts.mkdir(parents=True, exist_ok=True)
        task = partial(write_parts, attempts, self.run_id, schemas, tabulate)
        finished = [row.attempt for row in rows.mapInPandas(task, "attempt string").collect()]
        for table, schema in schemas.items():
            (self.folder / table).mkdir(parents=True)
            for number, attempt in enumerate(finished):
                (attempts / attempt / table).rename(self.folder / table / file_name(self.run_id, number))
            if not finished:
                pq.write_table(schema.empty_table(), self.folder / table / file_name(self.run_id))
        shutil.rmtree(attempts, ignore_errors=True)
        return {table: rows_in(self.folder / table) for table in schemas}

    def write_small(self, table: str, rows: pd.DataFrame) -> None:
        (self.folder / table).mkdir(parents=True)
        content = parquet_bytes(rows, DATED_TABLES[table], self.run_id)
        (self.folder / table / file_name(self.run_id)).write_bytes(content)


def rows_in(folder: Path) -> int:
    return sum(pq.read_metadata(path).num_rows for path in folder.glob("*.parquet"))

"""Write a date's tables outside the warehouse's table folders, ready to be published."""

from pathlib import Path
from typing import TYPE_CHECKING

import pyarrow.parquet as pq

from jobs.warehouse.layout import file_name
from jobs.warehouse.runs import Run

if TYPE_CHECKING:
    from pyspark.sql import DataFrame


def staged_tables(run: Run) -> Path:
    return run.scratch / "tables"


def stage(run: Run, table: str, rows: "DataFrame") -> int:
    """Write one table, and count its rows from the files written."""
    folder = staged_tables(run) / table
    rows.write.parquet(f"file:{folder}")
    for number, part in enumerate(sorted(folder.glob("part-*.parquet"))):
        part.rename(folder / file_name(run.id, number))
    for marker in folder.glob("[._]*"):
        marker.unlink()
    return rows_in(folder)


def rows_in(folder: Path) -> int:
    return sum(pq.read_metadata(path).num_rows for path in folder.glob("*.parquet"))

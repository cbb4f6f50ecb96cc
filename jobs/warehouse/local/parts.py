"""One task's part of some tables, in a folder of its own."""

import uuid
from collections.abc import Iterable, Mapping
from pathlib import Path

import pyarrow as pa

from scorehouse.jobs.warehouse.interface import Batch
from scorehouse.jobs.warehouse.part_files import write_files


def write_part(scratch: Path, run_id: str, schemas: Mapping[str, pa.Schema], batches: Iterable[Batch]) -> str:
    """Write a file per table in a new folder under `scratch`, and name it once they are all whole."""
    (folder := scratch / uuid.uuid4().hex).mkdir()
    write_files({table: folder / table for table in schemas}, run_id, schemas, batches)
    return folder.name

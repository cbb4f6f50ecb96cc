"""Find the files that hold an input's rows, whether it is a file, a folder, a Delta table or a catalog's."""

import hashlib
import json
from collections.abc import Callable, Iterable
from dataclasses import replace
from typing import Any

import pandas as pd

from scorehouse.jobs.config.catalog import CatalogTable, Input
from scorehouse.jobs.engines.engine import Engine
from scorehouse.jobs.errors import DataRefused
from scorehouse.jobs.ingest.catalog import copy_of
from scorehouse.jobs.ingest.formats.delta import DeltaLog
from scorehouse.jobs.ingest.formats.files import InputFiles
from scorehouse.jobs.ingest.formats.listing import Absent, delta_around
from scorehouse.jobs.ingest.formats.stored_table import Since, StoredTable, TableFile
from scorehouse.jobs.storage.files import parquet_schema
from scorehouse.jobs.storage.location import Location, locate
from scorehouse.jobs.storage.reading import size_of
from scorehouse.jobs.warehouse.interface import Run


def files_of(
    engine: Engine, path: Input, scratch: Location, *, keyed: bool = True, since: Since | None = None
) -> InputFiles:
    """A run that opens a table again gets the same rows. Unless they are `keyed`, their order matters too."""
    if not isinstance(path, CatalogTable):
        return files_at(path, scratch, since)

    def copied() -> list[tuple[str, int]]:
        return [(str(file), size_of(file)) for file in copy_of(engine, path, scratch, keyed, since)]

    files = [TableFile(locate(name), size) for name, size in _once(scratch, (path, keyed, since), copied)]
    schema = parquet_schema(files[0].path).remove_metadata()
    chosen_by = [name for name in schema.names if name.lower() == (path.date_column or "").lower()]
    table = StoredTable("catalog", schema, schema.names, files, chosen_by)
    return replace(InputFiles.of_table(path, table), engine=engine)


def files_at(path: Location, scratch: Location | None = None, since: Since | None = None) -> InputFiles:
    if not (around := delta_around(path := path.absolute())):
        return InputFiles.at(path)
    log = latest = DeltaLog(*around)
    if scratch and (version := _once(scratch, around[0], lambda: latest.version)) != log.version:
        log = DeltaLog(*around, version)
    if not len(log.adds):
        if around[1]:
            raise Absent(
                f"There is no {path}: version {log.version} of the Delta table has no such partition."
            )
        raise DataRefused(f"{path} is empty: version {log.version} of the Delta table has no rows.")
    return InputFiles.of_table(path, log.stored(since))


def record_inputs(run: Run, records: Iterable[dict[str, Any]]) -> None:
    if rows := list(records):
        run.write("run_inputs", pd.DataFrame(rows).astype({"version": "Int64"}).drop_duplicates())


def _once(scratch: Location, question: object, answer: Callable[[], Any]) -> Any:
    """The first answer stands for as long as the scratch folder does."""
    note = scratch / f"input-{hashlib.sha256(repr(question).encode()).hexdigest()}.json"
    if not note.is_file():
        note.write_bytes(json.dumps(answer()).encode())
    return json.loads(note.read_bytes())

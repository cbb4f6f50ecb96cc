"""Give `inputs` and `attributes` one Delta schema, though their columns follow the model and the config."""

from collections.abc import Sequence
from datetime import date

import pyarrow as pa
import pyarrow.parquet as pq

from scorehouse.jobs.storage.conditional import attempts
from scorehouse.jobs.storage.files import at_once, open_output, open_parquet, parquet_schema
from scorehouse.jobs.warehouse.delta.table import DatedTable, File, as_stored

_FILES_AT_ONCE = 4


def renamed_copy(name: str) -> str:
    return name.replace("part-", "part-renamed", 1)


def fit_files(table: DatedTable, as_of: date, files: Sequence[File]) -> tuple[pa.Schema, Sequence[File]]:
    """Add the files' new columns to the table, which is left loaded. Gives their columns, and the files to list.

    A Delta column has one type and one spelling. Files that differ in either are listed through a copy.
    """
    own = as_stored(parquet_schema(table.file(as_of, files[0])))
    for _ in attempts(table.url):
        known = {field.name.lower(): field for field in table.columns}
        fitted = pa.schema([_fitted(field, known, own) for field in own])
        if not known or not (new := [field for field in fitted if field.name.lower() not in known]):
            break
        table.add_columns(new)
        table.load()
    if fitted.names == own.names:
        return own, files
    return fitted, at_once(lambda file: _copy(table, as_of, file, fitted.names), files, _FILES_AT_ONCE)


def _fitted(field: pa.Field, known: dict[str, pa.Field], own: pa.Schema) -> pa.Field:
    name, others = field.name, {each.lower() for each in own.names} - {field.name.lower()}
    while name.lower() in others or known.get(name.lower(), field).type != field.type:
        name += "_" + str(field.type).partition("[")[0].partition("(")[0]
    return known.get(name.lower(), field.with_name(name))


def _copy(table: DatedTable, as_of: date, file: File, names: list[str]) -> File:
    copy = table.file(as_of, file).with_name(renamed_copy(file.name))
    if not copy.is_file():
        with open_parquet(table.file(as_of, file)) as source, open_output(copy) as sink:
            schema = source.schema_arrow.empty_table().rename_columns(names).schema
            with pq.ParquetWriter(sink, schema, store_schema=False) as writer:
                for group in range(source.num_row_groups):
                    writer.write_table(source.read_row_group(group).rename_columns(names))
    return File(copy.name, copy.stat().st_size, file.rows)

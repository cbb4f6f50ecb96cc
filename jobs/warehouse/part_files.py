"""One task's part of some tables, written as Parquet where the task runs."""

from collections.abc import Iterable, Mapping
from contextlib import ExitStack
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from scorehouse.jobs.storage.files import open_output
from scorehouse.jobs.storage.location import Location
from scorehouse.jobs.warehouse.interface import Batch

_ROW_GROUP_ROWS, _ROW_GROUP_BYTES = 250_000, 64 << 20
# A column with more distinct values than fit here gains little from a dictionary.
_DICTIONARY_BYTES = 64 << 10


def write_files(
    files: Mapping[str, Location], run_id: str, schemas: Mapping[str, pa.Schema], batches: Iterable[Batch]
) -> dict[str, tuple[int, int]]:
    """Write a file per table. Gives the bytes and rows of each."""
    with ExitStack() as stack:
        sinks = {table: stack.enter_context(open_output(files[table])) for table in schemas}
        parts = {table: _Part(sinks[table], schema, stack) for table, schema in schemas.items()}
        for batch in batches:
            for table, columns in batch.items():
                parts[table].add({**columns, "run_id": run_id}, len(columns["account_id"]))
        return {table: part.finish() for table, part in parts.items()}


class _Part:
    """A file that gathers batches into row groups."""

    def __init__(self, sink: pa.NativeFile, schema: pa.Schema, stack: ExitStack) -> None:
        self._sink, self._schema, self._stack = sink, schema, stack
        self._writer: pq.ParquetWriter | None = None
        self._waiting: list[pa.Table] = []
        self._rows = self._bytes = self._all_rows = 0

    def add(self, columns: Mapping[str, Any], rows: int) -> None:
        table = pa.table(
            {field.name: _array(columns[field.name], field.type, rows) for field in self._schema}
        )
        self._waiting.append(table)
        self._rows += rows
        self._all_rows += rows
        self._bytes += table.get_total_buffer_size()
        if self._rows >= _ROW_GROUP_ROWS or self._bytes >= _ROW_GROUP_BYTES:
            self._flush()

    def finish(self) -> tuple[int, int]:
        self._flush()
        if self._writer:
            self._writer.close()
        else:
            pq.write_table(self._schema.empty_table(), self._sink)
        return self._sink.tell(), self._all_rows

    def _flush(self) -> None:
        if not self._waiting:
            return
        table = pa.concat_tables(self._waiting)
        # Without Arrow's own schema in the file, readers see labels as plain text and not as categoricals.
        self._writer = self._writer or self._stack.enter_context(
            pq.ParquetWriter(
                self._sink,
                table.schema,
                store_schema=False,
                write_page_checksum=True,
                # Only accounts are looked up. Other columns span their whole range in every row group.
                write_statistics=["account_id"],
                dictionary_pagesize_limit=_DICTIONARY_BYTES,
                write_batch_size=16_384,
            )
        )
        self._writer.write_table(table)
        self._waiting, self._rows, self._bytes = [], 0, 0


def _array(values: Any, kind: pa.DataType, rows: int) -> pa.Array:
    """NaN becomes null. Text may stay a dictionary, which Parquet stores as it is."""
    if values is None:
        return pa.nulls(rows, kind)
    if isinstance(values, str):
        return pa.DictionaryArray.from_arrays(np.zeros(rows, np.int8), [values])
    return (
        values if isinstance(values, pa.Array | pa.ChunkedArray) else pa.array(values, kind, from_pandas=True)
    )

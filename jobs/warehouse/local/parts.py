"""One task's part of some tables, written as Parquet on its executor."""

import uuid
from collections.abc import Callable, Iterable, Iterator, Mapping
from pathlib import Path
from typing import TypeAlias

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq

# A column's values, or one value for all rows.
Values: TypeAlias = pa.Array | pd.Series | np.ndarray | str | None
# From a batch of rows to each table's columns, all but `run_id`.
Tabulate = Callable[[pd.DataFrame], Mapping[str, Mapping[str, Values]]]
_ROW_GROUP_ROWS, _ROW_GROUP_BYTES = 250_000, 64 << 20
# A column with more distinct values than fit here gains little from a dictionary.
_DICTIONARY_BYTES = 64 << 10


def write_parts(
    attempts: Path,
    run_id: str,
    schemas: Mapping[str, pa.Schema],
    tabulate: Tabulate,
    batches: Iterable[pd.DataFrame],
) -> Iterator[pd.DataFrame]:
    """Write a file per table in a new folder under `attempts`, and name it once they are all whole."""
    folder = attempts / uuid.uuid4().hex
    parts: dict[str, _Part] = {}
    for batch in _without_copies(batches):
        if not parts:
            folder.mkdir()
            parts = {table: _Part(folder / table, schema) for table, schema in schemas.items()}
        columns = tabulate(batch)
        for table, part in parts.items():
            part.add({**columns[table], "run_id": run_id}, len(batch))
    for part in parts.values():
        part.close()
    if parts:
        yield pd.DataFrame({"attempt": [folder.name]})


def _without_copies(batches: Iterable[pd.DataFrame]) -> Iterator[pd.DataFrame]:
    """Spark makes each frame as it is asked for. This spares it three copies, and a Python string per text."""
    unread = iter(batches)
    while True:
        with pd.option_context("future.infer_string", True, "mode.copy_on_write", True):
            batch = next(unread, None)
        if batch is None:
            return
        yield batch


class _Part:
    """A file that gathers batches into row groups."""

    def __init__(self, path: Path, schema: pa.Schema) -> None:
        self._path, self._schema = path, schema
        self._writer: pq.ParquetWriter | None = None
        self._waiting: list[pa.Table] = []
        self._rows = self._bytes = 0

    def add(self, columns: Mapping[str, Values], rows: int) -> None:
        table = pa.table(
            {field.name: _array(columns[field.name], field.type, rows) for field in self._schema}
        )
        self._waiting.append(table)
        self._rows += rows
        self._bytes += table.get_total_buffer_size()
        if self._rows >= _ROW_GROUP_ROWS or self._bytes >= _ROW_GROUP_BYTES:
            self._flush()

    def close(self) -> None:
        self._flush()
        if self._writer:
            self._writer.close()

    def _flush(self) -> None:
        if not self._waiting:
            return
        table = pa.concat_tables(self._waiting)
        # Without Arrow's own schema in the file, readers see labels as plain text and not as categoricals.
        self._writer = self._writer or pq.ParquetWriter(
            self._path,
            table.schema,
            store_schema=False,
            write_page_checksum=True,
            dictionary_pagesize_limit=_DICTIONARY_BYTES,
            write_batch_size=16_384,
        )
        self._writer.write_table(table)
        self._waiting, self._rows, self._bytes = [], 0, 0


def _array(values: Values, kind: pa.DataType, rows: int) -> pa.Array:
    """NaN becomes null. Text may stay a dictionary, which Parquet stores as it is."""
    if values is None:
        return pa.nulls(rows, kind)
    if isinstance(values, str):
        return pa.DictionaryArray.from_arrays(np.zeros(rows, np.int8), [values])
    return values if isinstance(values, pa.Array) else pa.array(values, kind, from_pandas=True)

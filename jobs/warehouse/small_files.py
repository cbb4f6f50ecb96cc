"""The files of small tables. A backfill looks at the same thousands for each date, so they are remembered."""

from functools import lru_cache
from typing import Any

import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq

from scorehouse.jobs.storage.location import Location
from scorehouse.jobs.warehouse.tables import RUN_TABLES, RUNS

PER_RUN = {**RUN_TABLES, "runs": RUNS}
_REMEMBERED_BYTES, _REMEMBERED_FILES = 8_192, 20_000


def parquet_bytes(rows: pd.DataFrame, schema: pa.Schema, run_id: str) -> bytes:
    """Rows in a table's schema, with nulls in the columns that they lack."""
    given = {**dict(rows.items()), "run_id": [run_id] * len(rows)}
    columns = [
        pa.array(given[each.name], each.type, from_pandas=True)
        if each.name in given and len(rows)
        else pa.nulls(len(rows), each.type)
        for each in schema
    ]
    return table_bytes(pa.table(columns, schema=schema))


def table_bytes(table: pa.Table) -> bytes:
    sink = pa.BufferOutputStream()
    pq.write_table(table, sink)
    return sink.getvalue().to_pybytes()


def read_table(path: Location) -> pa.Table:
    content = path.read_bytes()
    return (_remembered if len(content) <= _REMEMBERED_BYTES else _parsed)(content)


def read_row(path: Location) -> dict[str, Any]:
    """Of a file that has one."""
    return read_table(path).to_pylist()[0]


def _parsed(content: bytes) -> pa.Table:
    reader = pq.ParquetReader()
    reader.open(pa.BufferReader(content), pre_buffer=False)
    return reader.read_all(use_threads=False)


_remembered = lru_cache(_REMEMBERED_FILES)(_parsed)

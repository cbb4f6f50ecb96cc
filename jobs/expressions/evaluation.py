"""Compute translated SQL on a batch, in DuckDB."""

import threading
from collections.abc import Mapping

import duckdb
import pyarrow as pa

from scorehouse.jobs.expressions.dialects import string

_thread = threading.local()


def evaluate(sql: str, columns: pa.Table) -> pa.Array:
    """A value for each row, in order."""
    if not hasattr(_thread, "connection"):
        _thread.connection = duckdb.connect(config={"threads": 1, "autoinstall_known_extensions": False})
        _thread.connection.execute("set enable_progress_bar = false")
    return _thread.connection.from_arrow(columns).select(sql).to_arrow_table()[0].combine_chunks()


def as_json(columns: Mapping[str, pa.Array]) -> pa.Array:
    """Each row as an object."""
    pairs = ", ".join(f"{string(name)}, c{position}" for position, name in enumerate(columns))
    table = pa.table({f"c{position}": values for position, values in enumerate(columns.values())})
    return evaluate(f"CAST(JSON_OBJECT({pairs}) AS TEXT)", table)

"""Read the files of small tables. A backfill looks at the same thousands for each date, so they are remembered."""

from functools import lru_cache
from pathlib import Path
from typing import Any

import pyarrow as pa
import pyarrow.parquet as pq

_REMEMBERED_BYTES, _REMEMBERED_FILES = 8_192, 20_000


def read_table(path: Path) -> pa.Table:
    content = path.read_bytes()
    return (_remembered if len(content) <= _REMEMBERED_BYTES else _parsed)(content)


def read_row(path: Path) -> dict[str, Any]:
    """Of a file that has one."""
    return read_table(path).to_pylist()[0]


def _parsed(content: bytes) -> pa.Table:
    reader = pq.ParquetReader()
    reader.open(pa.BufferReader(content), pre_buffer=False)
    return reader.read_all(use_threads=False)


_remembered = lru_cache(_REMEMBERED_FILES)(_parsed)

"""Let DuckDB read objects through our client. Its own needs a downloaded extension, and credentials as SQL."""

import glob
import re
from collections.abc import Sequence
from datetime import UTC, datetime
from functools import cache
from typing import Any
from urllib.parse import quote, unquote

from scorehouse.jobs.storage.location import Location, Url
from scorehouse.jobs.storage.streams import RangeReader

_PROTOCOL = "object"


def duckdb_paths(connection: Any, files: Sequence[Location]) -> list[str]:
    """The names under which this connection's `read_parquet` finds exactly these files.

    Do not read them with `union_by_name`, which can hang on a file system that is written in Python.
    """
    if any(isinstance(file, Url) for file in files) and not connection.filesystem_is_registered(_PROTOCOL):
        connection.register_filesystem(_file_system())
    return [_name(file) if isinstance(file, Url) else glob.escape(str(file)) for file in files]


def _name(url: Url) -> str:
    """The size comes along, to save requests. Only the file's own folder may look like a partition."""
    key = re.sub("%|=(?=.*/.*/)", lambda found: quote(found[0]), url.key)
    return f"{_PROTOCOL}://{'-' if url.size is None else url.size}/{url.bucket.replace('://', '/')}/{key}"


def _url(name: str) -> Url:
    size, scheme, bucket, key = name.removeprefix(f"{_PROTOCOL}://").split("/", 3)
    return Url(f"{scheme}://{bucket}", unquote(key), None if size == "-" else int(size))


@cache
def _file_system() -> Any:
    from fsspec import AbstractFileSystem

    class Objects(AbstractFileSystem):
        protocol = _PROTOCOL

        def glob(self, path: str, **_: Any) -> list[str]:
            return [path]

        def info(self, path: str, **_: Any) -> dict[str, Any]:
            return {"name": path, "type": "file", "size": RangeReader(_url(path)).size}

        def modified(self, path: str) -> datetime:
            return datetime.fromtimestamp(0, UTC)

        def _open(self, path: str, mode: str = "rb", **_: Any) -> RangeReader:
            return RangeReader(_url(path))

    return Objects()

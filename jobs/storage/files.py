"""What is done alike to a path and a URL, though `pathlib` has no method for it."""

import shutil
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from typing import TypeVar

import pyarrow as pa
import pyarrow.parquet as pq

from scorehouse.jobs.storage.location import Location, Url
from scorehouse.jobs.storage.streams import RangeReader

Item = TypeVar("Item")
Result = TypeVar("Result")
_REQUESTS_AT_ONCE, _COPY_BYTES = 32, 8 << 20


def open_input(file: Location) -> pa.NativeFile:
    """For Arrow to read at any position. On a store each read is a request, so have Parquet `pre_buffer`."""
    # Given a name, Arrow takes a colon in it for a URI.
    return pa.PythonFile(RangeReader(file), "r") if isinstance(file, Url) else pa.OSFile(str(file))


@contextmanager
def open_output(file: Location) -> Iterator[pa.NativeFile]:
    """For Arrow to write from start to end."""
    if isinstance(file, Url):
        with file.open("wb") as upload:
            yield pa.PythonFile(upload, "w")
    else:
        with pa.OSFile(str(file), "wb") as sink:
            yield sink


@contextmanager
def open_parquet(file: Location) -> Iterator[pq.ParquetFile]:
    with open_input(file) as source:
        yield pq.ParquetFile(source, pre_buffer=isinstance(file, Url))


def parquet_schema(file: Location) -> pa.Schema:
    with open_parquet(file) as opened:
        return opened.schema_arrow


def copy_file(source: Location, target: Location) -> None:
    target.parent.mkdir(parents=True, exist_ok=True)
    with source.open("rb") as reading, target.open("wb") as writing:
        shutil.copyfileobj(reading, writing, _COPY_BYTES)


def files_under(folder: Location) -> list[Location]:
    """At any depth, in order of name."""
    if isinstance(folder, Url):
        return list(folder.listing())
    return sorted(path for path in folder.rglob("*") if path.is_file())


def remove_tree(folder: Location) -> None:
    if isinstance(folder, Url):
        at_once(Url.unlink, folder.listing())
    else:
        shutil.rmtree(folder, ignore_errors=True)


def at_once(
    request: Callable[[Item], Result], items: Iterable[Item], most: int = _REQUESTS_AT_ONCE
) -> list[Result]:
    """The result for each item, in order. A request to a store is mostly waiting, so they overlap."""
    if len(items := list(items)) < 2:
        return list(map(request, items))
    with ThreadPoolExecutor(most) as pool:
        return list(pool.map(request, items))

"""Ways to read a file that cost nothing extra on a disk, and few requests on a store."""

import io
import tempfile
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path

from scorehouse.jobs.storage.files import Item, Result, at_once, copy_file
from scorehouse.jobs.storage.location import Location, Url
from scorehouse.jobs.storage.streams import RangeReader

_GLANCE_BYTES = 16 << 10


def size_of(file: Location) -> int:
    return file.size if isinstance(file, Url) and file.size is not None else file.stat().st_size


def open_for_a_glance(file: Location) -> io.BufferedReader:
    """It reads little ahead."""
    return io.BufferedReader(RangeReader(file) if isinstance(file, Url) else io.FileIO(file), _GLANCE_BYTES)


def each_at(place: object, request: Callable[[Item], Result], items: Iterable[Item]) -> list[Result]:
    """In order, and overlapping if the place is on a store."""
    return at_once(request, items) if isinstance(place, Url) else list(map(request, items))


@contextmanager
def on_disk(file: Location) -> Iterator[Path]:
    """For a library that reads a file from its start, whatever part is asked for."""
    if isinstance(file, Path):
        yield file
        return
    with tempfile.TemporaryDirectory(prefix="scorehouse-") as folder:
        copy_file(file, copy := Path(folder) / "copy")
        yield copy

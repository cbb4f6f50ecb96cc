"""The files behind an input, and proof that they stay as they were."""

import hashlib
import json
import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from functools import cached_property, partial
from pathlib import Path, PurePosixPath
from typing import Any, Self

import numpy as np

from scorehouse.jobs.config.catalog import Input
from scorehouse.jobs.engines.dataset import each_of
from scorehouse.jobs.engines.engine import Engine, Item, Result
from scorehouse.jobs.errors import DataRefused
from scorehouse.jobs.ingest.formats.listing import (
    Absent,
    Partitions,
    Stamp,
    partitions_in,
    stamp_of,
    stamps_of,
)
from scorehouse.jobs.ingest.formats.raw import OpenedFile, require_few_columns
from scorehouse.jobs.ingest.formats.stored_table import StoredTable
from scorehouse.jobs.ingest.formats.tables import hash_of_rows, open_table_file
from scorehouse.jobs.storage.failures import Conflict, StoreError
from scorehouse.jobs.storage.files import at_once, copy_file
from scorehouse.jobs.storage.location import Location, Url
from scorehouse.jobs.storage.reading import each_at

_GZIP_HEADER = re.compile(rb"\x1f\x8b\x08(\0.{6}|\x08.{6}[^\0]*\0)", re.DOTALL)
_FILE_READ, _OBJECT_READ = 1 << 18, 16 << 20
_FILES_AT_ONCE = 4


@dataclass(frozen=True)
class InputFiles:
    """One file, or a folder's files in order of name, each with its stamp when first seen; or those of a `table`.

    `copies` are where tasks find the files that only the driver sees.
    """

    path: Input
    stamps: dict[Location, Stamp]
    table: StoredTable | None = None
    copies: Mapping[Location, Location] = field(default_factory=dict)
    engine: Engine | None = field(default=None, compare=False)

    @classmethod
    def at(cls, path: Location) -> Self:
        stamps = stamps_of(path := path.absolute())
        if not any(stamp[0] for stamp in stamps.values()):
            raise DataRefused(f"{path} is empty.")
        return cls(path, stamps)

    @classmethod
    def of_table(cls, path: Input, table: StoredTable) -> Self:
        require_few_columns(path, len(table.schema))
        return cls(path, {each.path: (each.size,) for each in table.files}, table)

    def for_tasks(self, engine: Engine, scratch: Location) -> Self:
        """Scratch lies on a store where workers may share no folder with the driver."""
        own = [file for file in self.stamps if isinstance(file, Path) and isinstance(scratch, Url)]
        sent = at_once(partial(self._sent, scratch), own, _FILES_AT_ONCE)
        return replace(self, engine=engine, copies=dict(zip(own, sent, strict=True)))

    def inside(self, file: Location) -> Sequence[str]:
        """The folders below the input's own, and the file's name."""
        return PurePosixPath(str(file).removeprefix(str(self.path)).lstrip("/")).parts

    def partitions(self, file: Location) -> Partitions:
        return partitions_in(*self.inside(file)[:-1])

    def watch(self, source: Input) -> Stamp | None:
        """The stamp that a task can hold a piece's source to."""
        return (
            self.stamps[source] if isinstance(source, Location) and not (self.table or self.copies) else None
        )

    @cached_property
    def of_the_table(self) -> list[OpenedFile]:
        assert self.table
        files = [replace(each, path=self.copies.get(each.path, each.path)) for each in self.table.files]
        return self._each(partial(open_table_file, self.path, self.table.schema, self.table.stored_as), files)

    @cached_property
    def fingerprint(self) -> str:
        """A hash of the content, of which partitions are part. It is the same on a disk and on a store."""
        if self.table:
            pieces = [piece for file in self.of_the_table for piece in file.pieces]
            sums = self._each(partial(hash_of_rows, self.table.schema.names, self.table.chosen_by), pieces)
            return hashlib.sha256(np.sum(sums, axis=0).astype("<u8").tobytes()).hexdigest()
        whole, files, digest = hashlib.sha256(), list(self.stamps), partial(_digest, past_header=True)
        digests = self._each(digest, files) if isinstance(self.path, Url) else map(digest, files)
        for file, own in zip(files, digests, strict=True):
            partitions = self.partitions(file)
            whole.update((json.dumps(partitions).encode() if partitions else b"") + own)
        return whole.hexdigest()

    @cached_property
    def plain_fingerprint(self) -> str:
        """The hash in runs that version 0.1 recorded: it left out partitions, linked folders and some names."""
        assert isinstance(self.path, Path)
        inside = (Path(*self.inside(file)) for file in self.stamps)
        digests = (
            _digest(self.path / file)
            for file in inside
            if not any(part[0] in "._~" for part in file.parts)
            and not any((self.path / folder).is_symlink() for folder in file.parents[:-1])
        )
        return hashlib.sha256(b"".join(digests)).hexdigest()

    @property
    def stamp(self) -> str | None:
        """While it stays the same, the rows need not be read to know that they do. A catalog gives none."""
        return (
            self.table.log if self.table else _hash([(str(file), each) for file, each in self.stamps.items()])
        )

    @property
    def records(self) -> list[dict[str, Any]]:
        """Its rows of `run_inputs`."""
        if isinstance(self.path, Path) and not self.table:
            return []
        kind, version = (self.table.kind, self.table.version) if self.table else ("objects", None)
        return [{"path": str(self.path), "kind": kind, "version": version, "stamp": self.stamp}]

    def require_unchanged(self) -> None:
        """A table was read at one version, whatever has become of it since."""
        if self.table or not isinstance(self.path, Location):
            return
        try:
            if stamps_of(self.path) != self.stamps:
                raise _changed(self.path)
        except Absent:
            raise _changed(self.path) from None

    @contextmanager
    def being_opened(self) -> Iterator[None]:
        stamps = {} if self.table else self.stamps
        with _blaming_change(partial(each_at, self.path, lambda each: _require_stamp(*each), stamps.items())):
            yield

    def _each(self, task: Callable[[Any], Result], items: Sequence[Item]) -> list[Result]:
        with self.being_opened():
            return each_of(self.engine, task, items) if self.engine else at_once(task, items, _FILES_AT_ONCE)

    def _sent(self, scratch: Location, file: Location) -> Location:
        """Once in a run."""
        stamp, copy = self.stamps[file], scratch / f"sent-{_hash((file, self.stamps[file]))}" / file.name
        if not copy.is_file():
            with held_to(file, None if self.table else stamp):
                copy_file(file, copy)
        return replace(copy, size=stamp[0]) if isinstance(copy, Url) else copy


@contextmanager
def held_to(file: Input, stamp: Stamp | None) -> Iterator[None]:
    """Each scan must see the same rows. Every read of an object is on that condition already."""
    if stamp is None or not isinstance(file, Location):
        yield
        return
    check = partial(_require_stamp, file, stamp)
    if isinstance(file, Path):
        check()
    with _blaming_change(check):
        yield
    if isinstance(file, Path):
        check()


@contextmanager
def _blaming_change(check: Callable[[], object]) -> Iterator[None]:
    """A file that is being replaced can fail in any way."""
    try:
        yield
    except Exception as error:
        if isinstance(error, Conflict) or not isinstance(error, StoreError):
            check()
        raise


def _require_stamp(file: Location, stamp: Stamp) -> None:
    if (found := stamp_of(file)) != stamp:
        is_unseen = found is None and isinstance(file, Path)
        raise _changed(file, " If it is still there, the workers do not see it." * is_unseen)


def _changed(path: Location, hint: str = "") -> DataRefused:
    return DataRefused(f"{path} changed while it was being read. Run again once it is complete.{hint}")


def _hash(value: object) -> str:
    return hashlib.sha256(repr(value).encode()).hexdigest()


def _digest(path: Location, past_header: bool = False) -> bytes:
    with path.open("rb") as file:
        start = file.read(4096)
        # A gzip header holds a time, and perhaps a name, which differ when old rows are packed again.
        header = _GZIP_HEADER.match(start) if past_header else None
        digest = hashlib.sha256(start[header.end() if header else 0 :])
        while more := file.read(_OBJECT_READ if isinstance(path, Url) else _FILE_READ):
            digest.update(more)
        return digest.digest()

"""The files behind a path, and proof that they stay as they were."""

import hashlib
import json
import os
import re
import stat
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Self
from urllib.parse import unquote

from scorehouse.jobs.errors import DataRefused, UsageError

# Markers and summaries of Spark and its kin, checksums, lock files, and what desktops and Git leave about.
_NO_DATA = re.compile(
    r"_SUCCESS|_(common_)?metadata|_(started|committed)_\w+|.*\.(crc|md5|sha1|sha256|sha512)|\.~lock\..*#"
    r"|~\$.*\.xls[xmb]?|\.DS_Store|Thumbs\.db|desktop\.ini|\.git(keep|ignore|attributes)"
)
_GZIP_HEADER = re.compile(rb"\x1f\x8b\x08(\0.{6}|\x08.{6}[^\0]*\0)", re.DOTALL)
_APPLE_DOUBLE = b"\0\5\x16\7"
_WORKING_COPIES = ("_temporary", ".spark-staging", ".hive-staging", ".ipynb_checkpoints")
_TABLE_LOGS = {"Delta": "_delta_log", "Hudi": ".hoodie", "Iceberg": "metadata/*.metadata.json*"}
_NULL_PARTITIONS = ("", "__HIVE_DEFAULT_PARTITION__")
Stamp = tuple[int, int, int]


@dataclass(frozen=True)
class InputFiles:
    """One file, or a folder's files in order of name, each with its size and times when first seen."""

    path: Path
    stamps: dict[Path, Stamp]

    @classmethod
    def at(cls, path: Path) -> Self:
        path = path.absolute()
        if not path.exists():
            raise UsageError(f"There is no file or folder {path}.")
        stamps = _stamps(path)
        if not any(size for size, _, _ in stamps.values()):
            raise DataRefused(f"{path} is empty.")
        return cls(path, stamps)

    def partitions(self, file: Path) -> dict[str, str | None]:
        """What the folders above a file, named as in `branch=01`, say of its rows."""
        pairs = (folder.partition("=") for folder in file.relative_to(self.path).parts[:-1])
        return {
            unquote(name): None if value in _NULL_PARTITIONS else unquote(value)
            for name, equals, value in pairs
            if name and equals
        }

    @cached_property
    def fingerprint(self) -> str:
        """A hash of the content, of which partitions are part."""
        whole = hashlib.sha256()
        for file in self.stamps:
            partitions = self.partitions(file)
            whole.update((json.dumps(partitions).encode() if partitions else b"") + _digest(file, True))
        return whole.hexdigest()

    @cached_property
    def plain_fingerprint(self) -> str:
        """The hash in runs that version 0.1 recorded: it left out partitions, linked folders and some names."""
        inside = (file.relative_to(self.path) for file in self.stamps)
        digests = (
            _digest(self.path / file)
            for file in inside
            if not any(part[0] in "._~" for part in file.parts)
            and not any((self.path / folder).is_symlink() for folder in file.parents[:-1])
        )
        return hashlib.sha256(b"".join(digests)).hexdigest()

    def require_unchanged(self) -> None:
        if not self.path.exists() or _stamps(self.path) != self.stamps:
            raise _changed(self.path)


def require_stamp(file: Path, stamp: Stamp) -> None:
    if not file.exists() or _stamp(file.stat()) != stamp:
        raise _changed(file)


def _changed(path: Path) -> DataRefused:
    return DataRefused(f"{path} changed while it was being read. Run again once it is complete.")


def _stamp(status: os.stat_result) -> Stamp:
    return status.st_size, status.st_mtime_ns, status.st_ctime_ns


def _digest(path: Path, past_header: bool = False) -> bytes:
    with path.open("rb") as file:
        # A gzip header holds a time, and perhaps a name, which differ when old rows are packed again.
        header = _GZIP_HEADER.match(file.read(4096)) if past_header else None
        file.seek(header.end() if header else 0)
        return hashlib.file_digest(file, "sha256").digest()


def _stamps(path: Path) -> dict[Path, Stamp]:
    try:
        if path.is_dir():
            for folder in path.resolve().parents:
                _require_no_table(folder)
        files = {file: file.stat() for file in sorted(_walk(path, {}) if path.is_dir() else [path])}
        for file, status in files.items():
            if not stat.S_ISREG(status.st_mode):
                raise DataRefused(f"{file} is not an ordinary file. Save its rows to one.")
            file.open("rb").close()
    except OSError as error:
        raise DataRefused(f"{error.filename} cannot be read: {error.strerror}.") from error
    return {file: _stamp(each) for file, each in files.items()}


def _walk(folder: Path, seen: dict[Path, Path]) -> Iterator[Path]:
    if (first := seen.setdefault(folder.resolve(), folder)) != folder:
        raise DataRefused(
            f"{folder} and {first} are one folder, whose rows would count twice. Remove the link."
        )
    _require_no_table(folder)
    for entry in folder.iterdir():
        if not entry.is_dir():
            yield from [] if _holds_no_data(entry) else [entry]
        elif entry.name.startswith(_WORKING_COPIES) and any(_walk(entry, {})):
            raise DataRefused(f"{entry} holds unfinished files or copies. Wait for its writer, or remove it.")
        else:
            yield from _walk(entry, seen)


def _holds_no_data(file: Path) -> bool:
    if _NO_DATA.fullmatch(file.name) or (file.name[0] in "._~" and not file.stat().st_size):
        return True
    if not file.name.startswith("._"):
        return False
    with file.open("rb") as content:
        return content.read(4) == _APPLE_DOUBLE


def _require_no_table(folder: Path) -> None:
    for kind, log in _TABLE_LOGS.items():
        if any(folder.glob(log)):
            raise DataRefused(
                f"{folder} is a table in {kind} format, whose files include rows that were since changed or "
                "deleted. Export its current rows as plain Parquet, to a folder outside it."
            )

"""Which files a path or a URL stands for. Airflow's sensor asks too, so this imports no Arrow."""

import os
import re
import stat
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import NoReturn
from urllib.parse import unquote

from scorehouse.jobs.errors import DataRefused, UsageError
from scorehouse.jobs.storage.failures import Forbidden
from scorehouse.jobs.storage.location import Location, Stat, Url

# Markers and summaries of Spark and its kin, checksums, lock files, and what desktops and Git leave about.
_NO_DATA = re.compile(
    r"_SUCCESS|_(common_)?metadata|_(started|committed)_\w+|.*\.(crc|md5|sha1|sha256|sha512)|\.~lock\..*#"
    r"|~\$.*\.xls[xmb]?|\.DS_Store|Thumbs\.db|desktop\.ini|\.git(keep|ignore|attributes)|.*_\$folder\$"
)
_APPLE_DOUBLE = b"\0\5\x16\7"
_WORKING_COPIES = ("_temporary", ".spark-staging", ".hive-staging", ".ipynb_checkpoints")
_TABLE_LOGS = {"Delta": "_delta_log", "Hudi": ".hoodie", "Iceberg": "metadata/*.metadata.json*"}
_NULL_PARTITIONS = ("", "__HIVE_DEFAULT_PARTITION__")
# The size, and then a file's times or an object's ETag.
Stamp = tuple[int, *tuple[int | str, ...]]
Partitions = dict[str, str | None]


class Absent(UsageError):
    """There is no such input."""


def stamps_of(path: Location) -> dict[Location, Stamp]:
    """In order of name. An object's URL is tied to its present content, so that reading any other fails."""
    return _of_objects(path) if isinstance(path, Url) else _of_files(path)


def stamp_of(file: Location) -> Stamp | None:
    try:
        return _stamp(file.stat())
    except (FileNotFoundError, NotADirectoryError):
        return None


def partitions_in(*folders: str) -> Partitions:
    """What folders named as in `branch=01` say of the rows below them."""
    return {
        unquote(name): None if value in _NULL_PARTITIONS else unquote(value)
        for name, equals, value in (folder.partition("=") for folder in folders)
        if name and equals
    }


def delta_around(path: Location) -> tuple[Location, Partitions] | None:
    """The Delta table that a path is, or is a partition of; and that partition."""
    folder = path
    with suppress(PermissionError, Forbidden):
        while not (folder / _TABLE_LOGS["Delta"]).is_dir():
            if "=" not in folder.name:
                return None
            folder = folder.parent
        return folder, partitions_in(*str(path).removeprefix(str(folder)).split("/"))
    return None


def last_change(path: Location) -> float:
    """Raises FileNotFoundError if files are being moved."""
    if isinstance(path, Url):
        return max(each.st_mtime for each in [*path.listing().values()] or [path.stat()])
    # Unlike the time of modification, which copying tools carry over, this one moves with every write.
    return max(each.stat().st_ctime for each in [path, *path.rglob("*")])


def _stamp(status: os.stat_result | Stat) -> Stamp:
    if isinstance(status, Stat):
        return status.st_size, status.tag
    return status.st_size, status.st_mtime_ns, status.st_ctime_ns


def _of_files(path: Path) -> dict[Location, Stamp]:
    if not path.exists():
        raise Absent(f"There is no file or folder {path}.")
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
            _refuse_working_copy(entry)
        else:
            yield from _walk(entry, seen)


def _of_objects(path: Url) -> dict[Location, Stamp]:
    own = None
    # A look at one object cannot say why it fails, and the listing will.
    with suppress(FileNotFoundError, Forbidden):
        own = path.stat() if path.key else None
    found = {} if own and own.st_size else _under(path)
    if found is None and not own:
        raise Absent(f"There is no object or prefix {path}.")
    return {
        replace(url, size=each.st_size, tag=each.tag or None): _stamp(each)
        for url, each in (found or ({path: own} if own else {})).items()
    }


def _under(prefix: Url) -> dict[Url, Stat] | None:
    if not (listed := prefix.listing()):
        return None
    above = prefix
    while above.key:
        # Rights often end at a prefix.
        with suppress(Forbidden):
            _require_no_table(above := above.parent)
    found = {}
    for url in sorted(listed, key=lambda url: url.key.split("/")):
        folder, size = prefix, listed[url].st_size
        # Consoles make a folder as an empty object, which is listed without its last slash.
        is_data = url != prefix and not _holds_no_data(url, size) and (size or url.is_file())
        for name in url.relative_to(prefix).parts[:-1]:
            for kind, log in _TABLE_LOGS.items():
                if log == name or (
                    "/" in log and url.relative_to(folder).match(log) and url.parent.parent == folder
                ):
                    _refuse_table(folder, kind)
            folder /= name
            if is_data and name.startswith(_WORKING_COPIES):
                _refuse_working_copy(folder)
        if is_data:
            found[url] = listed[url]
    return found


def _holds_no_data(file: Location, size: int | None = None) -> bool:
    if _NO_DATA.fullmatch(file.name):
        return True
    if file.name[0] in "._~" and not (file.stat().st_size if size is None else size):
        return True
    if not file.name.startswith("._"):
        return False
    with file.open("rb") as content:
        return content.read(4) == _APPLE_DOUBLE


def _require_no_table(folder: Location) -> None:
    for kind, log in _TABLE_LOGS.items():
        inner, _, pattern = log.partition("/")
        if any((folder / inner).glob(pattern)) if pattern else (folder / inner).is_dir():
            _refuse_table(folder, kind)


def _refuse_table(folder: Location, kind: str) -> NoReturn:
    advice = (
        "Name the table itself, or one of its partitions, to have it read through its log."
        if kind == "Delta"
        else "Name it under `table`, to have Spark's catalog read it, or export its rows as plain Parquet."
    )
    raise DataRefused(
        f"{folder} is a table in {kind} format, whose files include rows that were since changed or deleted. {advice}"
    )


def _refuse_working_copy(folder: Location) -> NoReturn:
    raise DataRefused(f"{folder} holds unfinished files or copies. Wait for its writer, or remove it.")

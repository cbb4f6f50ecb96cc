"""Turn a delimited file's bytes into text, and find how its rows are laid out."""

import csv
import gzip
import io
import zlib
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from itertools import islice
from pathlib import Path
from typing import IO, TYPE_CHECKING

import charset_normalizer
import duckdb

from jobs.config.data import CsvSettings
from jobs.errors import DataRefused
from jobs.sources.schema import name_key

if TYPE_CHECKING:
    from _csv import Reader

_HEAD_SIZE = 2 << 20
_HEADER_SEARCH_LINES = 50
MAX_COLUMNS = 5_000


@dataclass(frozen=True)
class Layout:
    """`data_line` is the number of lines above the first row of data."""

    delimiter: str
    names: tuple[str, ...]
    data_line: int


def _open_bytes(path: Path) -> IO[bytes]:
    return gzip.open(path) if path.suffix.lower() == ".gz" else path.open("rb")  # type: ignore[return-value]


@contextmanager
def open_text(path: Path, settings: CsvSettings) -> Iterator[IO[str]]:
    """The file as text with plain line ends. Faults met while reading it are explained."""
    try:
        encoding = settings.encoding
        if encoding is None:
            with _open_bytes(path) as file:
                head = file.read(_HEAD_SIZE) + file.readline()
            match = charset_normalizer.from_bytes(
                head, cp_isolation=["utf_8", "utf_16", "cp1252"], threshold=1
            ).best()
            encoding = match.encoding if match else "utf_8"
        with io.TextIOWrapper(_open_bytes(path), encoding=encoding) as text:
            yield text
    except UnicodeError as error:
        raise DataRefused(
            f"{path} is not {encoding} text. Name its encoding under `csv.encoding`."
        ) from error
    except (EOFError, zlib.error, gzip.BadGzipFile) as error:
        raise DataRefused(f"{path} is truncated or damaged: {error}.") from error


def read_head(path: Path, settings: CsvSettings) -> str:
    with open_text(path, settings) as text:
        return (text.read(_HEAD_SIZE) + text.readline(_HEAD_SIZE)).removeprefix("\ufeff")


def records(head: str, delimiter: str) -> "Reader":
    return csv.reader(io.StringIO(head), delimiter=delimiter, skipinitialspace=True)


def find_layout(
    path: Path, head: str, settings: CsvSettings, wanted: Collection[str], scratch: Path
) -> Layout:
    """The header is the line that names most of the wanted columns, whatever stands above it."""
    if not head.strip():
        raise DataRefused(f"{path} is empty.")
    skip = settings.skip_rows or 0
    body = head.split("\n", skip)[-1]
    delimiter = settings.delimiter or _sniff_delimiter(path, body, scratch)
    reader = records(body, delimiter)
    lines = [(fields, reader.line_num) for fields in islice(reader, _HEADER_SEARCH_LINES) if any(fields)]
    keys = set(map(name_key, wanted))
    header, line = max(lines, key=lambda each: len(keys & set(map(name_key, each[0]))), default=([], 0))
    if settings.names and not keys & set(map(name_key, header)):
        header, line = settings.names, 0
    if len(header) > MAX_COLUMNS:
        raise DataRefused(f"{path} has {len(header):,} columns; the limit is {MAX_COLUMNS:,}.")
    if not header:
        raise DataRefused(f"{path} is empty.")
    return Layout(delimiter, tuple(name.strip() for name in header), skip + line)


def _sniff_delimiter(path: Path, head: str, scratch: Path) -> str:
    sample = scratch / "head.csv"
    sample.write_text(head, encoding="utf-8")
    query = "select Delimiter from sniff_csv(?, ignore_errors = true, all_varchar = true, comment = '')"
    try:
        with duckdb.connect() as connection:
            return connection.execute(query, [str(sample)]).fetchall()[0][0]
    except duckdb.Error as error:
        raise DataRefused(f"{path} does not look like a table. If it is one, set `csv.delimiter`.") from error

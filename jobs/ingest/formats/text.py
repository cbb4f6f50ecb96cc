"""A text file's bytes: where its lines end, how they are encoded, and a UTF-8 copy where one is needed."""

import csv
import gzip
import io
import re
import shutil
import zlib
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from itertools import pairwise
from typing import TextIO

import chardet
import numpy as np

from scorehouse.jobs.config.data import CsvSettings
from scorehouse.jobs.errors import DataRefused
from scorehouse.jobs.storage.location import Location
from scorehouse.jobs.storage.reading import each_at, open_for_a_glance, size_of

BLOCK_BYTES = 8 << 20
_LONGEST_LINE = 8 << 20
_ALWAYS_UNPACKED = 100_000_000
_MOST_PACKED = 200
_MOST_WORDS = 2_000
_ASCII = bytes(range(128))
_LINE_END = re.compile(rb"\r\n?|\n")
# Digits, punctuation and a lone £ say nothing of the language, and would drown the few words that do.
_WORDS_ONLY = bytes.maketrans(bytes(range(64)) + b"|", b" " * 65)
_LONE_SIGN = re.compile(rb"(?m)^[\x80-\xbf]$")
_WIDE_CHARACTERS = re.compile(rb"\xff\xfe|\xfe\xff|\0?([^\0]\0){4}")
_UTF8_AS_WESTERN = re.compile(rb"\xc3[\x80-\xbf]|\xe2[\x80\x82][\x80-\xbf]")
# A few words fit several code pages about as well, and Windows-1252 is by far the commonest.
_NEARLY_BEST = 0.85


@dataclass(frozen=True)
class Survey:
    """`words` are some that are not ASCII, which alone can tell the encoding."""

    words: list[bytes]
    has_open_quote: bool


@contextmanager
def refusing(source: Location, settings: CsvSettings, encoding: str = "utf-8") -> Iterator[None]:
    try:
        yield
    except UnicodeError as error:
        raise DataRefused(
            f"{source} is not {encoding} text throughout. If it has no damaged "
            f"characters, name its encoding under {settings.setting('encoding')}."
        ) from error
    except (EOFError, zlib.error, gzip.BadGzipFile) as error:
        raise DataRefused(f"{source} is truncated or damaged: {error}.") from error
    except csv.Error as error:
        raise DataRefused(f"{source} has a quote that is not closed properly: {error}.") from error


def require_modest_unpacking(source: Location, packed: int, unpacked: int) -> None:
    if unpacked > max(_ALWAYS_UNPACKED, _MOST_PACKED * packed):
        raise DataRefused(
            f"{source} unpacks to over {_MOST_PACKED} times its size and over {_ALWAYS_UNPACKED // 10**6} MB, "
            "which is the limit. If it is a real table, save it as plain CSV or Parquet."
        )


def is_gzipped(path: Location) -> bool:
    return path.suffix.lower() == ".gz"


def _rest_of_line(file: io.BufferedReader | gzip.GzipFile, source: Location) -> bytes:
    rest = bytearray()
    while ahead := file.peek(1):
        end = _LINE_END.search(ahead)
        rest += file.read(end.end() if end else len(ahead))
        if end:
            return bytes(rest + (file.read(1) if rest[-1:] + file.peek(1)[:1] == b"\r\n" else b""))
        if len(rest) > _LONGEST_LINE:
            raise DataRefused(f"{source} has a line of over {_LONGEST_LINE:,} bytes, so it is no table.")
    return bytes(rest)


def line_cuts(path: Location, source: Location) -> list[int]:
    """The offsets between which a file is blocks of whole lines."""

    def after(start: int) -> int:
        with open_for_a_glance(path) as file:
            return file.seek(start) + len(_rest_of_line(file, source))

    size = size_of(path)
    return sorted({0, *each_at(path, after, range(BLOCK_BYTES, size, BLOCK_BYTES)), size})


def blocks(path: Location, cuts: Sequence[int]) -> Iterator[bytes]:
    with path.open("rb") as file:
        for start, end in pairwise(cuts):
            file.seek(start)
            yield file.read(end - start)


def unpacked_blocks(path: Location, source: Location) -> Iterator[bytes]:
    with path.open("rb") as packed, gzip.GzipFile(fileobj=packed) as file:
        while block := file.read(BLOCK_BYTES):
            require_modest_unpacking(source, packed.tell(), file.tell())
            yield block + _rest_of_line(file, source)


def tidied(block: bytes) -> bytes:
    """With one kind of line end, and without NULs, a byte-order mark or the end-of-file mark of DOS."""
    if b"\r" in block:
        block = block.replace(b"\r\n", b"\n").replace(b"\r", b"\n")
    block = block.replace(b"\0", b"") if b"\0" in block else block
    return block.removeprefix(b"\xef\xbb\xbf").removesuffix(b"\x1a")


def survey(content: Iterator[bytes]) -> Survey:
    words: dict[bytes, None] = {}
    has_open_quote = False
    for block in content:
        has_open_quote = has_open_quote or _has_line_with_open_quote(block)
        if not words and _WIDE_CHARACTERS.match(block):
            words[block[:4096]] = None
        elif (
            len(words) < _MOST_WORDS
            and not block.isascii()
            and block.translate(None, b"".join([_ASCII, *words]))
        ):
            # Splitting is slow, and only a block with new bytes has more to tell.
            distinct = dict.fromkeys(block.translate(_WORDS_ONLY).split())
            words |= {word: None for word in distinct if not word.isascii()}
    return Survey(list(words)[:_MOST_WORDS], has_open_quote)


def _has_line_with_open_quote(block: bytes) -> bool:
    if b'"' not in block:
        return False
    characters = np.frombuffer(block + b"\n", dtype=np.uint8)
    line_ends = np.flatnonzero((characters == ord("\n")) | (characters == ord("\r")))
    return bool((np.searchsorted(np.flatnonzero(characters == ord('"')), line_ends) % 2).any())


def find_encoding(source: Location, words: list[bytes], settings: CsvSettings) -> str:
    """The one named, Unicode or Windows-1252. chardet's guess at any other is too often wrong to act on."""
    if not words:
        return settings.encoding or "utf-8"
    sample = (
        words[0] if b"\0" in words[0] else _LONE_SIGN.sub(b"", b"\n".join([b"", *sorted(set(words)), b""]))
    )
    guesses = chardet.detect_all(
        sample, ignore_threshold=True, encoding_era=chardet.EncodingEra.MODERN_WEB, compat_names=False
    )
    best, bar = guesses[0]["encoding"] or "binary", _NEARLY_BEST * guesses[0]["confidence"]
    if settings.encoding and best.startswith("utf-8") and not settings.encoding.startswith("utf-8"):
        raise DataRefused(
            f"{source} is UTF-8 text, which {settings.encoding} would garble. "
            f"Change {settings.setting('encoding')} to utf-8, or save the file as {settings.encoding}."
        )
    if settings.encoding or best.startswith("utf"):
        return settings.encoding or best
    likely = filter(None, (each["encoding"] for each in guesses if each["confidence"] >= bar))
    readings = {sample.decode(encoding, "replace") for encoding in likely}
    if sample.decode("cp1252", "replace") in readings and not _UTF8_AS_WESTERN.search(sample):
        return "cp1252"
    raise DataRefused(
        f"{source} is neither UTF-8 nor clearly Windows-1252: it may be {best}, or UTF-8 with damaged characters. "
        f"Name its encoding under {settings.setting('encoding')}, or save it as UTF-8."
    )


@contextmanager
def writing_utf8(target: Location) -> Iterator[TextIO]:
    with target.open("wb") as file, io.TextIOWrapper(file, "utf-8", newline="") as text:
        yield text


def copy_as_utf8(path: Location, encoding: str, target: Location) -> None:
    with path.open("rb") as file, writing_utf8(target) as copy:
        content = gzip.GzipFile(fileobj=file) if is_gzipped(path) else file
        shutil.copyfileobj(io.TextIOWrapper(content, encoding, newline=""), copy, 1 << 20)

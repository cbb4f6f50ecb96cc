"""Turn a file's bytes into text."""

import gzip
import io
import logging
import re
import unicodedata
import zlib
from collections.abc import Iterator
from pathlib import Path
from typing import IO

from bs4.dammit import UnicodeDammit

from jobs.errors import DataRefused

_CHUNK = 8 << 20
_LONGEST_LINE = 8 << 20
_UTF8_LETTER = re.compile(rb"\xc3[\x80-\xbf]|([\xc4-\xdf][\x80-\xbf]){3}|([\xe0-\xef][\x80-\xbf]{2}){2}")
logging.getLogger("bs4.dammit").setLevel(logging.ERROR)


def _open_bytes(path: Path) -> IO[bytes]:
    return gzip.open(path) if path.suffix.lower() == ".gz" else path.open("rb")  # type: ignore[return-value]


def text_chunks(path: Path, encoding: str | None) -> Iterator[str]:
    """Whole lines, some megabytes at a time, with one spelling of line ends, spaces and accents."""
    try:
        if encoding is None:
            with _open_bytes(path) as file:
                head = file.read(_CHUNK) + file.readline(_LONGEST_LINE)
            # The padding completes a UTF-16 line end that readline cut in half.
            head += b"\0" * (len(head) % 2)
            encoding = UnicodeDammit(head, user_encodings=["utf-8", "windows-1252"]).original_encoding
            if encoding == "windows-1252" and _UTF8_LETTER.search(head):
                raise DataRefused(f"{path} is UTF-8 text with damaged characters in it. Export it again.")
        with io.TextIOWrapper(_open_bytes(path), encoding=encoding or "utf-8") as text:
            while chunk := text.read(_CHUNK):
                rest = text.readline(_LONGEST_LINE)
                if len(rest) == _LONGEST_LINE:
                    raise DataRefused(
                        f"{path} has a line of over {_LONGEST_LINE:,} characters, so it is no table."
                    )
                whole = (chunk + rest).removeprefix("\ufeff").replace("\0", "").replace("\u00a0", " ")
                yield unicodedata.normalize("NFC", whole)
    except UnicodeError as error:
        raise DataRefused(
            f"{path} is not {encoding} text throughout. If it is a text file, name its encoding under `csv.encoding`."
        ) from error
    except (EOFError, zlib.error, gzip.BadGzipFile) as error:
        raise DataRefused(f"{path} is truncated or damaged: {error}.") from error

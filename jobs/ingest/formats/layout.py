"""Find a delimited file's delimiter, header and first row."""

import csv
import io
import unicodedata
from collections import Counter
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass
from itertools import islice

from scorehouse.jobs.config.data import CsvSettings
from scorehouse.jobs.config.expressions import name_key
from scorehouse.jobs.errors import DataRefused
from scorehouse.jobs.ingest.formats.raw import require_few_columns

TOP_LINES = 50
_DELIMITERS = ",;\t| "


@dataclass(frozen=True)
class TextLayout:
    """`data_line` is the number of lines above the first row of data."""

    delimiter: str
    names: tuple[str, ...]
    data_line: int


def records(text: str, delimiter: str) -> Iterator[tuple[list[str], int]]:
    """Each row that is not blank, with the line that it ends on."""
    reader = csv.reader(io.StringIO(text), delimiter=delimiter, skipinitialspace=True)
    return ((fields, reader.line_num) for fields in reader if any(map(str.strip, fields)))


def names_found(fields: Sequence[str], wanted: Collection[str]) -> int:
    return len(set(map(name_key, wanted)) & set(map(name_key, fields)))


def find_layout(label: str, head: str, settings: CsvSettings, wanted: Collection[str]) -> TextLayout:
    """The header is the line that names most of the wanted columns, whatever stands above it."""
    skip = settings.skip_rows or 0
    body = "".join(head.split("\n", skip)[skip:])
    delimiter = settings.delimiter or _find_delimiter(body, wanted)
    top = list(islice(records(body, delimiter), TOP_LINES))
    if not top:
        raise DataRefused(f"{label} is empty.")
    # Where no line names a wanted column, the error should quote the line just above the numbers.
    numbers_start = next((end for fields, end in top if any(map(str.isdigit, fields))), 0)
    header, line = max(
        top, key=lambda each: (names_found(each[0], wanted), len(each[0]), each[1] == numbers_start - 1)
    )
    rows = [fields for fields, end in top if end > line]
    if settings.names and 2 * names_found(header, wanted) <= len(wanted):
        header, line = _given_names(label, settings, [fields for fields, _ in top]), 0
    elif rows:
        header = _as_wide_as(rows, header)
    require_few_columns(label, len(header))
    names = (unicodedata.normalize("NFC", name).replace("\u00a0", " ").strip() for name in header)
    return TextLayout(delimiter, tuple(names), skip + line)


def _as_wide_as(rows: list[list[str]], header: list[str]) -> list[str]:
    """Some exports end only the rows, or only the header, with a delimiter. R gives row names no heading."""
    widths = set(map(len, rows))
    if widths == {len(header) - 1} and not header[-1].strip():
        return header[:-1]
    if widths == {len(header) + 1} and not any(fields[-1].strip() for fields in rows):
        return [*header, ""]
    if widths == {len(header) + 1} and [fields[0] for fields in rows] == list(
        map(str, range(1, len(rows) + 1))
    ):
        return ["", *header] if len(rows) > 2 else header
    return header


def _find_delimiter(text: str, wanted: Collection[str]) -> str:
    """Sniffing is slow, and needless where just one delimiter splits the first line into the wanted names."""
    lines = text[:200_000].split("\n")[: 2 * TOP_LINES]
    splits = {each: next(records(lines[0], each), ([], 0))[0] for each in _DELIMITERS if each in lines[0]}
    fitting = [each for each, fields in splits.items() if names_found(fields, wanted) == len(set(wanted)) > 1]
    if len(fitting) == 1:
        return fitting[0]
    # Its import takes as long as reading a small file.
    import clevercsv

    dialect = clevercsv.Detector().detect("\n".join(lines), delimiters=list(_DELIMITERS))
    return (dialect and dialect.delimiter) or ","


def _given_names(label: str, settings: CsvSettings, rows: list[list[str]]) -> list[str]:
    names, width = settings.names or [], Counter(map(len, rows)).most_common(1)[0][0]
    for candidate in (names, [name for name in names if name != settings.may_lack]):
        if len(candidate) == width:
            return candidate
    raise DataRefused(f"{label} has {width} columns, but {settings.setting('names')} lists {len(names)}.")

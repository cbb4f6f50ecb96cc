"""Save an Excel workbook's table as tab-separated text."""

import csv
import io
import re
import struct
import zlib
from collections.abc import Callable, Collection, Iterator
from datetime import datetime
from functools import partial
from itertools import islice
from typing import Any, BinaryIO
from zipfile import BadZipFile, ZipFile

import xlrd

from scorehouse.jobs.config.data import CsvSettings
from scorehouse.jobs.errors import DataRefused
from scorehouse.jobs.ingest.formats.layout import TOP_LINES, names_found
from scorehouse.jobs.ingest.formats.text import require_modest_unpacking, writing_utf8
from scorehouse.jobs.storage.location import Location
from scorehouse.jobs.storage.reading import size_of

# Each row's filled cells by column, as a value and its number format. Size then follows content, not extent.
Rows = Iterator[dict[int, tuple[Any, str]]]
Sheets = dict[str, Callable[[], Rows]]
_DAMAGE = (
    BadZipFile,
    zlib.error,
    struct.error,
    EOFError,
    LookupError,
    SyntaxError,
    ValueError,
    OverflowError,
)


def workbook_to_text(
    source: Location, path: Location, target: Location, settings: CsvSettings, wanted: Collection[str]
) -> None:
    """The sheet is the one named in the settings, or the one that has the wanted columns."""
    size = size_of(path)
    try:
        with path.open("rb") as file:
            # Some programs save the newer format under the older name.
            is_old = path.suffix.lower() == ".xls" and file.read(2) != b"PK"
            file.seek(0)
            sheets = _xls_sheets(file) if is_old else _xlsx_sheets(source, size, file)
            _save(source, size, sheets, target, settings, wanted)
    except (*_DAMAGE, xlrd.XLRDError, xlrd.compdoc.CompDocError) as error:
        raise DataRefused(f"{source} is not a whole {path.suffix[1:].upper()} workbook: {error}.") from error


def _save(
    path: Location,
    size: int,
    sheets: Sheets,
    target: Location,
    settings: CsvSettings,
    wanted: Collection[str],
) -> None:
    tops = {
        name: list(islice(filter(None, islice(rows(), settings.skip_rows, None)), TOP_LINES))
        for name, rows in sheets.items()
    }
    matches = {
        name: max((names_found([str(value) for value, _ in row.values()], wanted) for row in top), default=-1)
        for name, top in tops.items()
    }
    best = [name for name in matches if matches[name] == max(matches.values())]
    likely = [settings.sheet] if settings.sheet else best
    if len(likely) != 1 or likely[0] not in matches:
        raise DataRefused(
            f"{path} has the sheets {', '.join(map(repr, matches))}. Name one under {settings.setting('sheet')}."
        )
    # The table's columns are those filled at its top. A cell alone in its row is a title, or a stray.
    top = [row for row in tops[likely[0]] if len(row) > 1] or tops[likely[0]]
    named = [name for name in settings.names or [] if name != settings.may_lack]
    filled = {column for row in top for column in row}
    columns = sorted(filled.union(range(len(named)) if len(filled) < len(named) else []))
    written, decimal = 0, settings.decimal or "."
    with writing_utf8(target) as file:
        writer = csv.writer(file, delimiter="\t")
        for number, row in enumerate(sheets[likely[0]]()):
            if row or number < (settings.skip_rows or 0):
                written += writer.writerow(_text(*row[at], decimal) if at in row else "" for at in columns)
                require_modest_unpacking(path, size, written)


def _xlsx_sheets(path: Location, size: int, file: BinaryIO) -> Sheets:
    # It takes a while to import, and few commands need it.
    import openpyxl

    require_modest_unpacking(path, size, sum(part.file_size for part in ZipFile(file).infolist()))

    def rows(sheet: Any) -> Rows:
        # Some programs record a wrong size, at which reading would stop.
        sheet.reset_dimensions()
        for row in sheet.iter_rows():
            yield {
                at: (cell.value, cell.number_format) for at, cell in enumerate(row) if cell.value is not None
            }

    book = openpyxl.load_workbook(file, read_only=True, data_only=True)
    return {sheet.title: partial(rows, sheet) for sheet in book.worksheets}


def _xls_sheets(file: BinaryIO) -> Sheets:
    book = xlrd.open_workbook(
        file_contents=file.read(), formatting_info=True, ragged_rows=True, logfile=io.StringIO()
    )
    formats = [getattr(book.format_map.get(style.format_key), "format_str", "") for style in book.xf_list]
    readers: dict[int, Callable[[Any], Any]] = {
        xlrd.XL_CELL_TEXT: str,
        xlrd.XL_CELL_NUMBER: lambda number: int(number) if number.is_integer() else number,
        xlrd.XL_CELL_DATE: partial(xlrd.xldate_as_datetime, datemode=book.datemode),
        xlrd.XL_CELL_BOOLEAN: bool,
        xlrd.XL_CELL_ERROR: xlrd.error_text_from_code.get,
    }

    def rows(sheet: Any) -> Rows:
        for row in sheet.get_rows():
            filled = ((at, cell) for at, cell in enumerate(row) if cell.ctype in readers)
            yield {at: (readers[cell.ctype](cell.value), formats[cell.xf_index]) for at, cell in filled}

    return {sheet.name: partial(rows, sheet) for sheet in book.sheets()}


def _text(value: Any, number_format: str, decimal: str) -> str:
    if isinstance(value, datetime):
        return value.isoformat(" ").removesuffix(" 00:00:00")
    if isinstance(value, float):
        # A fourth decimal keeps 4.125 from being taken for four thousand.
        return re.sub(r"(\.\d{3})$", r"\g<1>0", repr(value)).removesuffix(".0").replace(".", decimal)
    if type(value) is int and re.fullmatch("0+", number_format or ""):
        # A key shown as 007 is stored as 7.
        return str(value).zfill(len(number_format))
    return str(value)

"""Save an Excel workbook's table as a CSV file."""

import csv
import re
from collections.abc import Collection
from datetime import datetime
from itertools import islice
from pathlib import Path
from typing import Any
from zipfile import BadZipFile

from jobs.config.data import CsvSettings
from jobs.errors import DataRefused
from jobs.sources.layout import names_found


def workbook_to_csv(path: Path, target: Path, settings: CsvSettings, wanted: Collection[str]) -> None:
    """The sheet is the one named in the settings, or the one that has the wanted columns."""
    import openpyxl

    try:
        book = openpyxl.load_workbook(path, read_only=True, data_only=True)
    except (BadZipFile, KeyError) as error:
        raise DataRefused(f"{path} is not a whole XLSX workbook: {error}.") from error
    matches = {}
    for sheet in book.worksheets:
        # Some programs record a wrong size, at which reading would stop.
        sheet.reset_dimensions()
        top = ([str(value) for value in row] for row in islice(sheet.iter_rows(values_only=True), 50))
        matches[sheet.title] = max((names_found(row, wanted) for row in top), default=-1)
    likely = (
        [settings.sheet]
        if settings.sheet
        else [name for name in matches if matches[name] == max(matches.values())]
    )
    if len(likely) != 1 or likely[0] not in matches:
        raise DataRefused(
            f"{path} has the sheets {', '.join(map(repr, matches))}. Name one under `csv.sheet`."
        )
    rows = [
        [_cell_text(cell, settings.decimal or ".") for cell in row] for row in book[likely[0]].iter_rows()
    ]
    book.close()
    width = max(map(len, rows), default=0)
    with target.open("w", encoding="utf-8", newline="") as file:
        csv.writer(file).writerows(row + [""] * (width - len(row)) for row in rows)


def _cell_text(cell: Any, decimal: str) -> str:
    value = cell.value
    if isinstance(value, datetime):
        return value.isoformat(" ").removesuffix(" 00:00:00")
    if isinstance(value, float):
        # A fourth decimal keeps 4.125 from being taken for four thousand.
        return re.sub(r"(\.\d{3})$", r"\g<1>0", repr(value)).removesuffix(".0").replace(".", decimal)
    if type(value) is int and re.fullmatch("0+", cell.number_format):
        # A key shown as 007 is stored as 7.
        return str(value).zfill(len(cell.number_format))
    return "" if value is None else str(value)

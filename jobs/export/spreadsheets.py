"""Tables as CSV and XLSX, in which text that looks like a formula stays text."""

import csv
import io
import re
from collections.abc import Iterable, Iterator
from types import SimpleNamespace

import pandas as pd

from scorehouse.jobs.errors import UsageError

_FORMULA = re.compile(r"[\t\r]|\s*[=+@-]")
_SIGNED_NUMBER = re.compile(r"[+-]\d+(\.\d+)?([eE][+-]?\d+)?")
_LONGEST_CELL = 32_767


def inert(text: str) -> str:
    """Text for a CSV field: behind an apostrophe if a spreadsheet would run it."""
    return f"'{text}" if _FORMULA.match(text) and not _SIGNED_NUMBER.fullmatch(text) else text


def csv_lines(rows: Iterable[Iterable[object]]) -> Iterator[str]:
    # Ending lines with CR LF makes the writer quote a field that holds either; pipes want LF alone.
    writer = csv.writer(SimpleNamespace(write=str))
    return (writer.writerow(row)[:-2] + "\n" for row in rows)


def csv_text(rows: pd.DataFrame) -> str:
    return "".join(
        csv_lines([inert(cell) if isinstance(cell, str) else cell for cell in row] for row in _cells(rows))
    )


def _cells(rows: pd.DataFrame) -> list[Iterable[object]]:
    return [rows.columns, *rows.astype(object).where(rows.notna(), None).to_numpy()]


def xlsx_bytes(sheets: dict[str, pd.DataFrame]) -> bytes:
    from openpyxl import Workbook
    from openpyxl.styles import Font

    book = Workbook()
    book.remove(book.active)
    for title, rows in sheets.items():
        sheet = book.create_sheet(title)
        for row in _cells(rows):
            sheet.append([_storable(value) if isinstance(value, str) else value for value in row])
        for cells in sheet.columns:
            texts = [cell for cell in cells if isinstance(cell.value, str)]
            for cell in texts:
                # The prefix keeps it text when someone edits the cell, too.
                cell.data_type, cell.quotePrefix = "s", bool(_FORMULA.match(cell.value))
            for cell in cells:
                if isinstance(cell.value, float) and cell.value % 1:
                    cell.number_format = "0.0000"
            cells[0].font = Font(bold=True)
            longest = max(len(cell.value) for cell in texts)
            sheet.column_dimensions[cells[0].column_letter].width = min(max(longest, 10), 70) + 2
        sheet.freeze_panes = "A2"
    content = io.BytesIO()
    book.save(content)
    return content.getvalue()


def _storable(text: str) -> str:
    from openpyxl.cell.cell import ILLEGAL_CHARACTERS_RE

    if len(text) > _LONGEST_CELL:
        raise UsageError(f"{text[:40]!r}... is too long for a cell of a workbook. Use `--format csv`.")
    return ILLEGAL_CHARACTERS_RE.sub("\ufffd", text)

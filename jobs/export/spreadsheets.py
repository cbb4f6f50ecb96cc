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
# A column's width in characters, and a line's height in points.
_WIDEST, _LINE = 50, 15
_FORMATS = {"share": "0.0%", "bad_rate": "0.0%", "pd": "0.0000%"}
_FORMATS |= dict.fromkeys(("low", "high", "low_2", "high_2"), "General")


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


def xlsx_bytes(sheets: dict[str, pd.DataFrame], sections: str = "") -> bytes:
    """In a sheet with the column `sections`, a rule is drawn wherever that changes."""
    from openpyxl import Workbook
    from openpyxl.styles import Alignment, Border, Font, Side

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
            if any(isinstance(cell.value, float) and cell.value % 1 for cell in cells):
                for cell in cells[1:]:
                    cell.number_format = _FORMATS.get(
                        cells[0].value, "0.0000" if len(texts) == 1 else "General"
                    )
            # Headings stand over their numbers, and text keeps clear of the numbers to its left.
            for cell in texts if len(texts) == 1 else cells:
                cell.alignment = (
                    Alignment("right") if len(texts) == 1 else Alignment("left", indent=1, wrap_text=True)
                )
            cells[0].font = Font(bold=True)
            longest = max(len(cell.value) for cell in texts)
            sheet.column_dimensions[cells[0].column_letter].width = min(max(longest, 10), _WIDEST) + 4
        for row in sheet.rows:
            # Not every reader fits a row to its wrapped text. Capitals are wider than the characters counted.
            longest = max((len(cell.value) for cell in row if isinstance(cell.value, str)), default=0)
            if longest > _WIDEST:
                sheet.row_dimensions[row[0].row].height = min(_LINE * (1 + longest // (_WIDEST - 6)), 409)
        if "note" in rows:
            # On paper, the evidence to the right would make the card too small to read.
            sheet.print_area = f"A1:{sheet.cell(sheet.max_row, list(rows).index('note') + 1).coordinate}"
        if sections in rows:
            for position in (rows[sections] != rows[sections].shift()).to_numpy().nonzero()[0]:
                for cell in sheet[int(position) + 2]:
                    cell.border = Border(top=Side("thin"))
        sheet.freeze_panes, sheet.print_title_rows = "A2", "1:1"
        sheet.page_setup.orientation, sheet.page_setup.fitToHeight = "landscape", 0
        sheet.sheet_properties.pageSetUpPr.fitToPage = True
    content = io.BytesIO()
    book.save(content)
    return content.getvalue()


def _storable(text: str) -> str:
    from openpyxl.cell.cell import ILLEGAL_CHARACTERS_RE

    if len(text) > _LONGEST_CELL:
        raise UsageError(f"{text[:40]!r}... is too long for a cell of a workbook. Use `--format csv`.")
    return ILLEGAL_CHARACTERS_RE.sub("\ufffd", text)

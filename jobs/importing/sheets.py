"""The rows of a points table, from a CSV file or a workbook as people save them."""

import csv
import io
import re
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import date, time
from pathlib import Path
from typing import Any

from credit_models.binning.labels import number_label
from scorehouse.jobs.config.data import CsvSettings
from scorehouse.jobs.errors import DataRefused, UsageError
from scorehouse.jobs.ingest.formats.text import find_encoding

_HEADINGS = {
    "feature": (
        "feature",
        "variable",
        "characteristic",
        "column",
        "field",
        "factor",
        "predictor",
        "attribute",
    ),
    "bin": (
        "bin",
        "attribute",
        "range",
        "band",
        "bucket",
        "interval",
        "category",
        "group",
        "value",
        "condition",
    ),
    "points": ("points", "point", "score", "pts", "scorepoints", "partialscore", "scorecardpoints"),
    "definition": ("definition",),
    "low_included": ("lowincluded",),
    "high_included": ("highincluded",),
    "from": ("from", "min", "minimum", "low", "lower", "lowerbound"),
    "to": ("to", "max", "maximum", "high", "upper", "upperbound"),
    "reason": ("reason",),
    "reason_code": ("reasoncode",),
}
BASE = r"\(?((base|starting|initial) ?(points|score)?|intercept|constant|offset)\)?"
_WORKBOOKS = (b"PK\x03\x04", b"\xd0\xcf\x11\xe0")
Grid = list[list[Any]]


@dataclass(frozen=True)
class Row:
    """`place` says where it stands in the file. `cells` are text, by the keys of `_HEADINGS`."""

    place: str
    cells: dict[str, str]

    def __getitem__(self, heading: str) -> str:
        return self.cells.get(heading, "")


@dataclass(frozen=True)
class Sheet:
    """`about` has the items of an exported workbook's sheet About. `delimiter` is a CSV file's."""

    rows: list[Row]
    about: dict[str, str]
    delimiter: str = ""


def read_sheet(path: Path, content: bytes) -> Sheet:
    if content.startswith(_WORKBOOKS):
        grids = _grids(path, content)
        about = {_text(row[0]): _text(row[1]) for row in grids.get("About", []) if len(row) > 1}
        grids = {"Points": grids["Points"]} if "Points" in grids else grids
        found = [row for name, grid in grids.items() for row in _rows(grid, f"{name}, row")]
        sheets = [Sheet(found, about)]
    else:
        text = _decoded(path, content)
        sheets = [Sheet(list(_rows(_records(text, mark), "row")), {}, mark) for mark in ",;\t|"]
    if not (sheet := next((each for each in sheets if each.rows), None)):
        raise UsageError(
            "It is no XGBoost model, ONNX model or points table. A points table has the headings feature, bin "
            "and points, and a row for each bin."
        )
    return sheet


def _grids(path: Path, content: bytes) -> dict[str, Grid]:
    import pandas as pd

    try:
        sheets = pd.read_excel(
            io.BytesIO(content), sheet_name=None, header=None, dtype=object, na_filter=False
        )
    except Exception as error:
        raise UsageError(f"It cannot be read as a workbook: {error}") from error
    return {name: frame.to_numpy().tolist() for name, frame in sheets.items()}


def _decoded(path: Path, content: bytes) -> str:
    if content.startswith((b"\xff\xfe", b"\xfe\xff")):
        return content.decode("utf-16", "replace")
    try:
        return content.decode("utf-8-sig")
    except UnicodeDecodeError:
        pass
    try:
        words = [word for word in content.split() if not word.isascii()]
        return content.decode(find_encoding(path, words, CsvSettings()))
    except (DataRefused, UnicodeDecodeError, LookupError):
        raise UsageError(
            "It is no XGBoost model or ONNX model. If it is a points table, save it as UTF-8."
        ) from None


def _records(text: str, delimiter: str) -> Grid:
    try:
        return list(csv.reader(io.StringIO(text, newline=""), delimiter=delimiter, skipinitialspace=True))
    except csv.Error:
        return []


def _text(cell: Any) -> str:
    text = number_label(cell) if isinstance(cell, float) else str(cell).strip()
    # The apostrophe that keeps a spreadsheet from running it.
    return re.sub(r"^'(?=\s*[=+@<>-].*[^']$)", "", text)


def _positions(cells: list[Any]) -> dict[str, int]:
    """Where each heading is, if this row is a header."""
    words, found = [re.sub(r"[\W_]|name$", "", str(cell).lower().strip()) for cell in cells], dict[str, int]()
    for heading, spellings in _HEADINGS.items():
        places = (words.index(each) for each in spellings if each in words)
        if (place := next((at for at in places if at not in found.values()), None)) is not None:
            found[heading] = place
    bins = found.keys() & {"bin", "definition"} or {"from", "to"} <= found.keys()
    return found if bins and {"feature", "points"} <= found.keys() else {}


def _rows(grid: Grid, where: str) -> Iterator[Row]:
    """A blank feature is that of the row above, as under a merged cell or a heading of its own."""
    positions, feature, width, stray_base = dict[str, int](), "", 0, ""
    for number, cells in enumerate(grid, start=1):
        if header := _positions(cells):
            if str(cells[header["points"]]) in map(str, cells[header["points"] + 1 :]):
                raise UsageError(
                    f"{where} {number} has two columns of points. Keep one, and put tables one under another."
                )
            positions, width = header, len(cells)
            continue
        place, given = (
            f"{where} {number}",
            {name: cells[at] for name, at in positions.items() if at < len(cells)},
        )
        if any(isinstance(each, date | time) for each in given.values()):
            raise UsageError(
                f"{place}: the spreadsheet has made a date of a cell. Type it as `1 to 5`, or as text."
            )
        if positions and any(map(_text, cells[width:])):
            raise UsageError(
                f"{place} has more cells than the header. Put quotes around a bin that holds a comma."
            )
        row = {name: _text(each) for name, each in given.items()}
        feature = row.get("feature") or feature
        if any(text for name, text in row.items() if name not in ("feature", "reason", "reason_code")):
            yield Row(place, row | {"feature": feature})
        elif re.fullmatch(rf"{BASE}[\s:=]*[+-]?\d[\d.,]*", " ".join(filter(None, map(_text, cells))).lower()):
            stray_base = place
    if stray_base and positions:
        raise UsageError(f"{stray_base} gives base points outside the table. Make it a row: `(base),,540`.")

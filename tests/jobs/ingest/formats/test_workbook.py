from datetime import datetime
from zipfile import ZIP_DEFLATED, ZipFile

import openpyxl
import pytest
import xlwt

from scorehouse.jobs.errors import DataRefused
from scorehouse.jobs.ingest.formats import text
from tests.jobs.ingest.formats.opened import copies, rows_at, saved

KINDS = ["a.xlsx", "a.xls"]


def workbook(path, sheets):
    """Each sheet maps a row and column to a value, or to a value and its number format."""
    old = path.suffix == ".xls"
    book = xlwt.Workbook() if old else openpyxl.Workbook()
    for name, cells in sheets.items():
        sheet = book.add_sheet(name) if old else book.create_sheet(name)
        for (row, column), cell in cells.items():
            value, style = cell if isinstance(cell, tuple) else (cell, "General")
            if old:
                sheet.write(row, column, value, xlwt.easyxf(num_format_str=style))
            else:
                sheet.cell(row + 1, column + 1, value).number_format = style
    book.save(path)
    return path


def grid(*rows):
    return {
        (down, at): cell for down, row in enumerate(rows) for at, cell in enumerate(row) if cell is not None
    }


@pytest.mark.parametrize("name", KINDS)
def test_the_sheet_with_the_wanted_columns_is_read_as_it_shows(tmp_path, name):
    loans = grid(
        ["Loan book"],
        [],
        ["id", None, "n"],
        [(7, "000"), None, 4.125],
        ["9007199254740993", None, (datetime(2024, 1, 31), "yyyy-mm-dd")],
        [],
        [12, None, True],
        ["two\nlines, café"],
    )
    path = workbook(tmp_path / name, {"notes": grid(["About"]), "loans": loans})
    rows = [("007", "4.1250"), ("9007199254740993", "2024-01-31"), ("12", "True"), ("two\nlines, café", None)]
    assert rows_at(path) == rows
    assert rows_at(path, skip_rows=3, names=["id", "empty", "n"]) == rows


@pytest.mark.parametrize("name", KINDS)
def test_sheets_that_both_fit_need_a_setting(tmp_path, name):
    path = workbook(tmp_path / name, {month: grid(["id", "n"], [month, 1]) for month in ("may", "june")})
    with pytest.raises(DataRefused, match=r"'may', 'june'.*portfolio.csv.sheet"):
        rows_at(path)
    assert rows_at(path, sheet="june") == [("june", "1")]


@pytest.mark.parametrize("rows", [3, 80])
@pytest.mark.parametrize(("name", "far"), [("a.xlsx", (1_048_575, 16_383)), ("a.xls", (65_535, 255))])
def test_a_stray_far_cell_costs_nothing(tmp_path, name, far, rows):
    path = workbook(
        tmp_path / name, {"loans": grid(["id", "n"], *([n, 1] for n in range(rows))) | {far: "x"}}
    )
    assert rows_at(path) == [(str(n), "1") for n in range(rows)]
    assert sum(copy.stat().st_size for copy in copies(path)) < 1000


@pytest.mark.parametrize("name", KINDS)
@pytest.mark.parametrize("kept", [0.02, 0.3, 0.5, 0.9])
def test_a_truncated_workbook_is_refused(tmp_path, name, kept):
    content = workbook(
        tmp_path / name, {"loans": grid(["id", "n"], *([n, 1] for n in range(2000)))}
    ).read_bytes()
    with pytest.raises(DataRefused, match="not a whole XLS"):
        rows_at(saved(tmp_path / name, content[: int(kept * len(content))]))


def test_a_workbook_that_unpacks_past_the_limit_is_refused_unread(tmp_path):
    with ZipFile(tmp_path / "a.xlsx", "w", ZIP_DEFLATED) as book:
        book.writestr("xl/sharedStrings.xml", bytes(101_000_000))
    with pytest.raises(DataRefused, match="unpacks to over 200 times its size and over 100 MB"):
        rows_at(tmp_path / "a.xlsx")


def test_a_long_text_that_many_cells_share_counts_each_time(tmp_path, monkeypatch):
    monkeypatch.setattr(text, "_ALWAYS_UNPACKED", 0)
    path = workbook(tmp_path / "a.xls", {"loans": grid(["id", "n"], *[["x" * 30_000] * 2] * 500)})
    with pytest.raises(DataRefused, match="unpacks to over"):
        rows_at(path)


def test_a_new_workbook_under_the_old_suffix_is_read(tmp_path):
    path = workbook(tmp_path / "a.xlsx", {"loans": grid(["id", "n"], ["a", 1])})
    assert rows_at(path.rename(tmp_path / "a.xls")) == [("a", "1")]

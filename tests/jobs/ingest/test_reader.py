import gzip
import json
from datetime import date, datetime
from decimal import Decimal

import openpyxl
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from scorehouse.jobs.config.data import MISSING_VALUES, CsvSettings
from scorehouse.jobs.config.schema import Schema
from scorehouse.jobs.engines.parts import in_batches
from scorehouse.jobs.errors import DataRefused
from scorehouse.jobs.ingest.computed import Formula
from scorehouse.jobs.ingest.reader import open_rows
from tests.portfolio import ENGINE

TYPES = {
    "año.income": "numeric",
    "use-rate": "numeric",
    "ho`me/kind": "category",
    "ok": "boolean",
    "opened": "date",
}
HEADER = ["id", *TYPES]
ROWS = [
    ["007", "12345.5", "0.837", "café", "true", "2024-01-31"],
    ["9007199254740993", "-900", "0.1", "1", "false", "2023-12-01"],
    ["x", "", "", "", "", ""],
]
EXPECTED = [
    ("007", 12345.5, 0.837, "café", "true", date(2024, 1, 31)),
    ("9007199254740993", -900.0, 0.1, "1", "false", date(2023, 12, 1)),
    ("x", None, None, None, None, None),
]


def table(rows=ROWS, header=HEADER, delimiter=",", end="\n"):
    return "".join(delimiter.join(row) + end for row in ([header] if header else []) + rows)


def respelled(*columns):
    return [[row[0], *changed] for row, changed in zip(ROWS, zip(*columns, strict=True), strict=True)]


@pytest.fixture
def read(tmp_path):
    def read(content, name="drop [1].csv", *, types=TYPES, key="id", derived=None, **csv):
        if content is not None:
            (tmp_path / name).write_bytes(content.encode() if isinstance(content, str) else content)
        schema = Schema(key=key, types=types, derived=derived or {}, missing_values=list(MISSING_VALUES))
        rows = open_rows(ENGINE, tmp_path / name, CsvSettings(**csv), schema, tmp_path)
        assert rows.all.count() == rows.count
        return rows

    return read


def accepted(rows):
    return sorted(tuples(rows.stored().accepted.collect().drop_columns("__cause")))


def tuples(table):
    return [tuple(row.values()) for row in table.to_pylist()]


AMERICAN = respelled(
    ['"$12,345.50"', "(900)", "NA"],
    ["83.70%", "1e-1", "n/a"],
    ["  café ", "1.0", "NULL"],
    ["Yes", "N", "?"],
    ["1/31/2024 0:00", "12/1/2023", "#N/A"],
)
EUROPEAN = respelled(
    ["12.345,50 €", "900-", "-"],
    ["0,837", "10%", ""],
    ["café", "1,0", ""],
    ["1", "0", ""],
    ["31.01.2024", "1.12.2023", ""],
)
SAVED_AS = {
    "clean": table(),
    "american, with a byte-order mark": table(AMERICAN, end="\r\n").encode("utf-8-sig"),
    "european, in Windows-1252": table(EUROPEAN, delimiter=";").encode("cp1252"),
    "tabs in UTF-16": table(delimiter="\t", end="\r\n").encode("utf-16"),
    "pipes and bare CR": table(delimiter="|", end="\r"),
    "spaces": table([[value or "NA" for value in row] for row in ROWS], delimiter=" "),
    "titles, blank rows and a shouted header": "Loan book\n\na,b,c,d,e,f\n"
    + table([ROWS[0], [""] * 6, [], *ROWS[1:]], [f" {name.upper()} " for name in HEADER]),
    "an index, other columns and a quoted line break": table(
        [["0", '"say ""hi"",\nbye"', *row[::-1]] for row in ROWS], ["", "note", *HEADER[::-1]]
    ),
}


@pytest.mark.parametrize("how", SAVED_AS)
def test_a_file_as_people_save_it_reads_as_the_clean_one(read, how):
    rows = read(SAVED_AS[how])
    assert (accepted(rows), rows.rejected) == (EXPECTED, 0)


def test_a_folder_of_files_each_saved_differently(read, tmp_path):
    (tmp_path / "drop").mkdir()
    (tmp_path / "drop/_SUCCESS").touch()
    (tmp_path / "drop/a.csv.gz").write_bytes(gzip.compress(table(ROWS[:1]).encode()))
    (tmp_path / "drop/b.txt").write_text(table([row[::-1] for row in ROWS[1:]], HEADER[::-1], ";"))
    assert accepted(read(None, "drop")) == EXPECTED


def test_no_header_and_no_target_column(read):
    assert accepted(read(table(header=None), names=["target", *HEADER], may_lack="target")) == EXPECTED


def test_a_workbook(read, tmp_path):
    book = openpyxl.Workbook()
    book.active.append(["Notes on this export"])
    sheet = book.create_sheet("loans")
    for row in (["Loan book"], HEADER, [7, 12345.5, 0.837, "café", True, datetime(2024, 1, 31)]):
        sheet.append(row)
    sheet["A3"].number_format = "000"
    sheet.append(["9007199254740993", -900, 0.1, 1, False, date(2023, 12, 1)])
    sheet.append(["x"])
    book.save(tmp_path / "drop.xlsx")
    assert accepted(read(None, "drop.xlsx")) == EXPECTED


def test_parquet_of_awkward_types(read, tmp_path):
    columns = [
        pa.array(["007", "9007199254740993", "x"]),
        pa.array([Decimal("12345.50"), Decimal(-900), None]),
        pa.array([0.837, 0.1, float("nan")], pa.float32()),
        pa.array(["café", " 1", None]).dictionary_encode(),
        pa.array([True, False, None]),
        pa.array([datetime(2024, 1, 31, 23), datetime(2023, 12, 1), None], pa.timestamp("ns")),
    ]
    pq.write_table(pa.table(columns, names=HEADER), tmp_path / "drop [1].parquet")
    assert accepted(read(None, "drop [1].parquet")) == EXPECTED


def test_a_long_integer_key_beside_a_null_keeps_its_last_digit(read, tmp_path):
    pq.write_table(pa.table({"id": [2**53 + 1, None], "n": [1, 2]}), tmp_path / "a b+c.parquet")
    rows = read(None, "a b+c.parquet", types={"n": "numeric"})
    assert accepted(rows) == [("9007199254740993", 1.0)]
    assert tuples(rows.all.then(rows.rejects_of).collect())[0][:3] == (
        None,
        str(tmp_path / "a b+c.parquet"),
        "missing key",
    )


def test_rejects_keep_their_cause_and_the_row_as_received(read):
    rows = read("id,n\n1,5\n2,5d\n,3\n4,1\n4,2\n5\n6,1,1\nTotal,12\n", types={"n": "numeric"})
    assert accepted(rows) == [("1", 5.0)]
    assert (rows.count, rows.rejected) == (8, 7)
    assert sorted(
        (
            (row[0] or "", row[2], json.loads(row[3]))
            for row in tuples(rows.all.then(rows.rejects_of).collect())
        ),
        key=str,
    ) == [
        ("", "missing key", {"__row": 3, "id": None, "n": "3"}),
        ("2", "n is not a number", {"__row": 2, "id": "2", "n": "5d"}),
        ("4", "repeated key", {"__row": 4, "id": "4", "n": "1"}),
        ("4", "repeated key", {"__row": 5, "id": "4", "n": "2"}),
        ("5", "the row does not have 2 fields", {"__row": 6}),
        ("6", "the row does not have 2 fields", {"__row": 7}),
        ("Total", "missing key: a row of totals", {"__row": 8, "id": "Total", "n": "12"}),
    ]


@pytest.mark.parametrize(
    ("content", "kind", "keys"),
    [(",n\n10,1\n20,2\n", "unnamed", ["10", "20"]), (",n\n0,1\n0,2\n", "position", ["1", "2"])],
)
def test_an_unnamed_first_column_is_the_key_if_distinct(read, content, kind, keys):
    rows = read(content, types={"n": "numeric"}, key=None)
    assert (rows.key_kind, [row[0] for row in accepted(rows)]) == (kind, keys)


@pytest.mark.parametrize("name", ["big.csv", "parts"])
def test_positions_follow_the_file_however_it_is_split(read, monkeypatch, tmp_path, name):
    frame = pd.DataFrame({"n": range(1, 3001), "other": "x"})
    frame.to_csv(tmp_path / "big.csv", index=False)
    (tmp_path / "parts").mkdir()
    frame[:100].to_parquet(tmp_path / "parts/a.parquet", index=False)
    frame[100:].to_parquet(tmp_path / "parts/b.parquet", index=False, row_group_size=500)
    monkeypatch.setattr("scorehouse.jobs.ingest.formats.parquet._PIECE_ROWS", 500)
    rows = accepted(read(None, name, types={"n": "numeric"}, key=None))
    assert rows == sorted((str(n), float(n)) for n in range(1, 3001))


def test_a_derived_column_is_missing_where_it_divides_by_zero(read):
    types = {"a": "numeric", "b-c": "numeric", "ratio": "numeric"}
    rows = read("id,a,b-c\n1,1,4\n2,1,0\n", types=types, derived={"ratio": "a / `b-c`"})
    assert [row[-1] for row in accepted(rows)] == [0.25, None]


@pytest.mark.parametrize(
    ("content", "kind", "message"),
    [
        ("", "numeric", "is empty"),
        ("id,n\n", "numeric", "is empty"),
        ("id,m\n1,2\n", "numeric", "lacks the column 'n'"),
        ("1,2\n3,4\n", "numeric", "csv.names"),
        ("id,n,N\n1,2,3\n", "numeric", "more than one column called 'n'"),
        ('id,n\n1,"1,234"\n2,5\n', "numeric", "'1,234'.*csv.decimal"),
        ("id;n\n1;1.234\n2;5\n", "numeric", "'1.234'.*csv.decimal"),
        ("id,n\n1,03/04/2026\n", "date", "'03/04/2026'.*csv.date_format"),
        ("id,n\n1,01/01/2026\n", "date", "two ways"),
        ('id,n,note\n1,a,"\n2,b,x\n3,c,"\n4,d,y\n', "category", "quote.*line 2"),
        ("id,n\n1,München\n2,".encode() + b"\xc3\n", "category", "damaged characters"),
        ("id,n\n1,45123\n", "date", "'45123'.*csv.date_format"),
        ('id,n\n1,a\n2,"b\n3,c\n4,d\n', "category", "quote.*line 3"),
        (",".join(["id", "n", *map("c{}".format, range(2000))]) + "\n1", "numeric", "limit is 2,000"),
    ],
    ids=lambda value: str(value)[:24],
)
def test_a_bad_or_ambiguous_file_is_refused_with_its_cause(read, content, kind, message):
    with pytest.raises(DataRefused, match=message):
        read(content, types={"n": kind})


def test_settings_decide_an_ambiguous_file(read):
    types = {"n": "numeric", "d": "date"}
    rows = read('id,n,d\n1,"1,234",03/04/2026\n', types=types, decimal=",", date_format="d/M/yyyy")
    assert accepted(rows) == [("1", 1.234, date(2026, 4, 3))]


@pytest.mark.parametrize("name", ["cut.csv.gz", "cut.parquet", "cut.xlsx"])
def test_a_truncated_file_is_refused(read, name):
    with pytest.raises(DataRefused, match=r"truncated|not a whole"):
        read(gzip.compress(table(ROWS * 500).encode())[:-20], name)


def test_columns_that_the_model_ignores_still_settle_the_decimal_mark(read):
    assert accepted(read('id,n,ratio\n1,12.500,"0,35"\n', types={"n": "numeric"})) == [("1", 12500.0)]


def test_columns_with_different_decimal_marks_are_refused(read):
    with pytest.raises(DataRefused, match=r"'4.25' and others like '1200,50'"):
        read("id;a;b\n1;1200,50;4.125\n2;7,5;4.25\n3;8,5;3.875\n", types={"a": "numeric", "b": "numeric"})


def test_each_file_of_a_folder_has_its_own_notation(read, tmp_path):
    (tmp_path / "drop").mkdir()
    (tmp_path / "drop/uk.csv").write_text("id,d\n1,03/04/2026\n2,30/04/2026\n")
    (tmp_path / "drop/us.csv").write_text("id,d\n3,03/04/2026\n4,03/30/2026\n")
    assert [row[1].month for row in accepted(read(None, "drop", types={"d": "date"}))] == [4, 4, 3, 3]


@pytest.mark.parametrize(
    "content", ["id,n,\na,5\nb,6\nc,7\n", "id,n\na,5,\nb,6,\nc,7,\n", "id,n\n1,a,5\n2,b,6\n3,c,7\n"]
)
def test_a_header_one_field_off_its_rows(read, content):
    assert accepted(read(content, types={"n": "numeric"})) == [("a", 5), ("b", 6), ("c", 7)]


def test_parquet_text_that_is_not_utf8_is_refused(tmp_path):
    pq.write_table(pa.table({"id": pa.array([b"caf\xe9"]).view(pa.string())}), tmp_path / "drop.parquet")
    schema = Schema(key="id", types={}, derived={}, missing_values=[])
    with pytest.raises(DataRefused, match="not UTF-8"):
        open_rows(ENGINE, tmp_path / "drop.parquet", CsvSettings(), schema, tmp_path)


def test_small_files_with_dictionaries_of_their_own_are_read_together(read, tmp_path):
    (folder := tmp_path / "many").mkdir()
    for file in range(40):
        names = pd.Categorical([f"{file}-{row}" for row in range(70)])
        pd.DataFrame({"id": names, "home": names}).to_parquet(folder / f"{file:02d}.parquet")
    found = accepted(read(None, "many", types={"home": "category"}))
    assert len(found) == 2800 and all(key == home for key, home in found)


def test_batches_whose_types_differ_are_not_joined():
    tables = [pa.table({"n": values}) for values in ([1.0], [2.0], [None], [3.0])]
    assert [each["n"].to_pylist() for each in in_batches(tables)] == [[1, 2], [None], [3]]


@pytest.mark.parametrize("content", ["id,n\n1,5\n1,6\n", "", None])
def test_a_file_that_changes_between_its_scans_is_refused(read, tmp_path, content):
    rows, path = read("id,n\n1,5\n2,60\n", "a.csv", types={"n": "numeric"}), tmp_path / "a.csv"
    path.unlink() if content is None else path.write_text(content)
    with pytest.raises(DataRefused, match=r"a\.csv changed while it was being read"):
        rows.all.count()


@pytest.mark.parametrize(
    ("condition", "holds"),
    [
        ("gone", [True, False, None]),
        ("not gone or n > 2", [False, True, True]),
        ("if(gone, n, 0) > 0", [True, False, False]),
    ],
)
def test_a_boolean_column_is_a_condition(read, condition, holds):
    rows = read("id,gone,n\n1,Yes,1\n2,no,2\n3,,3\n", types=(types := {"gone": "boolean", "n": "numeric"}))
    formula = Formula.condition(types, "holds", condition, "a rule", None)
    assert formula.added_to(rows.all).collect()["holds"].to_pylist() == holds

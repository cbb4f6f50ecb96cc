import csv
import gzip
import io
import random

import pytest

from scorehouse.jobs.errors import DataRefused
from scorehouse.jobs.ingest.formats import text
from tests.jobs.ingest.formats.opened import copies, rows_at, saved, tables_at

CLEAN = "id,other,n\n007,x,café\n2,y,\n3,z,1.5\n"
ROWS = [("007", "café"), ("2", None), ("3", "1.5")]
SAVED_AS = {
    "clean": CLEAN,
    "a byte-order mark": CLEAN.replace("\n", "\r\n").encode("utf-8-sig"),
    "semicolons in Windows-1252": CLEAN.replace(",", ";").encode("cp1252"),
    "tabs in UTF-16": CLEAN.replace(",", "\t").replace("\n", "\r\n").encode("utf-16"),
    "big-endian UTF-16": ("\ufeff" + CLEAN).encode("utf-16-be"),
    "UTF-16 with no mark": CLEAN.encode("utf-16-le"),
    "pipes and bare CR": CLEAN.replace(",", "|").replace("\n", "\r"),
    "doubled CR": CLEAN.replace("\n", "\r\r\n"),
    "spaces": CLEAN.replace("y,", 'y,""').replace(",", " "),
    "NULs": CLEAN.replace("x", "x\0\0").replace("café", "café\0") + "\0\0\0",
    "titles and blank rows": "Loan book\n\na,b,c\n" + CLEAN.replace("2,y", ",,\n\n  \n , ,\n,\n,,,,\n2,y"),
    "spaces before quotes": CLEAN.replace("x,café", ' "x, ""y"", ",  "café"').replace("3,", ' "3",'),
    "quoted line breaks": CLEAN.replace("x", '"say ""hi"",\r\n\r\nbye"'),
    "an inch mark": CLEAN.replace("x", '5" disk'),
    "an end-of-file mark": CLEAN + "\x1a",
    "no last line break": CLEAN.rstrip(),
    "a delimiter after the header": CLEAN.replace("n\n", "n,\n"),
    "a delimiter after each row": CLEAN.replace("\n", ",\n").replace("n,\n", "n\n"),
}


@pytest.mark.parametrize("name", ["drop: [1].csv", "drop.csv.gz"])
@pytest.mark.parametrize("how", SAVED_AS)
def test_a_file_as_people_save_it_reads_as_the_clean_one(tmp_path, how, name):
    path = saved(tmp_path / name, SAVED_AS[how])
    if name.endswith(".gz"):
        path.write_bytes(gzip.compress(path.read_bytes()))
    assert rows_at(path) == ROWS
    assert tables_at(path)[0].ends_in_line_break == (how != "no last line break")


def test_settings_give_names_and_an_unusual_delimiter(tmp_path):
    path = saved(tmp_path / "a.csv", 'junk\n1§"a§b"\n2§c\n')
    settings = {"names": ["bad", "id", "n"], "may_lack": "bad", "delimiter": "§", "skip_rows": 1}
    assert rows_at(path, **settings) == [("1", "a§b"), ("2", "c")]


def test_the_header_settles_the_delimiter_however_many_others_the_values_hold(tmp_path):
    path = saved(tmp_path / "a.csv", "id;n\n" + "1,5,0,1;2,5,0,1\n" * 20)
    assert rows_at(path) == [("1,5,0,1", "2,5,0,1")] * 20


def test_row_names_from_r_become_an_unnamed_first_column(tmp_path):
    (table,) = tables_at(saved(tmp_path / "a.csv", "id,n\n1,a,5\n2,b, 6\n3,c,\n"))
    assert table.names == ["", "id", "n"]
    assert table.head.to_dict("list") == {
        "c0": ["1", "2", "3"],
        "c1": ["a", "b", "c"],
        "c2": ["5", "6", None],
    }


def test_short_and_long_lines_keep_their_place(tmp_path):
    path = saved(tmp_path / "a.csv", "id,n,x\n1\n2, b ,x\n\n3,c,x,y\n,,x\n,,,x\n6,f,x\n")
    assert rows_at(path) == [
        ("1", None, "malformed"),
        ("2", " b "),
        ("3", "c", "malformed"),
        (None, None),
        (None, None, "malformed"),
        ("6", "f"),
    ]


@pytest.mark.parametrize("end", ["\n", "\r\n", "\r"])
@pytest.mark.parametrize("characters", ["ab1 é", 'ab,"é ', 'ab,"\né '])
def test_rows_are_the_same_however_the_file_is_cut(tmp_path, monkeypatch, end, characters):
    monkeypatch.setattr(text, "BLOCK_BYTES", 97)
    draw = random.Random(0)
    rows = [(str(row), "<" + "".join(draw.choices(characters, k=6)), "x") for row in range(400)]
    rows = [row for row in rows if row[1].count(",") != 2 * row[1].count("\n") or "," not in row[1]]
    content = io.StringIO()
    csv.writer(content).writerows([("id", "n", "x"), *rows])
    path = saved(tmp_path / "a.csv", content.getvalue().replace("\r\n", end))
    assert rows_at(path, delimiter=",") == [row[:2] for row in rows]
    assert len(tables_at(path, delimiter=",")[0].pieces) > 10
    assert not copies(path)


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("", "is empty"),
        ("\n\n", "is empty"),
        ("1,2\n3,4\n", "portfolio.csv.names"),
        ("id,n,N\n1,2,3\n", "more than one column called 'n'"),
        ('id,n,note\n1,a,"\n2,b,x\n3,c,"\n4,d,y\n', "quote.*line 2"),
        ('id,n\n1,a\n2,"b\n3,c\n4,d\n', "quote.*line 3"),
        ('id,n,x\n1,a,x\n2,5" disk,"b\n3,c,x\n4,d,x\n', "quote"),
        ("id,n,x\n1,a,x\n2,b", "cut off.*2 of 3 fields"),
        ('id,n,x\n1,a,x\n2,b,"c', "quote.*line 3"),
        (",".join(["id", "n", *map("c{}".format, range(2000))]) + "\n1", "limit is 2,000"),
        ("id,n\n" + "1" * (17 << 20), "line of over"),
    ],
    ids=lambda value: value[:24],
)
def test_a_bad_file_is_refused_with_its_cause(tmp_path, content, message):
    with pytest.raises(DataRefused, match=f"a.csv.*{message}"):
        rows_at(saved(tmp_path / "a.csv", content))


@pytest.mark.parametrize("content", ["id,n\n", "id,n", "id,n\n,\n"])
def test_a_header_alone_gives_no_rows(tmp_path, content):
    assert rows_at(saved(tmp_path / "a.csv", content)) == []


def test_a_truncated_gzip_file_is_refused(tmp_path):
    with pytest.raises(DataRefused, match="truncated"):
        rows_at(saved(tmp_path / "a.csv.gz", gzip.compress(CLEAN.encode() * 500)[:-20]))


def test_a_small_file_that_unpacks_to_gigabytes_is_refused_before_any_is_written(tmp_path):
    path = saved(tmp_path / "a.csv.gz", gzip.compress(b"id,n\n") + gzip.compress(b"1,1\n" * 2_500_000) * 300)
    with pytest.raises(DataRefused, match="unpacks to over 200 times its size"):
        rows_at(path)
    assert not copies(path)


def test_files_written_alike_form_one_table(tmp_path):
    for number in range(30):
        saved(tmp_path / f"drop/{number:02}.csv", f"id,n\n{number},30/04/2026\n")
    saved(tmp_path / "drop/us.csv", "id,n\na,04/30/2026\n")
    saved(tmp_path / "drop/x.txt", "n;id\n30/04/2026;b")
    tables = tables_at(tmp_path / "drop")
    assert [(len(each.pieces), each.csv.delimiter, each.ends_in_line_break) for each in tables] == [
        (30, ",", True),
        (1, ",", True),
        (1, ";", False),
    ]
    assert [row[0] for row in rows_at(tmp_path / "drop")] == [*map(str, range(30)), "a", "b"]

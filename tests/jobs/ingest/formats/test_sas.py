import struct
from datetime import date

import pandas as pd
import pytest

from scorehouse.jobs.errors import DataRefused
from scorehouse.jobs.ingest.formats import sas
from tests.jobs.ingest.formats.opened import rows_at, saved, tables_at

PAGE = 1024
WINDOWS_1251 = 61
MAGIC = bytes(12) + bytes.fromhex("c2ea8160b31411cfbd92080009c7318c181f1011")
# Name, format, width and kind, where 1 is a number and 2 is text.
COLUMNS = [("n", "", 8, 1), ("opened", "DATE", 8, 1), ("id", "", 8, 2)]
ROW_BYTES = 24


def packed(size, *fields):
    content = bytearray(size)
    for offset, layout, *values in fields:
        struct.pack_into(f"<{layout}", content, offset, *values)
    return bytes(content)


def description(rows, deleted):
    """The subheaders that give the table's size and its columns' names, places and formats."""
    text, names, places, formats = bytes(28), b"", b"", []
    for number, (name, style, width, kind) in enumerate(COLUMNS):
        names += struct.pack("<4H", 0, len(text), len(name), 0)
        places += struct.pack("<IIHBB", 8 * number, width, 0, kind, 0)
        formats.append(packed(52, (0, "I", 0xFFFFFBFE), (34, "3H", 0, len(text) + 8, len(style))))
        text += f"{name:8}{style:8}".encode()

    def sized(signature, body):
        return struct.pack("<IH", signature, len(body) + 4 - 12 + 2) + body

    return [
        packed(480, (0, "I", 0xF7F7F7F7), (20, "3I", ROW_BYTES, rows, deleted), (36, "I", len(COLUMNS))),
        packed(12, (0, "2I", 0xF6F6F6F6, len(COLUMNS))),
        sized(0xFFFFFFFD, text[2:]),
        sized(0xFFFFFFFF, bytes(6) + names + bytes(8)),
        sized(0xFFFFFFFC, bytes(6) + places + bytes(8)),
        *formats,
    ]


def data_set(rows, deleted=()):
    """A 32-bit, little-endian file with 20 rows to a page, since no Python library writes the format."""
    subheaders, fields, end = description(len(rows), len(deleted)), [], PAGE
    for number, each in enumerate(subheaders):
        end -= len(each)
        fields += [(24 + 12 * number, "2I", end, len(each)), (end, f"{len(each)}s", each)]
    pages = [packed(PAGE, (16, "3H", 0, len(subheaders), len(subheaders)), *fields)]
    for start in range(0, len(rows), 20):
        some = rows[start : start + 20]
        body = b"".join(struct.pack("<dd8s", n, day, key.encode("cp1251").ljust(8)) for n, day, key in some)
        gone = sum(1 << (31 - place + start) for place in deleted if start <= place < start + 20)
        body += gone.to_bytes(4, "big")
        pages.append(
            packed(PAGE, (16, "2H", 0x180 if gone else 0x100, len(some)), (24, f"{len(body)}s", body))
        )
    about = [
        (0, "32s", MAGIC),
        (32, "4B", 0x22, 0x22, 0, 0x22),
        (37, "Bxc", 1, b"1"),
        (70, "B", WINDOWS_1251),
    ]
    header = packed(1024, *about, (196, "3I", 1024, PAGE, len(pages)), (216, "8s", b"9.0401M0"))
    return header + b"".join(pages)


def test_numbers_dates_and_text_in_the_encoding_that_the_file_states(tmp_path):
    missing = struct.unpack("<d", bytes.fromhex("0000000000feffff"))[0]
    path = saved(tmp_path / "a.sas7bdat", data_set([(1.5, 366, "007"), (missing, missing, "аренда")]))
    assert list(pd.read_sas(path, encoding="infer")["id"]) == ["007", "аренда"]
    assert rows_at(path, ["id", "n", "opened"]) == [("007", 1.5, date(1961, 1, 1)), ("аренда", None, None)]
    assert tables_at(path)[0].head.to_dict("list") == {"c2": ["007", "аренда"]}


@pytest.mark.parametrize("deleted", [(), (0, 29, 30, 64, 99)])
def test_pieces_give_each_row_once_unless_it_was_deleted(tmp_path, monkeypatch, deleted):
    monkeypatch.setattr(sas, "_PIECE_BYTES", 30 * ROW_BYTES)
    path = saved(tmp_path / "a.sas7bdat", data_set([(n, 0, "a") for n in range(100)], deleted))
    assert len(tables_at(path)[0].pieces) == 4
    assert rows_at(path, ["n"]) == [(n,) for n in range(100) if n not in deleted]


def test_a_data_set_with_no_rows(tmp_path):
    assert rows_at(saved(tmp_path / "a.sas7bdat", data_set([]))) == []


@pytest.mark.parametrize("lost", [10, PAGE, 6 * PAGE + 500])
def test_a_truncated_file_is_refused(tmp_path, lost):
    with pytest.raises(DataRefused, match="not a whole SAS data set"):
        rows_at(saved(tmp_path / "a.sas7bdat", data_set([(n, 0, "a") for n in range(100)])[:-lost]))

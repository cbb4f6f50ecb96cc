import pytest

from scorehouse.jobs.errors import DataRefused
from scorehouse.jobs.ingest.formats import text
from tests.jobs.ingest.formats.opened import rows_at, saved

FOREIGN = [
    ("cp1250", ["Łódź", "Gdańsk"]),
    ("cp1250", ["vlastní", "důchodce", "ženatý"]),
    ("cp1250", ["Kraków"] * 3000 + ["własność"]),
    ("cp1251", ["аренда", "своё жильё"]),
    ("cp1251", ["да", "нет"]),
    ("gbk", ["租房", "自有住房"]),
    ("gbk", ["男", "女"]),
    ("cp932", ["賃貸", "持ち家"]),
    ("cp1253", ["ενοίκιο"]),
]
WESTERN = [
    *([word] for word in ("München", "José", "España", "São Paulo", "Genève", "Malmö", "O\u2019Brien", "£9")),
    ["20°", "§ 3"],
    [f"£{amount}" for amount in range(3000)],
    [f"{amount}\u00a0500 €" for amount in range(3000)],
    ["propriétaire", "hébergé", "Besançon", "à crédit"],
]


def listed(path, values, encoding):
    return saved(path, ("id;n\n" + "".join(f"1;{value}\n" for value in values)).encode(encoding))


@pytest.mark.parametrize(("encoding", "values"), FOREIGN)
def test_another_code_page_is_refused_until_it_is_named(tmp_path, encoding, values):
    path = listed(tmp_path / "a.csv", values, encoding)
    with pytest.raises(DataRefused, match=r"a\.csv.*`portfolio\.csv\.encoding`"):
        rows_at(path)
    assert [value for _, value in rows_at(path, encoding=encoding)] == values


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16"])
@pytest.mark.parametrize("values", [*(values for _, values in FOREIGN), *WESTERN])
def test_unicode_needs_no_setting(tmp_path, values, encoding):
    assert [value for _, value in rows_at(listed(tmp_path / "a.csv", values, encoding))] == values


@pytest.mark.parametrize("values", WESTERN)
def test_windows_1252_needs_no_setting_however_far_down_it_shows(tmp_path, monkeypatch, values):
    monkeypatch.setattr(text, "BLOCK_BYTES", 5000)
    values = ["plain"] * 10_000 + values
    assert [value for _, value in rows_at(listed(tmp_path / "a.csv", values, "cp1252"))] == values


@pytest.mark.parametrize("settings", [{}, {"encoding": "utf-8"}])
@pytest.mark.parametrize("damage", [b"\xc3", b"M\xe1laga", b"\xa35"])
def test_utf8_with_other_bytes_in_it_is_refused(tmp_path, damage, settings):
    path = saved(tmp_path / "a.csv", "id,n\n1,München\n2,Köln\n3,".encode() + damage + b"\n")
    with pytest.raises(DataRefused, match=r"damaged characters.*`portfolio\.csv\.encoding`"):
        rows_at(path, **settings)


def test_a_named_encoding_that_does_not_fit_is_refused(tmp_path):
    with pytest.raises(DataRefused, match="is not gbk text throughout"):
        rows_at(listed(tmp_path / "a.csv", ["café"], "cp1252"), encoding="gbk")


@pytest.mark.parametrize("saved_as", ["utf-8", "utf-8-sig"])
@pytest.mark.parametrize(("encoding", "values"), [*FOREIGN, ("cp1252", ["José"]), ("latin-1", ["£9"])])
def test_utf8_is_refused_where_a_named_code_page_would_garble_it(tmp_path, encoding, values, saved_as):
    with pytest.raises(DataRefused, match=r"is UTF-8 text.*`portfolio\.csv\.encoding`"):
        rows_at(listed(tmp_path / "a.csv", values, saved_as), encoding=encoding)


def test_plain_ascii_fits_a_named_code_page(tmp_path):
    assert rows_at(listed(tmp_path / "a.csv", ["own"], "utf-8"), encoding="cp1251") == [("1", "own")]

import csv
import io
import json
from decimal import Decimal

import pandas as pd
import pytest

from credit_models.scorecard.model import Scorecard
from scorehouse.jobs.cli import results
from tests.jobs.handmade import empty_portfolio, publish, register

EXACT = (
    "select * from (values ('007', 9007199254740993, 123456789012345678901234567890::hugeint, "
    "12345678901234567.89, 0.1::double + 0.2::double), (null, null, null, null, null)) t(id, big, huge, money, x)"
)
DIGITS = ["007", "9007199254740993", "123456789012345678901234567890", "12345678901234567.89"]


@pytest.fixture
def portfolio(tmp_path):
    portfolio = empty_portfolio(tmp_path / "o'brien [1]")
    frame = pd.DataFrame({"age": [20.0, 60.0] * 200})
    version = register(portfolio, Scorecard(), frame, [1, 0, 1, 0, 1, 0, 0, 1] * 50)
    publish(portfolio, version, "2026-01-31", frame[:2].set_axis(["007", "=1+1"]))
    return portfolio


def as_csv(portfolio, sql):
    return list(csv.reader(io.StringIO(portfolio.succeed("query", sql, "--format", "csv"))))


def as_json(portfolio, sql):
    return json.loads(portfolio.succeed("query", sql, "--format", "json"), parse_float=Decimal)


def test_ids_and_numbers_keep_every_digit_beside_nulls(portfolio):
    assert portfolio.succeed("query", EXACT).splitlines()[2].split() == [*DIGITS, "0.300000"]
    assert as_csv(portfolio, EXACT)[1:] == [[*DIGITS, "0.30000000000000004"], [""] * 5]
    first, second = as_json(portfolio, EXACT)
    assert list(first.values()) == ["007", *map(Decimal, [*DIGITS[1:], "0.30000000000000004"])]
    assert set(second.values()) == {None}


def test_text_stays_text(portfolio):
    sql = """select account_id as "=A1", '<script>O''Brien, "x"' as t, -1 as n from scores order by 1"""
    text = '<script>O\'Brien, "x"'
    assert as_csv(portfolio, sql) == [["'=A1", "t", "n"], ["007", text, "-1"], ["'=1+1", text, "-1"]]
    assert as_json(portfolio, sql)[1] == {"=A1": "=1+1", "t": text, "n": -1}
    assert portfolio.succeed("query", "select e'a\\rb' as x", "--format", "csv") == 'x\n"a\rb"\n'
    assert "\x1b" not in portfolio.succeed("query", "select chr(27) || '[2J' as x")


def test_json_has_dates_lists_and_repeated_names(portfolio):
    sql = "select as_of_date as a, [1, 2] as a, 'nan'::double as a_1, true as b from scores limit 1"
    assert as_json(portfolio, sql) == [{"a": "2026-01-31", "a_2": [1, 2], "a_1": None, "b": True}]


def test_no_rows(portfolio):
    assert as_json(portfolio, "select * from backtests") == []
    assert as_csv(portfolio, "select cause from rejects") == [["cause"]]
    assert portfolio.succeed("query", "select cause from rejects").split()[0] == "cause"


def test_a_long_result_comes_whole_and_in_order(portfolio):
    sql, expected = "select * from range(25000) order by 1 desc", list(range(24999, -1, -1))
    assert [int(line) for line in portfolio.succeed("query", sql).splitlines()[2:]] == expected
    assert [int(row[0]) for row in as_csv(portfolio, sql)[1:]] == expected
    assert [row["range"] for row in as_json(portfolio, sql)] == expected


def test_a_terminal_gets_the_first_rows_and_is_told(portfolio, capsys, monkeypatch):
    monkeypatch.setattr("sys.stdout.isatty", lambda: True)
    results.print_table(portfolio.warehouse.connect().sql("from range(1000000000000)"))
    shown = capsys.readouterr()
    assert shown.out.split()[-1] == "199" and "first 200 rows" in shown.err


@pytest.mark.parametrize("sql", ["show tables", "describe scores", "pivot scores on grade using count(*)"])
def test_duckdbs_other_ways_to_read(portfolio, sql):
    assert len(as_csv(portfolio, sql)) > 1


@pytest.mark.parametrize(
    "sql",
    [
        "copy (select 1) to '{file}'",
        "select 1; copy (select 1) to '{file}'; select 2",
        "explain analyze copy (select 1) to '{file}'",
        "export database '{folder}'",
        "attach '{folder}/new.db'",
        "delete from scores",
        "drop view scores",
        "selec 1",
        "select nothing from scores",
        "",
    ],
)
def test_a_slip_is_explained_and_changes_nothing(portfolio, sql):
    before = portfolio.published()
    file = next(iter(before))
    result = portfolio.run("query", sql.format(file=file, folder=file.parent))
    assert (result.status, result.output[:6]) == (2, "Error:")
    assert portfolio.published() == before


def test_the_catalog_is_whole_though_a_query_opens_only_the_tables_that_it_names(portfolio):
    others = as_csv(
        portfolio, "select table_name from information_schema.tables where table_name <> 'scores'"
    )
    assert ["rejects"] in others
    assert portfolio.warehouse.connect("from SCORES").sql("show tables").fetchall() == [("scores",)]

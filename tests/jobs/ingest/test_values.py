"""Values that people and programs really write."""

import unicodedata
from datetime import UTC, date, datetime
from decimal import Decimal

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest

from scorehouse.jobs.config.data import MISSING_VALUES
from scorehouse.jobs.ingest.values import Reading, as_text, plain
from tests.portfolio import Portfolio, accounts

LATE_ON_THE_31ST = datetime(2026, 1, 31, 23, 30, tzinfo=UTC)


def read(kind, values, stored=None, **options):
    typed, unreadable = Reading(kind, MISSING_VALUES, **options)(plain(pa.array(values, stored)))
    return [
        "unreadable" if bad else value
        for value, bad in zip(typed.to_pylist(), unreadable.to_pylist(), strict=True)
    ]


@pytest.mark.parametrize(
    ("written", "value"),
    [
        ("1e3", 1000),
        ("+.5", 0.5),
        ("5.", 5),
        ("-inf", -np.inf),
        ("NaN", None),
        (" 7 ", 7),
        ("Yes", 1),
        ("1e999", np.inf),
    ]
    + [(text, "unreadable") for text in ("0x10", "5d", "1_000", "1e", "--1", "nan(1)", "1,23")],
)
def test_a_number_reads_alike_beside_plain_ones_and_beside_odd_ones(written, value):
    assert read("numeric", [written, "1"])[0] == read("numeric", [written, "$1"])[0] == value


@pytest.mark.parametrize(("zone", "day"), [("Asia/Tokyo", date(2026, 2, 1)), ("-05:00", date(2026, 1, 31))])
def test_a_time_with_a_zone_falls_on_its_local_day(zone, day):
    assert read("date", [LATE_ON_THE_31ST], pa.timestamp("ns", zone)) == [day]
    assert read("date", [datetime(1969, 12, 31, 23)]) == [date(1969, 12, 31)]


def test_dates_by_pattern():
    assert read("date", ["5-JAN-26", "31-feb-26", "2026-3-4T01:00"], date_format="d-MMM-yy") == [
        date(2026, 1, 5),
        "unreadable",
        date(2026, 3, 4),
    ]
    assert read("date", [20260131, 2026131], date_format="yyyyMMdd") == [date(2026, 1, 31), "unreadable"]


def test_a_date_may_end_in_a_line_break():
    assert read("date", ["2024-01-31\n"]) == [date(2024, 1, 31)]


def test_a_long_key_stored_as_a_double_reads_alike_whatever_is_beside_it():
    key = 2.0**62 + 1024
    assert {as_text(pa.array([key, other]))[0].as_py() for other in (1.0, 0.5)} == {"4611686018427389000"}


def test_a_time_as_text_has_no_trailing_zeros():
    times = [datetime(2024, 1, 31, 1, 2, 30, 500_000), datetime(2024, 1, 31, 1, 2, 30)]
    assert read("text", times) == ["2024-01-31 01:02:30.5", "2024-01-31 01:02:30"]


def test_stored_numbers_as_categories_are_written_as_spark_wrote_them(spark):
    numbers = [1.0, -2.5, 0.001, 0.00012, 12345678.5, 1e20, np.inf]
    found = spark.createDataFrame(pa.table({"x": numbers})).selectExpr("string(x)").toArrow()[0].to_pylist()
    assert read("category", numbers) == ["1", *found[1:5], "1" + "0" * 20, found[6]]
    assert read("category", [Decimal("1.50"), Decimal("2.00")]) == ["1.50", "2"]
    assert read("numeric", np.array([0.1], np.float16)) == read("numeric", [0.1], pa.float32()) == [0.1]


def test_decomposed_accents_and_full_width_letters_are_the_categories_that_they_look_like(untrained):
    homes = {"own": "propriété", "rent": "Rent 1", "mortgage": "mortgage"}
    loans = pd.read_csv(untrained.folder / "history.csv", dtype=str)
    loans.replace({"housing": homes}).to_csv(untrained.folder / "history.csv", index=False)
    untrained.succeed("train")
    odd = homes | {
        "own": unicodedata.normalize("NFD", "PROPRIÉTÉ"),
        "rent": "\uff32\uff45\uff4e\uff54\u3000\uff11",
    }
    for day, words in (("2026-01-30", homes), ("2026-01-31", odd)):
        accounts().replace({"housing": words}).to_parquet(drop := untrained.folder / "drop.parquet")
        untrained.succeed("score", "--date", day, "--input", drop, "--no-monitor")
    assert len(untrained.query("select distinct account_id, pd, flags from scores")) == 500
    sql = untrained.succeed("models", "export", "--format", "sql")
    database = untrained.warehouse.connect()
    database.read_parquet(str(drop)).create_view("portfolio")
    assert (
        len(database.sql(f"select account_id, score from ({sql}) union select account_id, score from scores"))
        == 500
    )


@pytest.mark.parametrize(
    ("word", "blank_income", "apart"),
    [("None", "", True), ("NA", "", True), ("-", "", True), ("NA", "NA", False)],
)
def test_a_word_for_nothing_is_an_answer_unless_the_file_writes_its_blanks_so(
    tmp_path, word, blank_income, apart
):
    random = np.random.default_rng(0)
    debts = random.choice([word, "", "Car loan"], 3000)
    loans = pd.DataFrame(
        {"loan_id": range(3000), "debts": debts, "income": random.choice(["5", "7", blank_income], 3000)}
    )
    loans.assign(bad=1 * (random.random(3000) < np.where(debts == "", 0.5, 0.1))).to_csv(
        tmp_path / "loans.csv", index=False
    )
    portfolio = Portfolio(tmp_path)
    portfolio.succeed("init", "loans.csv", "--target", "bad", "--bad", 1)
    assert "do not comply" not in portfolio.succeed("train")
    portfolio.succeed("score", "--date", "2026-01-31", "--input", "loans.csv", "--no-monitor")
    pds = portfolio.query("select pd from scores order by account_id::int").pd.groupby(debts).mean()
    assert [pds[word], pds[""]] == pytest.approx([0.1, 0.5] if apart else [0.3, 0.3], abs=0.04)

"""Tables of Spark's catalog as inputs. `engines/test_cluster.py` scores one that PostgreSQL holds."""

from datetime import date, datetime
from types import SimpleNamespace

import pandas as pd
import pyarrow as pa
import pytest

from scorehouse.jobs.config.catalog import CatalogTable
from scorehouse.jobs.engines.jdbc import without_passwords
from scorehouse.jobs.engines.spark import SparkEngine
from scorehouse.jobs.ingest import catalog
from scorehouse.jobs.ingest.formats.stored_table import Since
from scorehouse.jobs.ingest.inputs import files_of
from tests.portfolio import accounts

DAY, NEXT = date(2026, 2, 1), date(2026, 2, 2)
FROM_TABLE = {"path": None, "table": "book", "date": "As_Of"}


@pytest.fixture
def book(spark):
    """Sets the rows of the table `book`."""
    yield lambda rows: spark.createDataFrame(
        pa.table(rows).replace_schema_metadata()
    ).createOrReplaceTempView("book")
    spark.catalog.dropTempView("book")


def keys(files):
    return [key for each in files.stamps for key in pd.read_parquet(each)["id"]]


def test_a_day_is_found_in_each_type_of_date_column(spark, book, tmp_path):
    days = [date(2026, 1, 31), DAY, NEXT]
    times = [datetime(2026, 1, 31, 23, 59), datetime(2026, 2, 1, 23, 59), datetime(2026, 2, 2)]
    texts, numbers = list(map(str, days)), [20260131, 20260201, 20260202]
    book(
        {
            "id": [3, 2, 1],
            "day": days,
            "a time": times,
            "text": texts,
            "number": numbers,
            "odd": ["1/2/2026"] * 3,
        }
    )
    engine = SparkEngine(spark)
    for column in ("day", "a time", "text", "number"):
        assert keys(files_of(engine, CatalogTable("book", column, DAY), tmp_path)) == [2]
    assert catalog.rows_by_day(engine, CatalogTable("book", "number")) == dict.fromkeys(days, 1)
    for column, day, kept in (("text", days[0], [1, 2]), ("day", NEXT, [1]), ("odd", DAY, [1, 2, 3])):
        assert (
            keys(files_of(engine, CatalogTable("book"), tmp_path, keyed=False, since=Since(column, day)))
            == kept
        )


def test_a_backfill_and_the_sensor_follow_a_tables_dates(spark, book, scored, monkeypatch):
    rows = accounts().assign(as_of=DAY)
    book(rows)
    scored.configure(portfolio=FROM_TABLE)
    monkeypatch.setattr("scorehouse.jobs.workflows.backfill.measure_drift", lambda *given, **named: None)
    backfill = scored.run("backfill", "--from", DAY, "--to", NEXT).output
    assert backfill.count("book is a table of Spark's catalog, so this runs on Spark.") == 1
    assert "no rows of 2026-02-02" in " ".join(backfill.split())
    nights = scored.query("select list(pd order by account_id) as pds from scores group by as_of_date")["pds"]
    assert len(nights) == 2 and list(nights[0]) == list(nights[1])
    book(pd.concat([rows.assign(as_of=NEXT)[:9], rows[::-1]], ignore_index=True))
    assert "its drop is unchanged" in scored.succeed("score", "--date", DAY, "--skip-unchanged")

    # For this module alone: a thread of Py4J sleeps too.
    monkeypatch.setattr(catalog, "time", SimpleNamespace(sleep=lambda seconds: book(rows.assign(as_of=NEXT))))
    growing, quiet, absent = (scored.run("arrival", "--date", day) for day in (NEXT, NEXT, DAY))
    assert (growing.status, quiet.status, absent.status) == (75, 0, 75) and "from 9 to 500" in growing.output


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"portfolio": {"table": "book"}}, "either `path` or `table`"),
        ({"portfolio": {"date": "as_of"}}, "picks the rows of a `table`"),
        ({"portfolio": FROM_TABLE | {"table": "book; drop table book"}}, "name the table as Spark SQL does"),
        ({"portfolio": FROM_TABLE | {"table": "jdbc:postgresql:db?password=hunter2"}}, "name the table"),
        ({"portfolio": FROM_TABLE, "engine": "embedded"}, "engine: embedded"),
        *(
            (
                {"portfolio": FROM_TABLE, "spark": {"settings": {f"spark.sql.catalog.a.{key}": value}}},
                "holds a password",
            )
            for key, value in {"password": "hunter2", "url": "jdbc:postgresql:db?password=hunter2"}.items()
        ),
    ],
)
def test_a_wrong_config_is_named_but_no_password(trained, settings, message):
    trained.configure(**settings)
    result = trained.run("score", "--date", DAY)
    assert (
        result.status == 2 and message in " ".join(result.output.split()) and "hunter2" not in result.output
    )


def test_passwords_are_taken_out_of_each_form_of_url():
    urls = [
        "x://h/db?user=a&Password={}&ssl=true",
        "x://h;pwd={};a=1",
        "x://a:{}@h:1/db",
        "jdbc:oracle:thin:a/{}@h",
    ]
    assert [without_passwords(url.format("hunter2")) for url in urls] == [
        *(url.format("...") for url in urls[:2]),
        "x://...@h:1/db",
        "jdbc:oracle:thin:...@h",
    ]

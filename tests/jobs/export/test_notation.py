"""The SQL finds how a table writes its numbers and dates, as the pipeline does, or stops and says why."""

from datetime import date, timedelta

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from scipy.special import expit

from credit_models.scorecard.model import Scorecard
from scorehouse.jobs.ingest.notation import DATE_FORMATS
from tests.jobs.export.test_sql import assert_same_scores, exported, scores_of
from tests.jobs.handmade import empty_portfolio, register

TODAY = date(2026, 1, 1)


def loans(rows, seed=0):
    """Incomes are whole, so that with thousands grouped they could pass for fractions."""
    random = np.random.default_rng(seed)
    frame = pd.DataFrame(
        {
            "id": range(rows),
            "income": random.integers(1000, 90_000, rows),
            "rate": random.integers(1, 99, rows) / 100,
            "days": random.integers(0, 800, rows),
        }
    )
    frame["opened"] = pd.Timestamp(TODAY) - pd.to_timedelta(frame["days"], "D")
    risk = 2 * frame["rate"] - frame["income"] / 40_000 - frame["days"] / 400
    return frame, (random.random(rows) < expit(risk)).astype(int)


def written(frame, decimal=".", dates="%Y-%m-%d"):
    marks = str.maketrans(".,", ",." if decimal == "," else ".,")
    return pd.DataFrame(
        {
            "id": frame["id"].astype(str),
            "income": [f"{each:,}".translate(marks) for each in frame["income"]],
            "rate": [str(each).translate(marks) for each in frame["rate"]],
            "opened": frame["opened"].dt.strftime(dates),
        }
    )


@pytest.fixture(scope="module")
def card(tmp_path_factory):
    (frame, bad), portfolio = loans(3000), empty_portfolio(tmp_path_factory.mktemp("card"))
    features = ["income", "rate", "days"]
    derived = {"days": f"datediff('{TODAY}', opened)"}
    register(
        portfolio, Scorecard(force=features), frame[features], bad, types={"opened": "date"}, derived=derived
    )
    return portfolio


@pytest.fixture
def score(card, tmp_path, dialect, engine):
    def run(table, **csv):
        portfolio = card.copy_to(tmp_path)
        portfolio.configure(portfolio={"csv": csv})
        return engine(pa.Table.from_pandas(table, preserve_index=False), exported(portfolio, dialect))

    return run


def right(card, frame):
    return scores_of(card.warehouse.models.load("v1"), frame, frame["id"])


@pytest.fixture(scope="module")
def published(tmp_path_factory):
    """Trained on commas and days first. Each drop is written in its own way, and no setting says how."""
    portfolio = empty_portfolio(tmp_path_factory.mktemp("published") / "portfolio")
    (portfolio.folder / "scorehouse.yaml").unlink()
    frame, bad = loans(2000)
    written(frame, ",", "%d.%m.%Y").assign(bad=bad).to_csv(
        portfolio.folder / "loans.csv", sep=";", index=False
    )
    portfolio.succeed("init", "loans.csv", "--target", "bad", "--bad", 1)
    portfolio.configure(columns={"days": {"expression": f"datediff('{TODAY}', opened)", "force": True}})
    portfolio.succeed("train")
    (portfolio.folder / "drops").mkdir()
    drops = {}
    for seed, (day, *notation) in enumerate(
        [("2026-01-31", ",", "%d/%m/%Y"), ("2026-02-28", ".", "%m/%d/%Y")]
    ):
        drops[day] = written(loans(300, 1 + seed)[0], *notation)
        drops[day].loc[0, "opened"] = "31/31/2025"
        portfolio.write_drop(day, drops[day])
        portfolio.succeed("score", "--date", day, "--no-monitor")
    return portfolio, drops


def test_one_export_gives_the_published_scores_of_drops_written_in_two_ways(published, dialect, engine):
    portfolio, drops = published
    sql = exported(portfolio, dialect)
    for day, drop in drops.items():
        expected = portfolio.query(f"from scores where as_of_date = '{day}'")
        assert len(expected) == 299
        assert_same_scores(engine(pa.Table.from_pandas(drop), sql), expected)


@pytest.mark.parametrize("dialect", ["duckdb", "postgres"])
def test_every_format_that_the_pipeline_finds(card, dialect, engine):
    sql, frame = exported(card, dialect), loans(60)[0]
    for form in [*DATE_FORMATS, "%d/%m/%Y %H:%M", "%Y-%m-%dT%H:%M:%S"]:
        table = written(frame, dates=form)
        days = (pd.Timestamp(TODAY) - pd.to_datetime(table["opened"], format=form)).dt.days
        assert_same_scores(engine(pa.Table.from_pandas(table), sql), right(card, frame.assign(days=days)))


def test_settings_settle_what_the_values_leave_in_doubt(card, score):
    frame = loans(2)[0].assign(rate=1, opened=pd.Timestamp(2025, 2, 3), days=332)
    answer = score(written(frame, ",", "%d/%m/%y"), decimal=",", date_format="d/M/yy")
    assert_same_scores(answer, right(card, frame))


@pytest.mark.parametrize("dialect", ["duckdb", "postgres"])
def test_only_days_that_exist_are_read(score):
    days = [
        f"{year}-{month}-{day}"
        for year in (1900, 2000, 2023, 2024)
        for month in range(14)
        for day in range(33)
    ]
    table = pd.DataFrame({"id": days, "income": "1", "rate": "1", "opened": days})
    filler = pd.DataFrame({"id": "repeated", "income": "1", "rate": "1", "opened": ["2020-1-1"] * 40_000})
    real = (date(year, 1, 1) + timedelta(day) for year in (1900, 2000, 2023, 2024) for day in range(366))
    expected = {f"{day.year}-{day.month}-{day.day}" for day in real} & set(days)
    assert set(score(pd.concat([table, filler]))["account_id"]) == expected


DOUBTS = [
    ({"rate": ["0.5", "0,5"]}, {}, "written like 0.5 and others like 0,5"),
    ({"income": ["1,234", "5"], "rate": "1"}, {}, "1,234 could be a whole number or a fraction"),
    ({"income": [12.345, 1.2], "rate": "0,5"}, {}, "Load all columns as text"),
    ({"rate": "0,5"}, {"decimal": "."}, "0,5 do not have the decimal mark"),
    ({"opened": "03/02/2025"}, {}, "03/02/2025 in the column opened can be read in two ways"),
    ({"opened": ["13/02/2025", "02/13/2025"]}, {}, "is not in the format of the others"),
    ({"opened": "13/02/25"}, {}, "13/02/25 in the column opened is one of many that cannot be read"),
    ({"opened": "02/13/2025"}, {"date_format": "d/M/yyyy"}, "cannot be read"),
]


# Spark takes seconds to plan each, so it gets one doubt about numbers and one about dates.
@pytest.mark.parametrize(
    ("changes", "settings", "cause", "dialect"),
    [(*doubt, dialect) for doubt in DOUBTS for dialect in ("duckdb", "postgres")]
    + [(*DOUBTS[at], "spark") for at in (0, 4)],
)
def test_a_table_that_leaves_doubt_stops_the_query(score, changes, settings, cause):
    with pytest.raises(Exception, match="Scorehouse: ") as stopped:
        score(written(loans(2)[0]).assign(income="5000").assign(**changes), **settings)
    assert cause in str(stopped.value)


@pytest.mark.parametrize("form", ["dMyyyy", "yyyy-d-M", "d/M/yyyy[]"])
def test_a_format_that_engines_might_read_differently_is_refused(card, tmp_path, form):
    portfolio = card.copy_to(tmp_path)
    portfolio.configure(portfolio={"csv": {"date_format": form}})
    result = portfolio.run("models", "export", "--format", "sql")
    assert (result.status, "portfolio.csv.date_format" in result.output) == (2, True)

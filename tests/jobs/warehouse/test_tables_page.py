"""The analysts' page: its tables match the schemas, and its recipes give what they say."""

import json
import re
from pathlib import Path

import pandas as pd
import pyarrow as pa
import pytest

from credit_models.scorecard.model import Scorecard
from scorehouse.jobs.warehouse.tables import DATED_TABLES, RUN_TABLES, RUNS
from tests.jobs.handmade import empty_portfolio, publish, register

PAGE = (Path(__file__).parents[3] / "docs" / "tables.md").read_text(encoding="utf-8")
SECTIONS = dict(re.findall(r"^###? ([^\n]+)\n(.*?)(?=^#|\Z)", PAGE, re.MULTILINE | re.DOTALL))
SCHEMAS = {**DATED_TABLES, **RUN_TABLES, "runs": RUNS}
TYPES = {
    pa.string(): "text",
    pa.float64(): "double",
    pa.int32(): "integer",
    pa.int64(): "integer",
    pa.bool_(): "boolean",
    pa.date32(): "date",
    pa.timestamp("us", tz="UTC"): "timestamp",
}


def columns_under(heading):
    rows = re.findall(r"^\| (`.+?) \| (\w+) \| .+ \|$", SECTIONS[heading], re.MULTILINE)
    return {name: kind for names, kind in rows for name in re.findall(r"`(\w+)`", names)}


def recipes(language):
    return re.findall(rf"```{language}\n(.*?)```", PAGE, re.DOTALL)


def test_the_page_has_a_section_for_each_table_and_no_other():
    assert {heading.strip("`") for heading in SECTIONS if re.fullmatch(r"`\w+`", heading)} == set(SCHEMAS)


@pytest.mark.parametrize("table", SCHEMAS)
def test_every_column_is_listed_with_its_type(table):
    listed = columns_under(f"`{table}`") | {"run_id": "text"}
    shared = ["Calibration columns", "Columns of a comparison", "Columns of a set"]
    for heading in shared + ["`scores`"] * (table == "shadow_scores"):
        if f"(#{heading.strip('`').lower().replace(' ', '-')})" in SECTIONS[f"`{table}`"]:
            listed |= columns_under(heading)
    if table.startswith("model_") or table in ("challenges", "backtests"):
        listed["model_version"] = "text"
    assert listed == {field.name: TYPES[field.type] for field in SCHEMAS[table]}


@pytest.fixture(scope="module")
def two_dates(tmp_path_factory):
    """One renter in 4 defaults, which is grade F and 519 points; one owner in 20, which is D and 572."""
    portfolio = empty_portfolio(tmp_path_factory.mktemp("recipes"))
    history = pd.DataFrame({"home": ["rent", "own"]}).loc[[0] * 400 + [1] * 2000]
    version = register(portfolio, Scorecard(), history, [1, 0, 0, 0] * 100 + [1, *[0] * 19] * 100)
    for as_of, homes in {"2026-01-31": ["own", "own", "own"], "2026-02-28": ["own", "rent", "own"]}.items():
        rejects = [{"cause": "missing key"}] * (as_of == "2026-02-28")
        publish(portfolio, version, as_of, pd.DataFrame({"home": homes}, ["1", "02", "3"]), rejects=rejects)
    return portfolio


def test_the_sql_recipes(two_dates):
    grades, falls, sources, codes, rejects = (
        [list(row.values()) for row in json.loads(two_dates.succeed("query", sql, "--format", "json"))]
        for sql in recipes("sql")
    )
    assert grades == [["D", 2, pytest.approx(0.05, rel=0.01)], ["F", 1, pytest.approx(0.25, rel=0.01)]]
    assert falls == [["02", 572, 519, "home"]]
    assert [row[:2] for row in sources] == [["2026-01-31", "v1"], ["2026-02-28", "v1"]]
    assert codes == [["02", None, "home"]]
    assert rejects == [["2026-02-28", "missing key", 1]]


@pytest.mark.parametrize("library", ["duckdb", "pandas", "pyspark"])
def test_the_recipes_that_need_no_scorehouse(two_dates, library, monkeypatch, request):
    if library == "pyspark":
        request.getfixturevalue("spark")
    (recipe,) = (each for each in recipes("python") if re.search(f"(import|from) {library}", each))
    monkeypatch.chdir(two_dates.folder)
    exec(recipe, names := {})
    assert dict(names["by_grade"].to_numpy()) == {"D": 2, "F": 1}

"""The analysts' page: its tables match the schemas, and its recipes give what they say."""

import json
import re
from pathlib import Path

import pandas as pd
import pytest

from credit_models.scorecard.model import Scorecard
from scorehouse.jobs.warehouse.tables import DATED_TABLES, RUN_TABLES, RUNS
from tests.jobs.handmade import empty_portfolio, publish, register

PAGE = (Path(__file__).parents[3] / "docs" / "tables.md").read_text(encoding="utf-8")
SECTIONS = dict(re.findall(r"^###? ([^\n]+)\n(.*?)(?=^#|\Z)", PAGE, re.MULTILINE | re.DOTALL))
SCHEMAS = {**DATED_TABLES, **RUN_TABLES, "runs": RUNS}
ROWS = re.findall(r"^\| `(\w+)` \| [^|]+ \| ([^|]+) \|$", PAGE[PAGE.index("## Conventions") :], re.MULTILINE)
GROUPS = dict(re.findall(r"^\| (\w+) \| (.+) \|$", SECTIONS["Conventions"], re.MULTILINE))


def columns_in(text):
    names = set(re.findall(r"`(\w+)`", text))
    for group in GROUPS.keys() & set(re.split(r"[;,.] ", text)):
        names |= columns_in(GROUPS[group])
    return names


def documented():
    tables = {table: columns_in(text) for table, text in ROWS}
    for table in ("scores", "runs"):
        tables[table] = columns_in(
            " ".join(re.findall(r"^\| (`.+?) \|", SECTIONS[f"`{table}`"], re.MULTILINE))
        )
    tables["shadow_scores"] = tables["scores"]
    for table in re.findall(r"^\| `(\w+)`", SECTIONS["Models"], re.MULTILINE):
        tables[table].add("model_version")
    decided = columns_in(dict(ROWS)["comparisons"].split("decision:")[1].split("Those")[0])
    tables["comparisons"] ^= {"min_error_", *(f"min_error_{name}" for name in decided)}
    return {table: names | {"run_id"} for table, names in tables.items()}


def recipes(language):
    return re.findall(rf"```{language}\n(.*?)```", PAGE, re.DOTALL)


def test_the_page_lists_every_table_and_column_and_no_other():
    assert documented() == {table: set(schema.names) for table, schema in SCHEMAS.items()}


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

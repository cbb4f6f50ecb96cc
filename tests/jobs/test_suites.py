"""Expectations that a user adds mean what they say."""

import json

import numpy as np
import pyarrow as pa
import pytest

from scorehouse.expectations.draft import USUAL_ROWS, draft_suite
from scorehouse.expectations.suite import load_suite
from scorehouse.expectations.tallies import tally
from tests.portfolio import accounts

DROP = accounts(100).assign(
    limit=["900"] * 10 + ["1,500.50"] * 90,
    spent=[1000] * 100,
    opened=["25/12/2019"] * 30 + ["01/02/2021"] * 70,
    branch=np.repeat(["North", "South"], 50),
    **{"risk.band": ["9"] * 20 + ["10"] * 80},
)
HEADER = list(DROP.columns)
NORTH = {"type": "comparison", "column": {"name": "branch"}, "operator": "==", "parameter": "north"}
HIGH = {"type": "comparison", "column": {"name": "risk.band"}, "operator": ">", "parameter": 9}
BETWEEN, LIMIT = "column_values_to_be_between", {"column": "limit", "min_value": 1000}
SPENT = {"column": "spent", "max_value": 0}
# Each with the rows that it must find, or with whether it passes.
CASES = [
    (BETWEEN, LIMIT, 10),
    (BETWEEN, {"column": "risk.band", "min_value": 10}, 20),
    (BETWEEN, {"column": "housing", "max_value": 10}, 100),
    (BETWEEN, {"column": "opened", "min_value": "2020-01-01"}, 30),
    ("column_max_to_be_between", {"column": "limit", "min_value": 1500, "max_value": 1501}, True),
    ("column_pair_values_a_to_be_greater_than_b", {"column_A": "limit", "column_B": "spent"}, 10),
    ("column_values_to_match_regex", {"column": "risk.band", "regex": "^10$"}, 20),
    (
        BETWEEN,
        {**SPENT, "row_condition": 'col("branch") == "North"', "condition_parser": "great_expectations"},
        50,
    ),
    (
        BETWEEN,
        {**SPENT, "row_condition": 'col("limit").notNull()', "condition_parser": "great_expectations"},
        100,
    ),
    (
        BETWEEN,
        {**SPENT, "row_condition": "`limit` < 1000 or opened > '2021-01-15'", "condition_parser": "spark"},
        80,
    ),
    (BETWEEN, {**SPENT, "row_condition": {"type": "and", "conditions": [NORTH, HIGH]}}, 30),
    (BETWEEN, {**SPENT, "row_condition": "`limit` between '-5' and '1000'"}, 10),
    (BETWEEN, {**SPENT, "row_condition": {**HIGH, "parameter": "9"}}, 80),
    (BETWEEN, {**LIMIT, "row_condition": "branch in ('SOUTH')"}, 0),
    ("column_distinct_values_to_be_in_set", {"column": "branch", "value_set": ["north", "South"]}, True),
    ("column_distinct_values_to_be_in_set", {"column": "branch", "value_set": ["north"]}, False),
    ("table_row_count_to_equal", {"value": 50, "row_condition": NORTH}, True),
    ("table_columns_to_match_ordered_list", {"column_list": [name.upper() for name in HEADER]}, True),
    ("table_columns_to_match_ordered_list", {"column_list": HEADER[::-1]}, False),
    ("table_columns_to_match_set", {"column_set": HEADER}, True),
    ("table_columns_to_match_set", {"column_set": [*HEADER, "region"]}, False),
    ("table_column_count_to_equal", {"value": len(HEADER)}, True),
    ("table_column_count_to_be_between", {"max_value": len(HEADER) - 1}, False),
    ("column_to_exist", {"column": "sex"}, True),
    ("column_to_exist", {"column": "region"}, False),
]


def write_suite(portfolio, *cases, **more):
    expectations = [
        {"type": f"expect_{kind}", "kwargs": kwargs, "description": f"case {place}", **more}
        for place, (kind, kwargs, *_) in enumerate(cases)
    ]
    portfolio.config.suite.write_text(json.dumps({"expectations": expectations}))


def test_undeclared_columns_conditions_and_the_header(trained):
    write_suite(trained, *CASES, severity="warning")
    trained.succeed("validate", "--input", trained.write_drop("any", DROP))
    latest = (
        "select * from validations where detail like '%case %' order by split_part(detail, 'case ', 2)::int"
    )
    checks = trained.query(latest)
    assert not checks.detail.str.contains("could not run").any(), checks.detail.tolist()
    found = [
        check.success if isinstance(wanted, bool) else check.unexpected_rows
        for check, (*_, wanted) in zip(checks.itertuples(), CASES, strict=True)
    ]
    assert found == [wanted for *_, wanted in CASES]


def test_one_list_of_columns_serves_the_history_and_a_check_can_be_for_drops_only(trained):
    listed = ("table_columns_to_match_set", {"column_set": [*accounts().columns, "issued", "loss_amount"]})
    write_suite(trained, listed)
    trained.succeed("validate")
    write_suite(trained, (BETWEEN, LIMIT), meta={"only_on": "drops"})
    trained.succeed("validate")


@pytest.mark.parametrize(
    ("suite", "message"),
    [
        ({"meta": {"format_version": 3}, "checks": []}, "its format_version is 3"),
        ({"meta": {"format_version": "one"}, "expectations": []}, "its format_version is 'one'"),
        ({"expectations": [{"type": "x", "kwargs": {"row_condition": "age >"}}]}, "neither Spark SQL nor"),
        (
            {"expectations": [{"type": "expect_column_values_to_be_unique", "kwargs": {"colum": "age"}}]},
            "not a valid",
        ),
    ],
)
def test_a_suite_that_cannot_be_understood_is_refused(trained, suite, message):
    trained.config.suite.write_text(json.dumps(suite))
    result = trained.run("validate")
    assert (result.status, message in result.output) == (2, True), result.output


def test_a_config_of_an_unknown_format_is_refused(released):
    released.configure(format_version=9)
    result = released.run("models", "list")
    assert (result.status, "format_version" in result.output) == (2, True)


def test_the_releases_drafted_floor_becomes_todays_unless_it_was_edited(released):
    suite = released.config.suite
    assert load_suite(suite)[:5] == draft_suite({}, {})["expectations"]
    suite.write_text(suite.read_text().replace("0.9 * published_rows", "0.5 * published_rows"))
    assert USUAL_ROWS not in load_suite(suite)


def test_a_set_matches_categories_as_models_do():
    kwargs = {"column": "a", "value_set": ["İzmir", "ΟΔΟΣ", "Car loan"]}
    rows = pa.table({"a": ["İzmir", "ΟΔΟΣ", "\uff23ar\u3000loan", "x", None]})
    (found,) = tally([{"type": "expect_column_values_to_be_in_set", "kwargs": kwargs}], rows)
    assert (found.unexpected, found.examples) == (1, ("x",))

"""Run expectations on a Spark frame with Great Expectations."""

import logging
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import great_expectations as gx
import pandas as pd
from great_expectations.data_context.types.base import (
    DataContextConfig,
    InMemoryStoreBackendDefaults,
    ProgressBarsConfig,
)
from great_expectations.expectations.expectation_configuration import ExpectationConfiguration
from great_expectations.expectations.metadata_types import FailureSeverity
from pyspark.sql import DataFrame

from expectations.columns import COLUMN_ARGUMENTS, Expectation, is_about_header, subjects_of
from expectations.draft import REJECTION
from expectations.frames import PlainFrame
from expectations.suite import SuiteError
from expectations.verdict import Check, CheckError, Verdict

_EXAMPLES = 20


@dataclass(frozen=True)
class Header:
    """A file's columns as it names them, the columns derived from those, and the name of the outcome's."""

    names: Sequence[str]
    derived: Sequence[str]
    target: str


def run_suite(rows: DataFrame, headers: Sequence[Header], suite: list[Expectation]) -> Verdict:
    """Only expectations of `critical` severity, which is GX's default, block."""
    logging.getLogger("great_expectations").setLevel(logging.CRITICAL)
    plain = PlainFrame(rows)
    runnable = {place: plain.fitted(each) for place, each in enumerate(suite) if not is_about_header(each)}
    frame = plain.rows
    # Examples cost a Spark job per expectation, so only failures are run again to fetch them.
    results = _validate(frame, runnable, examples=0)
    with_examples = {
        position: runnable[position]
        for position, result in results.items()
        if not result.success
        and result.result.get("unexpected_count")
        and not runnable[position]["type"].endswith("_be_null")
    }
    results |= _validate(frame, with_examples, examples=_EXAMPLES)
    for place in set(range(len(suite))) - set(results):
        by_file = [_judge_header(header, suite[place]) for header in headers]
        results[place] = min(by_file, key=lambda result: result.success)
    return Verdict(tuple(_check(each, results[position]) for position, each in enumerate(suite)))


def _judge_header(header: Header, expectation: Expectation) -> Any:
    """Names match in any letter case. A history's target need not be listed, so one list serves it and the drops."""
    kwargs = expectation["kwargs"]
    listed = [kwargs.get("column"), *(kwargs.get("column_list") or kwargs.get("column_set") or ())]
    spelling = {name.lower(): name for name in listed if isinstance(name, str)}
    names = [spelling.get(name.lower(), name) for name in header.names]
    if expectation["type"] == "expect_column_to_exist":
        names += header.derived
    views = (names, [name for name in names if name.lower() != header.target.lower()])
    results = (_validate(pd.DataFrame(columns=each), {0: expectation}, examples=0)[0] for each in views)
    return max(results, key=lambda result: result.success)


def _validate(
    frame: DataFrame | pd.DataFrame, expectations: dict[int, Expectation], examples: int
) -> dict[int, Any]:
    if not expectations:
        return {}
    context = gx.get_context(
        project_config=DataContextConfig(
            store_backend_defaults=InMemoryStoreBackendDefaults(init_temp_docs_sites=False),
            analytics_enabled=False,
            progress_bars=ProgressBarsConfig(globally=False),
        ),
        mode="ephemeral",
    )
    suite = gx.ExpectationSuite("gate")
    # Set directly, since adding one by one would drop an expectation that equals an earlier one.
    suite.expectations = [_build(each, position) for position, each in expectations.items()]
    sources = context.data_sources
    source = (
        sources.add_spark("spark", persist=False)
        if isinstance(frame, DataFrame)
        else sources.add_pandas("header")
    )
    asset = source.add_dataframe_asset("rows")
    batch = asset.add_batch_definition_whole_dataframe("all").get_batch({"dataframe": frame})
    outcome = batch.validate(
        suite, result_format={"result_format": "SUMMARY", "partial_unexpected_count": examples}
    )
    results = {
        each.expectation_config.meta["position"]: each for each in outcome.results if each.expectation_config
    }
    if results.keys() != expectations.keys():
        raise SuiteError(f"only {len(results)} of its {len(expectations)} expectations ran.")
    return results


def _build(expectation: Expectation, position: int) -> Any:
    try:
        return ExpectationConfiguration(
            type=expectation["type"],
            kwargs=expectation["kwargs"],
            severity=FailureSeverity((expectation.get("severity") or "critical").lower()),
            meta={"position": position},
        ).to_domain_obj()
    except (gx.exceptions.GreatExpectationsError, ValueError, TypeError) as error:
        raise SuiteError(f"{expectation['type']} is not a valid expectation: {error}") from error


def _errors(info: Any) -> list[str]:
    if not isinstance(info, dict):
        info = info.to_json_dict() if hasattr(info, "to_json_dict") else {}
    if "raised_exception" in info:
        return [str(info["exception_message"])] if info["raised_exception"] else []
    return [message for nested in info.values() for message in _errors(nested)]


def _check(expectation: Expectation, outcome: Any) -> Check:
    result, kwargs = outcome.result, expectation["kwargs"]
    blocking = (expectation.get("severity") or "critical").lower() == "critical"
    unexpected = result.get("unexpected_count")
    if errors := _errors(outcome.exception_info):
        found = f"the check could not run ({errors[0].strip().splitlines()[0][:300]})"
        if blocking:
            raise CheckError(f"{expectation['type']} on {subjects_of(expectation) or 'the table'}: {found}.")
    elif unexpected is None:
        subjects = () if is_about_header(expectation) else COLUMN_ARGUMENTS
        limits = ", ".join(f"{name} {value}" for name, value in kwargs.items() if name not in subjects)
        found = f"found {result.get('observed_value', 'otherwise')}, against {limits}"
    else:
        what = "are missing" if expectation["type"].endswith("not_be_null") else "do not comply"
        what = "are rejected" if kwargs.get("column") == REJECTION else what
        found = f"{unexpected:,} of {result['element_count']:,} rows {what}"
        if examples := list(dict.fromkeys(map(str, result.get("partial_unexpected_list") or ())))[:3]:
            found += f", such as {', '.join(examples)}"
    return Check(
        expectation=expectation["type"],
        column_name=", ".join(subjects_of(expectation)) or None,
        blocking=blocking,
        success=bool(outcome.success),
        unexpected_rows=unexpected,
        detail=f"{found}. Expected: {expectation.get('description') or expectation['type']}",
    )

"""Run expectations on a Spark frame with Great Expectations."""

import logging
import re
from typing import Any

import great_expectations as gx
from great_expectations.data_context.types.base import (
    DataContextConfig,
    InMemoryStoreBackendDefaults,
    ProgressBarsConfig,
)
from great_expectations.expectations.expectation_configuration import ExpectationConfiguration
from great_expectations.expectations.metadata_types import FailureSeverity
from pyspark.sql import DataFrame
from pyspark.sql import functions as F

from expectations.draft import REJECTION
from expectations.suite import COLUMN_ARGUMENTS, Expectation, SuiteError, columns_of
from expectations.verdict import Check, CheckError, Verdict

_EXAMPLES = 20


def run_suite(rows: DataFrame, suite: list[Expectation]) -> Verdict:
    """Only expectations of `critical` severity, which is GX's default, block."""
    logging.getLogger("great_expectations").setLevel(logging.CRITICAL)
    frame, runnable = _with_plain_names(rows, suite)
    # Examples cost a Spark job per expectation, so only failures are run again to fetch them.
    results = _validate(frame, dict(enumerate(runnable)), examples=0)
    with_examples = {
        position: runnable[position]
        for position, result in results.items()
        if not result.success
        and result.result.get("unexpected_count")
        and not runnable[position]["type"].endswith("_be_null")
    }
    results |= _validate(frame, with_examples, examples=_EXAMPLES)
    return Verdict(tuple(_check(each, results[position]) for position, each in enumerate(suite)))


def _with_plain_names(rows: DataFrame, suite: list[Expectation]) -> tuple[DataFrame, list[Expectation]]:
    """GX trips over dots and backticks in names. Sets of text are also made to ignore case, as models do."""
    plain = {
        name: name if re.fullmatch(r"[A-Za-z]\w*", name, re.ASCII) else f"column_{position}_"
        for position, name in enumerate(rows.columns)
    }
    by_lower = {name.lower(): alias for name, alias in plain.items()}
    frame, runnable, lowered = rows.toDF(*plain.values()), [], {}
    is_text = {name: kind == "string" for name, kind in frame.dtypes}
    for each in suite:
        kwargs = dict(each["kwargs"])
        for argument in set(COLUMN_ARGUMENTS) & set(kwargs):
            given = kwargs[argument]
            aliases = [
                by_lower.get(name.lower(), name) for name in ([given] if isinstance(given, str) else given)
            ]
            kwargs[argument] = aliases[0] if isinstance(given, str) else aliases
        if isinstance(kwargs.get("value_set"), list) and is_text.get(kwargs.get("column", "")):
            lowered[f"{kwargs['column']}_lower_"] = F.lower(kwargs["column"])
            kwargs["column"] += "_lower_"
            kwargs["value_set"] = [str(value).strip().lower() for value in kwargs["value_set"]]
        runnable.append({**each, "kwargs": kwargs})
    return frame.withColumns(lowered), runnable


def _validate(frame: DataFrame, expectations: dict[int, Expectation], examples: int) -> dict[int, Any]:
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
    asset = context.data_sources.add_spark("spark", persist=False).add_dataframe_asset("rows")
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
            raise CheckError(f"{expectation['type']} on {columns_of(expectation) or 'the table'}: {found}.")
    elif unexpected is None:
        limits = ", ".join(
            f"{name} {value}" for name, value in kwargs.items() if name not in COLUMN_ARGUMENTS
        )
        found = f"found {result.get('observed_value')}, against {limits}"
    else:
        what = "are missing" if expectation["type"].endswith("not_be_null") else "do not comply"
        what = "are rejected" if kwargs.get("column") == REJECTION else what
        found = f"{unexpected:,} of {result['element_count']:,} rows {what}"
        if examples := list(dict.fromkeys(map(str, result.get("partial_unexpected_list") or ())))[:3]:
            found += f", such as {', '.join(examples)}"
    return Check(
        expectation=expectation["type"],
        column_name=", ".join(columns_of(expectation)) or None,
        blocking=blocking,
        success=bool(outcome.success),
        unexpected_rows=unexpected,
        detail=f"{found}. Expected: {expectation.get('description') or expectation['type']}",
    )

"""Have Great Expectations judge counts, rows and headers. It takes seconds to import, so that is done late."""

import logging
import math
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import pandas as pd

from scorehouse.expectations.aside import aside
from scorehouse.expectations.columns import COLUMN_ARGUMENTS, Expectation, is_about_header, subjects_of
from scorehouse.expectations.draft import REJECTION
from scorehouse.expectations.suite import SuiteError
from scorehouse.expectations.tallies import EXAMPLES, Tally
from scorehouse.expectations.verdict import Check, CheckError

_SUMMARY = {"result_format": "SUMMARY", "partial_unexpected_count": 0}
_LIMITS = ("mostly", "value", "min_value", "max_value", "strict_min", "strict_max")
_EXAMPLE_LIST = "partial_unexpected_list"


@dataclass(frozen=True)
class Header:
    """A file's columns as it names them, the columns derived from those, and the name of the outcome's."""

    names: Sequence[str]
    derived: Sequence[str]
    target: str


@dataclass(frozen=True)
class _Outcome:
    """What GX found, as plain data."""

    success: bool
    result: Mapping[str, Any]
    errors: Sequence[str]


def judge_tallies(counted: Sequence[tuple[Expectation, Tally]]) -> list[Check]:
    """GX is handed a figure for each expectation, with the limits that it must lie within."""
    if not counted:
        return []
    limits = aside(limits_of, [each for each, _ in counted])
    figures = pd.DataFrame(
        [_figure(each["type"], given, tally) for (each, tally), given in zip(counted, limits, strict=True)],
        columns=["low", "figure", "high"],
        dtype=float,
    )
    kind, sides = "expect_column_pair_values_a_to_be_greater_than_b", (("figure", "low"), ("high", "figure"))
    within = [{"type": kind, "kwargs": {"column_A": a, "column_B": b, "or_equal": True}} for a, b in sides]
    results = _validate(figures, within, {"result_format": "COMPLETE"})
    failed = {place for each in results if not each.success for place in each.result["unexpected_index_list"]}
    checks = []
    for place, (each, tally) in enumerate(counted):
        counts = {
            "unexpected_count": tally.unexpected,
            "element_count": tally.rows,
            _EXAMPLE_LIST: tally.examples,
        }
        checks.append(
            _check(
                each,
                place not in failed,
                {"observed_value": tally.rows} if "row_count" in each["type"] else counts,
            )
        )
    return checks


def _figure(kind: str, given: Mapping[str, Any], tally: Tally) -> tuple[float, float, float]:
    if "row_count" not in kind:
        return (
            given.get("mostly", 1),
            (tally.judged - tally.unexpected) / tally.judged if tally.judged else 1,
            1,
        )
    low, high = (
        given.get("min_value", given.get("value", 0)),
        given.get("max_value", given.get("value", math.inf)),
    )
    # Counts are whole.
    return low + bool(given.get("strict_min")) / 2, tally.rows, high - bool(given.get("strict_max")) / 2


def judge_frame(frame: Any, expectation: Expectation, fitted: Expectation) -> Check:
    """`frame` is of pandas or of Spark, and `fitted` is the expectation under its names."""
    return _judged(expectation, _with_examples(frame, [fitted], [True])[0])


def judge_frames(frames: Iterable[Any], pairs: Sequence[tuple[Expectation, Expectation]]) -> list[Check]:
    """The same for expectations that judge each row by itself, so that their counts add up over frames."""
    tallies, broken = [Tally()] * len(pairs), dict[int, Check]()
    for frame in frames:
        wanted = [len(each.examples) < EXAMPLES for each in tallies]
        for place, outcome in enumerate(_with_examples(frame, [fitted for _, fitted in pairs], wanted)):
            if outcome.errors:
                broken[place] = _judged(pairs[place][0], outcome)
            else:
                tallies[place] += _tally(outcome.result)
    checks = judge_tallies([(each, tally) for (each, _), tally in zip(pairs, tallies, strict=True)])
    return [broken.get(place, check) for place, check in enumerate(checks)]


def _tally(result: Mapping[str, Any]) -> Tally:
    rows = result.get("element_count", result.get("observed_value"))
    examples = tuple(map(_written, result.get(_EXAMPLE_LIST) or ()))
    return Tally(
        rows, rows - (result.get("missing_count") or 0), result.get("unexpected_count") or 0, examples
    )


def _with_examples(frame: Any, expectations: Sequence[Expectation], wanted: Sequence[bool]) -> list[_Outcome]:
    """On Spark, examples cost a job per expectation, so only failures are run again to fetch them."""
    results = _validate(frame, expectations)
    failed = [
        place
        for place, each in enumerate(results)
        if wanted[place] and not each.success and each.result.get("unexpected_count")
    ]
    again = _validate(
        frame, [expectations[place] for place in failed], {**_SUMMARY, "partial_unexpected_count": 20}
    )
    return [dict(zip(failed, again, strict=True)).get(place, each) for place, each in enumerate(results)]


def judge_header(headers: Sequence[Header], expectation: Expectation) -> Check:
    by_file = (_on_header(header, expectation) for header in headers)
    return _judged(expectation, min(by_file, key=lambda result: result.success))


def _on_header(header: Header, expectation: Expectation) -> _Outcome:
    """Names match in any letter case. A history's target need not be listed, so one list serves it and the drops."""
    kwargs = expectation["kwargs"]
    listed = [kwargs.get("column"), *(kwargs.get("column_list") or kwargs.get("column_set") or ())]
    spelling = {name.lower(): name for name in listed if isinstance(name, str)}
    names = [spelling.get(name.lower(), name) for name in header.names]
    if expectation["type"] == "expect_column_to_exist":
        names += header.derived
    views = (names, [name for name in names if name.lower() != header.target.lower()])
    results = (_validate(pd.DataFrame(columns=each), [expectation])[0] for each in views)
    return max(results, key=lambda result: result.success)


def _validate(
    frame: Any, expectations: Sequence[Expectation], result_format: Mapping[str, Any] = _SUMMARY
) -> list[_Outcome]:
    if not expectations:
        return []
    if isinstance(frame, pd.DataFrame):
        return aside(_run, frame, expectations, result_format)
    return _run(frame, expectations, result_format)


def _run(frame: Any, expectations: Sequence[Expectation], result_format: Mapping[str, Any]) -> list[_Outcome]:
    import great_expectations as gx
    from great_expectations.data_context.types import base

    logging.getLogger("great_expectations").setLevel(logging.CRITICAL)
    context = gx.get_context(
        project_config=base.DataContextConfig(
            store_backend_defaults=base.InMemoryStoreBackendDefaults(init_temp_docs_sites=False),
            analytics_enabled=False,
            progress_bars=base.ProgressBarsConfig(globally=False),
        ),
        mode="ephemeral",
    )
    suite = gx.ExpectationSuite("gate")
    # Set directly, since adding one by one would drop an expectation that equals an earlier one.
    suite.expectations = [_build(each, position) for position, each in enumerate(expectations)]
    sources = context.data_sources
    source = (
        sources.add_pandas("rows")
        if isinstance(frame, pd.DataFrame)
        else sources.add_spark("rows", persist=False)
    )
    asset = source.add_dataframe_asset("rows")
    batch = asset.add_batch_definition_whole_dataframe("all").get_batch({"dataframe": frame})
    outcome = batch.validate(suite, result_format=dict(result_format))
    results = {
        each.expectation_config.meta["position"]: each for each in outcome.results if each.expectation_config
    }
    if len(results) != len(expectations):
        raise SuiteError(f"only {len(results)} of its {len(expectations)} expectations ran.")
    ordered = (results[position] for position in range(len(results)))
    return [_Outcome(bool(each.success), each.result, _errors(each.exception_info)) for each in ordered]


def limits_of(expectations: Sequence[Expectation]) -> list[dict[str, Any]]:
    """Those that each one sets, as GX reads them. It refuses an expectation that is not valid."""
    limits = []
    for each in expectations:
        # GX never sees a condition as it was written.
        kwargs = {name: value for name, value in each["kwargs"].items() if "condition" not in name}
        built = _build({**each, "kwargs": kwargs}, 0)
        limits.append({name: value for name in _LIMITS if (value := getattr(built, name, None)) is not None})
    return limits


def _build(expectation: Expectation, position: int) -> Any:
    from great_expectations.exceptions import GreatExpectationsError
    from great_expectations.expectations.expectation_configuration import ExpectationConfiguration
    from great_expectations.expectations.metadata_types import FailureSeverity

    try:
        return ExpectationConfiguration(
            type=expectation["type"],
            kwargs=expectation["kwargs"],
            severity=FailureSeverity((expectation.get("severity") or "critical").lower()),
            meta={"position": position},
        ).to_domain_obj()
    except (GreatExpectationsError, ValueError, TypeError) as error:
        raise SuiteError(f"{expectation['type']} is not a valid expectation: {error}") from error


def _errors(info: Any) -> list[str]:
    if not isinstance(info, dict):
        info = info.to_json_dict() if hasattr(info, "to_json_dict") else {}
    if "raised_exception" in info:
        return [str(info["exception_message"])] if info["raised_exception"] else []
    return [message for nested in info.values() for message in _errors(nested)]


def _judged(expectation: Expectation, outcome: _Outcome) -> Check:
    return _check(expectation, outcome.success, outcome.result, outcome.errors)


def _written(example: object) -> str:
    if isinstance(example, dict):
        example = list(example.values())
    return f"({', '.join(map(str, example))})" if isinstance(example, tuple | list) else str(example)


def _check(
    expectation: Expectation, success: bool, result: Mapping[str, Any], errors: Sequence[str] = ()
) -> Check:
    """Only expectations of `critical` severity, which is GX's default, block."""
    kwargs, unexpected = expectation["kwargs"], result.get("unexpected_count")
    blocking = (expectation.get("severity") or "critical").lower() == "critical"
    if errors:
        found = f"the check could not run ({errors[0].strip().splitlines()[0][:300]})"
        if blocking:
            raise CheckError(f"{expectation['type']} on {subjects_of(expectation) or 'the table'}: {found}.")
    elif unexpected is None or "element_count" not in result:
        subjects = () if is_about_header(expectation) else COLUMN_ARGUMENTS
        limits = ", ".join(f"{name} {value}" for name, value in kwargs.items() if name not in subjects)
        found = f"found {result.get('observed_value', 'otherwise')}, against {limits}"
    else:
        what = "are missing" if expectation["type"].endswith("not_be_null") else "do not comply"
        what = "are rejected" if kwargs.get("column") == REJECTION else what
        found = f"{unexpected:,} of {result['element_count']:,} rows {what}"
        examples = list(dict.fromkeys(map(_written, result.get(_EXAMPLE_LIST) or ())))[:EXAMPLES]
        if examples and not success and not expectation["type"].endswith("_be_null"):
            found += f", such as {', '.join(examples)}"
    return Check(
        expectation=expectation["type"],
        column_name=", ".join(subjects_of(expectation)) or None,
        blocking=blocking,
        success=success,
        unexpected_rows=unexpected,
        detail=f"{found}. Expected: {expectation.get('description') or expectation['type']}",
    )

"""Load a suite, and fit its expectations to one run."""

import json
import math
import re
from collections.abc import Collection, Mapping
from pathlib import Path
from typing import Any

from expectations.draft import EACH_MODEL_COLUMN, REJECTION

Expectation = dict[str, Any]
COLUMN_ARGUMENTS = ("column", "column_A", "column_B", "column_list")
_PARAMETERS = {"present_share", "control_count", "published_rows"}


class SuiteError(ValueError):
    """The suite itself is wrong, whatever the data."""


def load_suite(path: Path) -> list[Expectation]:
    try:
        expectations = json.loads(path.read_bytes())["expectations"]
    except FileNotFoundError:
        raise SuiteError("there is no such file. `scorehouse init` drafts one.") from None
    except (ValueError, KeyError, TypeError) as error:
        raise SuiteError(f"it is not JSON with a list of `expectations` ({error}).") from error
    for position, each in enumerate(expectations, start=1):
        if not isinstance(each, dict) or "type" not in each or not isinstance(each.get("kwargs"), dict):
            raise SuiteError(f"expectation {position} needs a `type` and `kwargs`.")
    return expectations


def columns_of(expectation: Expectation) -> list[str]:
    named = [expectation["kwargs"].get(argument) or [] for argument in COLUMN_ARGUMENTS]
    names = [name for each in named for name in ([each] if isinstance(each, str) else each)]
    return [name for name in names if name != REJECTION]


def for_model(suite: list[Expectation], model_columns: Collection[str]) -> list[Expectation]:
    """The expectations that concern a model with these columns, with each wildcard spelled out."""
    fitted = []
    for each in suite:
        if each["kwargs"].get("column") == EACH_MODEL_COLUMN:
            fitted += [{**each, "kwargs": {**each["kwargs"], "column": name}} for name in model_columns]
        elif not (each.get("meta") or {}).get("only_if_model_reads_column") or set(columns_of(each)) <= set(
            model_columns
        ):
            fitted.append(each)
    return fitted


def with_parameters(
    suite: list[Expectation], parameters: Mapping[str, float | None], present_shares: Mapping[str, float]
) -> list[Expectation]:
    """Fill in each `$PARAMETER`. An expectation whose parameter has no value in this run is left out."""
    from great_expectations.core.suite_parameters import parse_suite_parameter
    from great_expectations.exceptions import SuiteParameterError

    filled = []
    for each in suite:
        kwargs = dict(each["kwargs"])
        known = {**parameters, "present_share": present_shares.get(kwargs.get("column", ""))}
        for argument, value in each["kwargs"].items():
            if not (isinstance(value, dict) and "$PARAMETER" in value):
                continue
            formula = str(value["$PARAMETER"])
            names = _PARAMETERS & set(re.findall(r"\w+", formula))
            if any(known.get(name) is None for name in names):
                break
            try:
                number = round(
                    float(parse_suite_parameter(formula, {name: known[name] for name in names})), 9
                )
            except (SuiteParameterError, ValueError) as error:
                raise SuiteError(
                    f"{formula!r} is not a formula of {', '.join(sorted(_PARAMETERS))}."
                ) from error
            if argument == "mostly":
                number = min(max(number, 0.0), 1.0)
            elif "row_count" in each["type"]:
                number = math.floor(number) if argument == "max_value" else math.ceil(number)
            kwargs[argument] = number
        else:
            filled.append({**each, "kwargs": kwargs})
    return filled

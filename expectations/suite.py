"""Load a suite, and fit its expectations to one run."""

import json
import math
import re
from collections.abc import Collection, Mapping, Sequence
from pathlib import Path
from typing import Any, Literal, get_args

from scorehouse.expectations.columns import Expectation, condition_of, subjects_of
from scorehouse.expectations.draft import EACH_MODEL_COLUMN, FORMAT_VERSION, USUAL_ROWS

_PARAMETERS = {"present_share", "control_count", "published_rows", "fewest_rows"}
Source = Literal["history", "drops"]


class SuiteError(ValueError):
    """The suite itself is wrong, whatever the data."""


def load_suite(path: Path) -> list[Expectation]:
    try:
        saved = json.loads(path.read_bytes())
        version = (saved.get("meta") or {}).get("format_version", 1)
        known = version in range(1, FORMAT_VERSION + 1)
        expectations = list(saved["expectations"]) if known else []
    except FileNotFoundError:
        raise SuiteError("there is no such file. `scorehouse init` drafts one.") from None
    except (ValueError, KeyError, TypeError, AttributeError) as error:
        raise SuiteError(f"it is not JSON with a list of `expectations` ({error}).") from error
    if not known:
        raise SuiteError(
            f"its format_version is {version!r}, and this Scorehouse reads 1 to {FORMAT_VERSION}. Upgrade to read it."
        )
    for position, each in enumerate(expectations, start=1):
        _require_sound(each, f"expectation {position}")
    return list(map(_from_format_1, expectations)) if version == 1 else expectations


def _require_sound(expectation: Any, label: str) -> None:
    shape = {"type": str, "kwargs": dict}
    if not isinstance(expectation, dict) or not all(
        isinstance(expectation.get(k), v) for k, v in shape.items()
    ):
        raise SuiteError(f"{label} needs a `type` and `kwargs`.")
    if _meta(expectation).get("only_on") not in (None, *get_args(Source)):
        raise SuiteError(f"{label}: `only_on` is `history` or `drops`.")
    try:
        condition_of(expectation)
    except ValueError as error:
        raise SuiteError(f"{label}: {error}.") from error


def _from_format_1(expectation: Expectation) -> Expectation:
    """Its drafted floor slid down with each short drop. A floor that its owner changed stays theirs."""
    if expectation["kwargs"] != {"min_value": {"$PARAMETER": "0.9 * published_rows"}}:
        return expectation
    return {**expectation, "description": USUAL_ROWS["description"], "kwargs": USUAL_ROWS["kwargs"]}


def _meta(expectation: Expectation) -> dict[str, Any]:
    return expectation.get("meta") or {}


def for_run(suite: list[Expectation], source: Source, model_columns: Collection[str]) -> list[Expectation]:
    """The expectations that concern this source and a model with these columns, with each wildcard spelled out."""
    fitted = []
    for each in (each for each in suite if _meta(each).get("only_on") in (None, source)):
        if each["kwargs"].get("column") == EACH_MODEL_COLUMN:
            fitted += [{**each, "kwargs": {**each["kwargs"], "column": name}} for name in model_columns]
        elif not _meta(each).get("only_if_model_reads_column") or set(subjects_of(each)) <= set(
            model_columns
        ):
            fitted.append(each)
    return fitted


def is_formula(value: object) -> bool:
    return isinstance(value, dict) and "$PARAMETER" in value


def with_parameters(
    suite: Sequence[Expectation], parameters: Mapping[str, float | None], present_shares: Mapping[str, float]
) -> dict[int, Expectation]:
    """By place, with each `$PARAMETER` filled in. One whose parameter has no value in this run is left out."""
    from great_expectations.core.suite_parameters import parse_suite_parameter
    from great_expectations.exceptions import SuiteParameterError

    filled = {}
    for place, each in enumerate(suite):
        kwargs = dict(each["kwargs"])
        known = {**parameters, "present_share": present_shares.get(kwargs.get("column", ""))}
        for argument, value in each["kwargs"].items():
            if not is_formula(value):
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
            filled[place] = {**each, "kwargs": kwargs}
    return filled

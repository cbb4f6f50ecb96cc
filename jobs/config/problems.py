"""What is wrong with a config, in the words of the person who wrote it."""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

from pydantic import ValidationError
from pydantic_core import ErrorDetails
from ruamel.yaml.error import MarkedYAMLError

# Among the keys that lead to a value, pydantic names each type that it tried for it.
_TRIED = re.compile(
    r"str|int|float|bool|constrained-\w+"
    r"|(list|dict|tuple|literal|nullable|union|chain|is-instance|json-or-python|lax-or-strict|function-\w+)\[.*\]"
)
_KEY = "[key]"
# By the start of pydantic's name for the error.
_WANTED = {
    "string_too_short": "text of {min_length} or more characters",
    "string_too_long": "text of {max_length} or fewer characters",
    "string_pattern": "a period such as 12 months or 90 days",
    "string": "text",
    "int": "a whole number",
    "float": "a number",
    "finite": "a finite number",
    "bool": "true or false",
    "date": "a date such as 2026-01-31",
    "path": "a path",
    "zoneinfo": "a time zone such as Europe/London",
    "greater_than_equal": "at least {ge:g}",
    "greater_than": "above {gt:g}",
    "less_than_equal": "at most {le:g}",
    "less_than": "under {lt:g}",
    "too_short": "{min_length} or more entries",
    "too_long": "{max_length} or fewer entries",
    "literal": "{expected}",
    **dict.fromkeys(("list", "tuple", "sequence", "is_instance", "iterable"), "a list, as in [a, b]"),
    **dict.fromkeys(("dict", "model", "mapping"), "keys with values, as in {{key: value}}"),
}
_Place = tuple[str | int, ...]


class _Problem(NamedTuple):
    place: _Place
    error: ErrorDetails


def problems_in(error: ValidationError) -> str:
    """A line per problem, led by the key that has it."""
    by_place = defaultdict[_Place, list[ErrorDetails]](list)
    for place, each in _as_meant([_Problem(each["loc"], each) for each in error.errors()]):
        by_place[place].append(each)
    return "\n  ".join(
        ": ".join(filter(None, [_written(place), _said(errors)])) for place, errors in by_place.items()
    )


def yaml_problem(error: Exception) -> str:
    if isinstance(error, MarkedYAMLError) and error.problem_mark:
        line, context = error.problem_mark.line + 1, error.context_mark
        problem, repeated, _ = str(error.problem).partition(" with value ")
        if context and context.line + 1 < line and not repeated:
            return f"line {line}: {problem}. What it belongs to starts on line {context.line + 1}."
        return f"line {line}: {problem}."
    if isinstance(error, ValueError) and not isinstance(error, UnicodeError):
        return f"a date or number in it is impossible: {error}."
    return str(error).splitlines()[0]


def _as_meant(problems: Sequence[_Problem]) -> Iterator[_Problem]:
    """Where a value may have several types, only the problems of those that it comes nearest to."""
    unions = defaultdict[_Place, defaultdict[str | int, list[_Problem]]](lambda: defaultdict(list))
    for place, error in problems:
        # A column may have any name.
        first = 2 if place[:1] == ("columns",) else 0
        tags = (at for at in range(first, len(place)) if _TRIED.fullmatch(str(place[at])))
        if (at := next(tags, None)) is None:
            yield _Problem(place, error)
        else:
            unions[place[:at]][place[at]].append(_Problem(place[:at] + place[at + 1 :], error))
    for tried in unions.values():
        branches = [list(_as_meant(each)) for each in tried.values()]
        nearest = max(map(_nearness, branches))
        yield from (each for branch in branches if _nearness(branch) == nearest for each in branch)


def _nearness(branch: Sequence[_Problem]) -> tuple[int, bool, int]:
    right_type = not any(each.error["type"].endswith(("_type", "_parsing")) for each in branch)
    literal = any(each.error["type"] == "literal_error" for each in branch)
    return max(len(each.place) for each in branch), right_type and not literal, -len(branch)


def _written(place: _Place) -> str:
    text = ""
    for at, part in enumerate(place):
        if part == _KEY:
            text += ", as a name"
        elif isinstance(part, int) and place[at + 1 : at + 2] != (_KEY,):
            text += f", item {part + 1}"
        else:
            text += f".{part}"
    return text.lstrip(".,").lstrip()


def _said(errors: Sequence[ErrorDetails]) -> str:
    first = errors[0]
    if first["type"] == "value_error":
        return first["msg"].removeprefix("Value error, ")
    if first["type"] == "missing":
        return "is required."
    if wanted := dict.fromkeys(filter(None, map(_wanted, errors))):
        return f"should be {' or '.join(wanted)}, not {_shown(first['input'])}."
    return f"cannot be {_shown(first['input'])}."


def _wanted(error: ErrorDetails) -> str:
    words = next((words for start, words in _WANTED.items() if error["type"].startswith(start)), "")
    return words.format(**error.get("ctx", {})).replace("False", "false").replace("True", "true")


def _shown(value: Any) -> str:
    """As YAML has it, and briefly."""
    if value is None:
        return "empty"
    if isinstance(value, list | tuple | set):
        text = f"[{', '.join(map(_shown, value))}]"
    elif isinstance(value, dict):
        text = "{" + ", ".join(f"{key}: {_shown(each)}" for key, each in value.items()) + "}"
    else:
        text = repr(value) if isinstance(value, str) else str(value).lower()
    return text if len(text) <= 60 else f"{text[:57]}..."

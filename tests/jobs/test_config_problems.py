"""Whatever is put under whatever key, the error names that key in the config's own words."""

import datetime
import inspect
import re
import typing
from pathlib import Path

import pytest
from pydantic import TypeAdapter, ValidationError

from credit_models.kinds import KINDS, model_class
from scorehouse.jobs.config.loading import parse_config
from scorehouse.jobs.config.portfolio import Config
from scorehouse.jobs.config.problems import problems_in
from scorehouse.jobs.config.section import Section
from scorehouse.jobs.errors import UsageError

LEAST = "history: {path: a.csv}\ntarget: {column: y, bad: [1]}\n"
WRONG = [
    *(None, True, -1, 0.5, 10**9, float("nan"), "", "x", "a/\0", "Europe", "~nobody-at-all/x"),
    *(datetime.date(2026, 1, 1), [], ["x"], [None], [1, [2]], [[1], [[2]]], [{"x": 1}], {}),
    *({"x": None}, {"x": [1, "y", 3]}, {"x": {"y": [[]]}}, {7: 1}, {(1, 2): 1}),
]
INSIDES = re.compile(
    r"\w\[|\[key\]|function-|constrained|pydantic|Input |instance|Value error|valid |pattern|cannot be \W"
    r"|\b(None|False|True|str|float|int|bool|dict|tuple)\b"
)


def places(section, path=()):
    for name, field in section.model_fields.items():
        yield (*path, name)
        within = {dict: ["age"], list: [0]}.get(typing.get_origin(field.annotation), [])
        for kind in typing.get_args(field.annotation) or [field.annotation]:
            if isinstance(kind, type) and issubclass(kind, Section):
                yield from places(kind, (*path, name, *within))


def test_every_key_with_every_wrong_value():
    refused = set()
    for place in places(Config):
        for value in WRONG:
            content = {
                "history": {"path": "a"},
                "target": {"column": "y", "bad": [1]},
                "columns": {"age": {}},
                "decision": {"rules": [{"name": "a", "when": "age < 18", "then": "refuse"}]}
                if 0 in place
                else {},
            }
            section = content
            for key in place[:-1]:
                section = section[key] if key == 0 else section.setdefault(key, {})
            section[place[-1]] = value
            try:
                Config.model_validate(content)
            except ValidationError as error:
                said = problems_in(error)
                assert not INSIDES.search(said), (place, value, said)
                named = (
                    ".*".join(str(key) for key in place if key != 0)
                    if 0 in place
                    else re.escape(".".join(place))
                )
                if any(re.match(named, line.strip()) for line in said.splitlines()):
                    refused.add(place)
    assert refused == set(places(Config))


@pytest.mark.parametrize("kind", KINDS)
def test_every_option_of_a_model_with_every_wrong_value(kind):
    said = set()
    for name, option in inspect.signature(model_class(kind), eval_str=True).parameters.items():
        adapter = TypeAdapter(option.annotation)
        for value in WRONG:
            try:
                adapter.validate_python(value)
            except ValidationError as error:
                said.add((name, problems_in(error)))
    assert said
    assert [each for each in said if INSIDES.search(each[1])] == []


@pytest.mark.parametrize(
    ("text", "said"),
    [
        ("columns: {age: {bins: [25, 40, x]}}", "columns.age.bins, item 3: should be a number, not 'x'."),
        (
            "columns: {home: {type: category, bins: [[own], [rent], free]}}",
            "columns.home.bins, item 3: should be a list, as in [a, b], not 'free'.",
        ),
        ("columns: {str: {max_bins: 50}}", "columns.str.max_bins: should be at most 30, not 50."),
        ("columns: {a: {}}\nage_column: [[a]]", "age_column, item 1: should be text, not ['a']."),
        (
            "columns: {a: {}}\nholdout: 0.2",
            "holdout: should be keys with values, as in {key: value}, not 0.2.",
        ),
        ("", "columns: is required."),
        ("columns: {a: {}}\ncolumns: {b: {}}", 'line 4: found duplicate key "columns".'),
        ("columns: {a: {}\nkey: b", "What it belongs to starts on line 3."),
        ("columns: {a: {}}\nkey: 2026-02-30", "impossible: day is out of range for month."),
        ("columns: {a: {}}\ngrades: {A: 600, B: 620, C: 0}", "in falling order and ending with 0."),
    ],
)
def test_the_words(text, said):
    with pytest.raises(UsageError) as refusal:
        parse_config(LEAST + text, Path("scorehouse.yaml"))
    assert str(refusal.value).endswith(f" {said}")
    assert "\n" not in str(refusal.value)

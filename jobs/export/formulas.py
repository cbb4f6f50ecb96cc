"""A row's arithmetic as plain data, so that SQL and PMML are written from one account of it."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Literal, TypeAlias


@dataclass(frozen=True)
class Ref:
    name: str


@dataclass(frozen=True)
class Call:
    """A function, by its name in PMML."""

    function: str
    arguments: tuple["Formula", ...]


@dataclass(frozen=True)
class Test:
    """All but `missing` fail on a missing value."""

    subject: "Formula"
    operator: Literal["missing", "present", "=", "<>", "<", "<=", ">", ">=", "in", "not in"]
    operands: tuple["Formula", ...] = ()


@dataclass(frozen=True)
class Joined:
    joint: Literal["and", "or"]
    conditions: tuple["Condition", ...]


@dataclass(frozen=True)
class Ladder:
    """The result of the first step whose condition holds."""

    steps: Sequence[tuple["Condition", "Formula"]]
    otherwise: "Formula"


@dataclass(frozen=True)
class Stage:
    """Formulas by name, which read only earlier stages. A `tabular` one is laid out for people to read."""

    name: str
    formulas: dict[str, "Formula"]
    comment: str = ""
    tabular: bool = False


Condition: TypeAlias = Test | Joined
Formula: TypeAlias = float | str | Ref | Call | Ladder | None


def call(function: str, *arguments: Formula) -> Call:
    return Call(function, arguments)


def clipped(formula: Formula, low: float, high: float) -> Call:
    return call("min", call("max", formula, low), high)


def ladder(steps: Sequence[tuple[Condition | None, Formula]], otherwise: Formula) -> Formula:
    """Without the steps that have no condition."""
    kept = [(condition, result) for condition, result in steps if condition]
    return Ladder(kept, otherwise) if kept else otherwise


def joined(joint: Literal["and", "or"], *conditions: Condition | None) -> Condition | None:
    kept = tuple(filter(None, conditions))
    return Joined(joint, kept) if len(kept) > 1 else next(iter(kept), None)


def among(subject: Formula, values: Sequence[float]) -> Condition | None:
    """NaN stands for a missing value."""
    known = tuple(float(each) for each in values if each == each)
    missing = Test(subject, "missing") if len(known) < len(values) else None
    return joined("or", missing, Test(subject, "in", known) if known else None)


def parts_of(whole: Formula | Condition) -> Iterator[Formula | Condition]:
    yield whole
    inner: Sequence[Formula | Condition] = ()
    match whole:
        case Call():
            inner = whole.arguments
        case Test():
            inner = (whole.subject, *whole.operands)
        case Joined():
            inner = whole.conditions
        case Ladder():
            inner = [*(each for step in whole.steps for each in step), whole.otherwise]
    for each in inner:
        yield from parts_of(each)

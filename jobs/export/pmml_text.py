"""Formulas as PMML's expressions and predicates."""

import re
from typing import Any
from xml.etree.ElementTree import Element

from credit_models.binning.labels import number_label
from scorehouse.jobs.errors import UsageError
from scorehouse.jobs.export.formulas import Call, Condition, Formula, Joined, Ladder, Ref, call

_OPERATORS = {
    "missing": "isMissing",
    "present": "isNotMissing",
    "=": "equal",
    "<>": "notEqual",
    "<": "lessThan",
    "<=": "lessOrEqual",
    ">": "greaterThan",
    ">=": "greaterOrEqual",
    "in": "isIn",
    "not in": "isNotIn",
}


def element(tag: str, /, *children: Element, text: Any = None, **attributes: Any) -> Element:
    made = Element(tag, {name: _written(value) for name, value in attributes.items()})
    made.extend(children)
    made.text = None if text is None else _written(text)
    return made


def _written(value: Any) -> str:
    if not isinstance(value, str):
        return number_label(value)
    if re.search("[\x00-\x08\x0b-\x1f\ufffe\uffff]", value):
        raise UsageError(f"{value!r} holds a control character, which XML cannot. Use `--format sql`.")
    return value


def typed(is_text: bool) -> dict[str, str]:
    return (
        {"optype": "categorical", "dataType": "string"}
        if is_text
        else {"optype": "continuous", "dataType": "double"}
    )


def expression(formula: Formula) -> Element:
    match formula:
        case None:
            return element("Constant", missing="true")
        case Ref(name):
            return element("FieldRef", field=name)
        case Call("real", (Ladder(steps, otherwise),)):
            return _halved([(test, call("real", each)) for test, each in steps], call("real", otherwise))
        case Call("real", (inner,)):
            return element("Constant", text=inner, dataType="float")
        case Call("double", (inner,)):
            return expression(inner)
        case Call(function, arguments):
            return element("Apply", *map(expression, arguments), function=function)
        case Ladder(steps, otherwise):
            return _halved(list(steps), otherwise)
    return element("Constant", text=formula, dataType=typed(isinstance(formula, str))["dataType"])


def _halved(steps: list[tuple[Condition, Formula]], otherwise: Formula) -> Element:
    """A long ladder is split in two, since parsers limit how deep elements may nest."""
    if len(steps) > 16:
        first, rest = steps[: len(steps) // 2], steps[len(steps) // 2 :]
        any_first = _holds(Joined("or", tuple(condition for condition, _ in first)))
        return element(
            "Apply", any_first, _halved(first[:-1], first[-1][1]), _halved(rest, otherwise), function="if"
        )
    made = expression(otherwise)
    for condition, result in reversed(steps):
        made = element("Apply", _holds(condition), expression(result), made, function="if")
    return made


def _holds(condition: Condition) -> Element:
    if isinstance(condition, Joined):
        parts = list(map(_holds, condition.conditions))
        return element("Apply", *parts, function=condition.joint) if len(parts) > 1 else parts[0]
    on_missing = {} if condition.operator in ("missing", "present") else {"mapMissingTo": "false"}
    arguments = map(expression, (condition.subject, *condition.operands))
    return element("Apply", *arguments, function=_OPERATORS[condition.operator], **on_missing)


def predicate(condition: Condition | None) -> Element:
    """For a condition on fields and constants alone. None always holds."""
    if condition is None:
        return element("True")
    if isinstance(condition, Joined):
        return element(
            "CompoundPredicate", *map(predicate, condition.conditions), booleanOperator=condition.joint
        )
    assert isinstance(condition.subject, Ref)
    name, operator, operands = condition.subject.name, _OPERATORS[condition.operator], condition.operands
    if not condition.operator.endswith("in"):
        return element(
            "SimplePredicate", field=name, operator=operator, **({"value": operands[0]} if operands else {})
        )
    if any(isinstance(each, str) and re.search(r'["\\]', each) for each in operands):
        # Evaluators do not agree on how an array escapes these.
        equal = [element("SimplePredicate", field=name, operator="equal", value=each) for each in operands]
        return element("CompoundPredicate", *equal, element("False"), booleanOperator="or")
    is_text = isinstance(operands[0], str)
    listed = " ".join(f'"{each}"' if is_text else _written(each) for each in operands)
    array = element("Array", text=listed, type="string" if is_text else "real", n=len(operands))
    return element("SimpleSetPredicate", array, field=name, booleanOperator=operator)

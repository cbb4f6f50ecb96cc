"""Boosted trees as PMML. A row that a safeguard governs is scored by functions that call the trees again."""

from collections.abc import Mapping
from xml.etree.ElementTree import Element

from scorehouse.jobs.export.formulas import (
    Call,
    Condition,
    Formula,
    Ladder,
    Ref,
    Test,
    call,
    joined,
    ladder,
    parts_of,
)
from scorehouse.jobs.export.pmml_text import element, expression, predicate, typed
from scorehouse.jobs.export.tree_formulas import AppliedTrees, logistic

_SO_FAR = Ref("__so_far")
# Parsers limit how deep elements may nest.
_TREES_A_FUNCTION = 40


def segmentation(trees: AppliedTrees) -> Element:
    segments = []
    for number, tree in enumerate([trees.base, *trees.trees]):
        read = dict.fromkeys(each.name for each in parts_of(tree) if isinstance(each, Ref))
        schema = element("MiningSchema", *(element("MiningField", name=name) for name in read))
        model = element("TreeModel", schema, _node(None, tree), functionName="regression")
        segments.append(element("Segment", element("True"), model, id=number))
    return element("Segmentation", *segments, multipleModelMethod="sum")


def _node(condition: Condition | None, below: Formula) -> Element:
    if not isinstance(below, Ladder):
        return element("Node", predicate(condition), score=below)
    children = (_node(*step) for step in [*below.steps, (None, below.otherwise)])
    return element("Node", predicate(condition), *children)


class Safeguards:
    """`functions` are to be defined in this order. Each takes every feature, and builds on the one before."""

    def __init__(self, trees: AppliedTrees) -> None:
        self.trees, self.functions, self.last = trees, list[Element](), ""
        conditions = [
            *map(trees.is_neutral, trees.neutral),
            *(Test(trees.refs[at], "missing") for at in trees.strict),
            *map(trees.is_elderly, trees.younger),
        ]
        self.applies = joined("or", *conditions)
        if not self.applies:
            return
        self._define_trees()
        self._define("learned_pd", logistic(self._call("trees")))
        for at, younger in trees.younger.items():
            lowest = call("min", *(self._call(self.last, {at: age}) for age in [trees.own_age(at), *younger]))
            self._define(
                f"age_rule_{at + 1}", ladder([(trees.is_elderly(at), lowest)], self._call(self.last))
            )
        if trees.strict:
            self._worst_values()
        if trees.neutral:
            shares = []
            for share, values in trees.typical:
                changed = {
                    at: ladder([(trees.is_neutral(at), value)], trees.refs[at])
                    for at, value in values.items()
                }
                shares.append(call("*", share, self._call(self.last, changed)))
            neutral = joined("or", *map(trees.is_neutral, trees.neutral))
            self._define(
                "neutral_values", ladder([(neutral, call("sum", 0, *shares))], self._call(self.last))
            )

    def pd(self, summed: Ref) -> Formula:
        """`summed` is the sum of the trees for the row as it stands."""
        return ladder([(self.applies, self._call(self.last))], logistic(summed))

    def _define_trees(self) -> None:
        """Added up in float32 and in order, as XGBoost does."""
        trees, total = self.trees.trees, call("real", self.trees.base)
        for start in range(0, len(trees), _TREES_A_FUNCTION):
            added: Formula = _SO_FAR
            for tree in trees[start : start + _TREES_A_FUNCTION]:
                added = call("+", added, call("real", tree))
            self._define(f"trees_from_{start + 1}", added, _SO_FAR)
            total = self._call(self.last, None, total)
        self._define("trees", total)

    def _call(self, function: str, changed: Mapping[int, Formula] | None = None, *more: Formula) -> Call:
        return call(
            function, *((changed or {}).get(at, ref) for at, ref in enumerate(self.trees.refs)), *more
        )

    def _define(self, name: str, formula: Formula, *more: Ref) -> None:
        single = {"optype": "continuous", "dataType": "float"}
        parameters = (
            element("ParameterField", name=ref.name, **(single if ref == _SO_FAR else typed(False)))
            for ref in (*self.trees.refs, *more)
        )
        kind = single if _SO_FAR in more else typed(False)
        self.functions.append(element("DefineFunction", *parameters, expression(formula), name=name, **kind))
        self.last = name

    def _worst_values(self) -> None:
        """The gaps are filled one by one, each beside the last candidate of those that are still to come."""
        trees, then, strict, highest = self.trees, self.last, self.trees.strict, Ref("__highest")
        gaps = {at: Test(trees.refs[at], "missing") for at in strict}
        order = list(strict)
        for place, at in reversed(list(enumerate(order))):
            later: dict[int, Formula] = {
                other: ladder([(gaps[other], strict[other][-1])], trees.refs[other])
                for other in order[place + 1 :]
            }
            # An age that was itself a gap is probed at the value that it got.
            probe = later | {age: value for age, value in trees.probing.items() if age not in order[:place]}
            risks = [self._call("trees", probe | {at: value}) for value in strict[at]]
            steps = [
                (Test(risk, ">=", (highest,)), value) for risk, value in zip(risks, strict[at], strict=True)
            ]
            self._define(f"riskiest_{at + 1}", ladder(steps[:-1], strict[at][-1]), highest)
            filled = ladder([(gaps[at], self._call(self.last, None, call("max", *risks)))], trees.refs[at])
            self._define(f"worst_value_{at + 1}", self._call(then, {at: filled}))
            then = self.last

"""A version's columns, derived columns and rules as formulas, for PMML, which has no SQL."""

from collections.abc import Sequence
from typing import Any

import sqlglot
from sqlglot import exp

from credit_models.features import FALSE_WORDS, TRUE_WORDS, ZERO_FRACTION, Feature
from credit_models.scoring.rules import Rule
from scorehouse.jobs.config.expressions import name_key
from scorehouse.jobs.config.schema import Schema
from scorehouse.jobs.errors import UsageError
from scorehouse.jobs.export.card_formulas import Inputs
from scorehouse.jobs.export.formulas import Condition, Formula, Joined, Ref, Test, call, ladder
from scorehouse.jobs.export.outcomes import rule_truth
from scorehouse.jobs.export.pmml_letters import Letters
from scorehouse.jobs.export.reading import folded
from scorehouse.jobs.expressions.terms import NUMBERS, TEXTS, Term, Untranslatable
from scorehouse.jobs.expressions.translation import translate
from scorehouse.jobs.ingest.computed import KINDS

# Each comparison, and its opposite.
_COMPARISONS: dict[type, Any] = {
    exp.EQ: ("=", "<>"),
    exp.NEQ: ("<>", "="),
    exp.LT: ("<", ">="),
    exp.LTE: ("<=", ">"),
    exp.GT: (">", "<="),
    exp.GTE: (">=", "<"),
}
_BINARY: dict[type, str] = {exp.Add: "+", exp.Sub: "-", exp.Mul: "*"}
_UNARY: dict[type, str] = {exp.Abs: "abs", exp.Lower: "lowercase", exp.Upper: "uppercase"}
_CONDITIONS = (exp.Predicate, exp.Connector, exp.Not)


class Fields:
    """`formulas` are the derived fields, in order. `texts` names those of them that hold text."""

    def __init__(self, schema: Schema, features: Sequence[Feature], rules: Sequence[Rule]) -> None:
        self.formulas, self.texts, self.refs = dict[str, Formula](), set[str](), dict[str, Ref]()
        self.terms = {name_key(name): Term(name, KINDS[kind]) for name, kind in schema.types.items()}
        words = [*schema.missing_values, *schema.derived.values(), *(rule.when for rule in rules)]
        words += (
            word
            for each in features
            for word in (*each.categories, *(TRUE_WORDS + FALSE_WORDS) * each.yes_or_no)
        )
        self.letters = Letters(words)
        for name, kind in schema.read.items():
            if kind == "date":
                raise UsageError(f"The PMML cannot compute with the date {name!r}. Use `--format sql`.")
            self.refs[name_key(name)] = Ref(name) if kind == "numeric" else self._read(schema, name)
        logarithms = set[str]()
        for name, expression in schema.derived.items():
            formula, gives = self._translated(expression, f"The derived column {name!r}", schema.types[name])
            self.refs[name_key(name)] = self._add(name, formula, schema.types[name] != "numeric")
            if gives == "logarithm":
                logarithms.add(name)
                self.terms[name_key(name)] = Term(name, "logarithm")
        for position, rule in enumerate(rules):
            truth = self._translated(rule.when, f"The rule {rule.name!r}", "truth")[0]
            self._add(rule_truth(position).name, truth, False)
        refs = {each.name: self.refs[name_key(each.name)] for each in features}
        for each in features:
            if each.categorical:
                key = self.letters.key(label := refs[each.name])
                key = ladder([(Test(label, "missing"), None), (Test(key, "=", ("",)), None)], key)
                refs[each.name] = self._add(f"key({each.name})", key, True)
        self.inputs = Inputs(refs, folded, logarithms)

    def _add(self, name: str, formula: Formula, is_text: bool) -> Ref:
        self.formulas[name] = formula
        self.texts.update([name] * is_text)
        return Ref(name)

    def _read(self, schema: Schema, name: str) -> Ref:
        text = self.letters.tidied(Ref(name))
        blanks = tuple(dict.fromkeys(["", *(each.strip().lower() for each in schema.missing_in(name))]))
        label: Formula = text if schema.types[name] == "text" else call("replace", text, ZERO_FRACTION, "$1")
        if schema.types[name] == "boolean":
            word = call("lowercase", label)
            label = ladder(
                [(Test(word, "in", TRUE_WORDS), "true"), (Test(word, "in", FALSE_WORDS), "false")], None
            )
        steps = [(Test(Ref(name), "missing"), None), (Test(call("lowercase", text), "in", blanks), None)]
        return self._add(f"read({name})", ladder(steps, label), True)

    def _translated(self, expression: str, what: str, wanted: str) -> tuple[Formula, str]:
        try:
            # The SQL's translation checks that the kinds of values agree.
            kind, tree = translate(expression, self.terms).kind, sqlglot.parse_one(expression, read="spark")
            if wanted in ("numeric", "truth") and kind in ("boolean", "flag"):
                return self._as_number(tree), kind
            fitting = {"numeric": (*NUMBERS, "logarithm"), "truth": (), "boolean": ("boolean", "flag")}
            if kind not in fitting.get(wanted, (*TEXTS, "boolean")):
                raise Untranslatable(f"it gives a value of the kind {kind}")
            return self._value(tree), kind
        except Untranslatable as error:
            raise UsageError(
                f"{what} ({expression}) cannot be written in PMML: {error}. Use `--format sql`, or rewrite it."
            ) from error

    def _as_number(self, node: exp.Expr) -> Formula:
        return ladder([(self._is(node, True), 1), (self._is(node, False), 0)], None)

    def _value(self, node: exp.Expr) -> Formula:
        """A condition's is the text true or false, as a boolean column's is."""
        value = self._value
        match node:
            case exp.Paren():
                return value(node.this)
            case exp.Column():
                return self.refs[name_key(node.name)]
            case exp.Null():
                return None
            case exp.Boolean():
                return str(node.this).lower()
            case exp.Literal():
                return node.name if node.is_string else float(node.name)
            case exp.Neg():
                return -inner if isinstance(inner := value(node.this), float) else call("-", 0, inner)
            case exp.Div() | exp.SafeDivide():
                divisor = value(node.expression)
                return ladder([(Test(divisor, "<>", (0,)), call("/", value(node.this), divisor))], None)
            case exp.Ln() | exp.Sqrt():
                test = Test(inner := value(node.this), ">" if isinstance(node, exp.Ln) else ">=", (0,))
                return ladder([(test, call(node.key, inner))], None)
            case exp.Log() if not node.expression or node.this.sql() == "10":
                inner = value(node.expression or node.this)
                return ladder(
                    [(Test(inner, ">", (0,)), call("log10" if node.expression else "ln", inner))], None
                )
            case exp.Coalesce():
                *others, last = map(value, [node.this, *node.expressions])
                return ladder([(Test(each, "present"), each) for each in others], last)
            case exp.Greatest() | exp.Least():
                return call(
                    "max" if isinstance(node, exp.Greatest) else "min",
                    *map(value, [node.this, *node.expressions]),
                )
            case exp.Nullif():
                return ladder(
                    [(Test(value(node.this), "=", (value(node.expression),)), None)], value(node.this)
                )
            case exp.If() | exp.Case():
                branches = node.args.get("ifs", [node])
                subject = node.this if isinstance(node, exp.Case) else None
                tests = (
                    exp.EQ(this=subject.copy(), expression=each.this.copy()) if subject else each.this
                    for each in branches
                )
                steps = [
                    (self._is(test, True), value(each.args["true"]))
                    for test, each in zip(tests, branches, strict=True)
                ]
                return ladder(steps, value(node.args.get("default") or node.args.get("false") or exp.Null()))
            case exp.Cast() if node.to.is_type("int", "bigint", "double") and self._is_condition(node.this):
                return self._as_number(node.this)
            case exp.Cast() if node.to.is_type("double") and self._kind(node.this) in NUMBERS:
                return value(node.this)
        if type(node) in _BINARY:
            return call(_BINARY[type(node)], value(node.this), value(node.expression))
        if type(node) in _UNARY:
            return _of(_UNARY[type(node)], value(node.this))
        if isinstance(node, _CONDITIONS):
            return ladder([(self._is(node, True), "true"), (self._is(node, False), "false")], None)
        raise Untranslatable(f"{node.sql('spark')} has no exact counterpart")

    def _kind(self, node: exp.Expr) -> str:
        # Spark's `lower` translates only beside a constant, so it has no kind of its own.
        return (
            "text"
            if isinstance(node, exp.Lower | exp.Upper)
            else translate(node.sql("spark"), self.terms).kind
        )

    def _is_condition(self, node: exp.Expr) -> bool:
        return self._kind(node) in ("boolean", "flag")

    def _is(self, node: exp.Expr, wanted: bool) -> Condition:
        """That the condition is true, or that it is false. For want of a value, it may be neither."""
        value, whole = self._value, exp.And if wanted else exp.Or
        match node:
            case exp.Paren():
                return self._is(node.this, wanted)
            case exp.Not():
                return self._is(node.this, not wanted)
            case exp.And() | exp.Or():
                sides = tuple(self._is(each, wanted) for each in (node.this, node.expression))
                return Joined("and" if isinstance(node, whole) else "or", sides)
            case exp.Is() if isinstance(node.expression, exp.Null):
                return Test(
                    value(node.this), "missing" if wanted != bool(node.args.get("negate")) else "present"
                )
            case exp.Between():
                ends = zip((">=", "<=") if wanted else ("<", ">"), ("low", "high"), strict=True)
                tests = (Test(value(node.this), way, (value(node.args[end]),)) for way, end in ends)  # type: ignore[arg-type]
                return Joined("and" if wanted else "or", tuple(tests))
            case exp.In() if node.expressions:
                each_one = (
                    Test(value(node.this), "=" if wanted else "<>", (value(each),))
                    for each in node.expressions
                )
                return Joined("or" if wanted else "and", tuple(each_one))
        if type(node) in _COMPARISONS:
            return Test(value(node.this), _COMPARISONS[type(node)][not wanted], (value(node.expression),))
        if isinstance(node, _CONDITIONS):
            raise Untranslatable(f"{node.sql('spark')} has no exact counterpart")
        return Test(value(node), "=", (str(wanted).lower(),))


def _of(function: str, value: Formula) -> Formula:
    """PMML's functions of one value are not defined for a missing one."""
    return ladder([(Test(value, "present"), call(function, value))], None)

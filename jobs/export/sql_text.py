"""Formulas as SQL, laid out for people. They use only what every engine spells alike, but for names and texts."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cache

from scorehouse.jobs.export.formulas import Call, Condition, Formula, Joined, Ladder, Ref, Stage
from scorehouse.jobs.expressions.dialects import Dialect, identifier, number, render, string

_FUNCTIONS = {"min": "LEAST", "max": "GREATEST"}


@cache
def _spelt(sql: str, dialect: Dialect) -> str:
    return on_one_line(render(sql, dialect))


def on_one_line(rendered: str) -> str:
    """No text holds a line break, since `string` writes those by number."""
    return re.sub(r"\n *", " ", re.sub(r"(?<=\()\n *|\n *(?=\))", "", rendered))


@dataclass
class Script:
    """A chain of named SELECTs in the dialect, each on the one before."""

    dialect: Dialect
    last: str
    parts: list[str] = field(default_factory=list)

    def add(
        self, name: str, columns: Sequence[str], rest: str = "", comment: str = "", tall: bool = False
    ) -> None:
        # Without this fence, PostgreSQL works a column out again for each use.
        rest = " ".join(filter(None, [f"FROM {self.last}", rest, "OFFSET 0" * (self.dialect == "postgres")]))
        listed = "\n  SELECT " + ",\n    ".join(columns) + "\n  " if tall else f"SELECT {', '.join(columns)} "
        self.parts.append(
            f"\n-- {comment}\n" * bool(comment) + f"{name} AS ({listed}{rest}" + "\n" * tall + ")"
        )
        self.last = name

    def stage(self, stage: Stage) -> None:
        indent = 4 if stage.tabular else None
        columns = [f"{self.formula(formula, indent)} AS {name}" for name, formula in stage.formulas.items()]
        self.add(
            stage.name, ["*", *columns], comment=stage.comment, tall=stage.tabular or bool(stage.comment)
        )

    def table(self, name: str, columns: Sequence[str], rows: Sequence[Sequence[Formula]]) -> None:
        """A table of constants beside the chain."""
        values = ", ".join(f"({', '.join(map(self.formula, row))})" for row in rows)
        self.parts.append(f"{name} AS (SELECT * FROM (VALUES {values}) AS {name}({', '.join(columns)}))")

    def formula(self, formula: Formula, indent: int | None = None) -> str:
        """With an `indent`, a ladder has a line for each step."""
        match formula:
            case None:
                return "NULL"
            case str():
                return _spelt(string(formula), self.dialect)
            case Ref(name):
                return name if re.fullmatch(r"__[a-z_0-9]+", name) else _spelt(identifier(name), self.dialect)
            case Call():
                return self._call(formula)
            case Ladder(steps, otherwise):
                gap, end = (" ", " ") if indent is None else ("\n" + " " * (indent + 2), "\n" + " " * indent)
                while isinstance(otherwise, Ladder):
                    steps, otherwise = [*steps, *otherwise.steps], otherwise.otherwise
                lines = [f"WHEN {self.condition(test)} THEN {self.formula(result)}" for test, result in steps]
                return gap.join(["CASE", *lines, f"ELSE {self.formula(otherwise)}"]) + f"{end}END"
        return str(int(formula)) if formula % 1 == 0 and abs(formula) < 1e9 else number(formula)

    def _call(self, formula: Call) -> str:
        name, arguments = formula.function, list(map(self.formula, formula.arguments))
        if name in ("double", "real"):
            precision = " PRECISION" * (name == "double" and self.dialect == "postgres")
            return f"CAST({arguments[0]} AS {name.upper()}{precision})"
        if name in ("sum", "+", "-", "*", "/"):
            return "(" + f" {name.replace('sum', '+')} ".join(arguments) + ")"
        return f"{_FUNCTIONS.get(name, name.upper())}({', '.join(arguments)})"

    def condition(self, condition: Condition) -> str:
        if isinstance(condition, Joined):
            return "(" + f" {condition.joint.upper()} ".join(map(self.condition, condition.conditions)) + ")"
        subject, operands = self.formula(condition.subject), ", ".join(map(self.formula, condition.operands))
        if condition.operator in ("missing", "present"):
            return f"{subject} IS {'NULL' if condition.operator == 'missing' else 'NOT NULL'}"
        listed = condition.operator.endswith("in")
        if (
            self.dialect == "duckdb"
            and len(condition.operands) > 4
            and isinstance(condition.operands[0], float)
        ):
            # DuckDB would make a join of each long IN list, and trees have hundreds.
            return f"{condition.operator.removesuffix('in').upper()}LIST_CONTAINS([{operands}], {subject})"
        return f"{subject} {condition.operator.upper()} {f'({operands})' if listed else operands}"

"""The steps of the SQL that give boosted trees' PD. A safeguard joins a row to each value that it tries."""

from collections.abc import Mapping, Sequence

from scorehouse.jobs.export.card_formulas import Inputs
from scorehouse.jobs.export.formulas import Condition, Formula, Ref, Test, call, joined, ladder
from scorehouse.jobs.export.sql_text import Script
from scorehouse.jobs.export.tree_formulas import RAW, AppliedTrees, logistic

# Engines limit how deep an expression may be.
_TREES_A_STEP = 20
_TRIED, _SHARE, _COPY = Ref("__tried"), "__share", "__copy"


class TreeSteps:
    """`kept` are the columns that go through unchanged, of which the first is the key."""

    def __init__(self, script: Script, trees: AppliedTrees, kept: Sequence[str]) -> None:
        self.script, self.trees, self.kept = script, trees, list(kept)

    def write(self, inputs: Inputs) -> None:
        script, trees, own = self.script, self.trees, list(self.kept)
        columns = [f"{script.formula(each)} AS {name}" for name, each in trees.encoded(inputs).items()]
        script.add(
            "encoded", [*own, *columns], comment="The trees' inputs. A category is its code.", tall=True
        )
        if trees.neutral:
            self._average_applicants()
        if trees.strict:
            self._worst_values()
        for position, younger in trees.younger.items():
            elderly, ref = trees.is_elderly(position), trees.refs[position]
            own_age = ladder([(Test(_TRIED, "missing"), trees.own_age(position))], _TRIED)
            rest = self._joined(f"ages_{position + 1}", elderly, [None, *younger])
            comment = (
                "The age rule: an elderly applicant gets the lowest PD of their own and every younger age."
            )
            self._select(f"aged_{position + 1}", {position: ladder([(elderly, own_age)], ref)}, rest, comment)
        margin = self._forest("trees")
        script.add(
            "learned", [*self.kept, f"{script.formula(logistic(call('double', margin)))} AS {RAW.name}"]
        )
        if trees.younger:
            script.add(
                "favoured", [*self.kept, f"MIN(__raw) AS {RAW.name}"], f"GROUP BY {', '.join(self.kept)}"
            )
        if trees.neutral:
            script.add(
                "averaged", [*own, f"SUM({_SHARE} * __raw) AS {RAW.name}"], f"GROUP BY {', '.join(own)}"
            )

    def _select(
        self,
        name: str,
        changed: Mapping[int, Formula],
        rest: str = "",
        comment: str = "",
        more: Sequence[str] = (),
    ) -> None:
        values = [
            f"{self.script.formula(changed[at])} AS {ref.name}" if at in changed else ref.name
            for at, ref in enumerate(self.trees.refs)
        ]
        self.script.add(name, [*self.kept, *values, *more], rest, comment)

    def _on(self, table: str, condition: Condition | None) -> str:
        return f"JOIN {table} ON __wanted = {self.script.formula(ladder([(condition, 1)], 0))}"

    def _joined(self, table: str, condition: Condition | None, candidates: Sequence[float | None]) -> str:
        """A row that meets the condition is joined to each candidate, and any other to one blank."""
        rows = [(at > 0, at, call("double", each)) for at, each in enumerate([None, *candidates])]
        self.script.table(table, ["__wanted", "__order", _TRIED.name], rows)
        return self._on(table, condition)

    def _average_applicants(self) -> None:
        trees, typical = self.trees, {at: Ref(f"__typical_{at + 1}") for at in self.trees.neutral}
        shares = [(1.0, dict.fromkeys(typical)), *trees.typical]
        rows: list[Sequence[Formula]] = [
            (at > 0, at, *(call("double", each) for each in (share, *values.values())))
            for at, (share, values) in enumerate(shares)
        ]
        self.script.table(
            "shares", ["__wanted", _COPY, _SHARE, *(ref.name for ref in typical.values())], rows
        )
        self.kept += [_COPY, _SHARE]
        self._select(
            "neutral",
            {at: ladder([(trees.is_neutral(at), ref)], trees.refs[at]) for at, ref in typical.items()},
            self._on("shares", joined("or", *map(trees.is_neutral, typical))),
            "A value that training had too few loans of gets the mean PD over typical ones.",
        )

    def _worst_values(self) -> None:
        trees, script, strict = self.trees, self.script, self.trees.strict
        gaps = {at: Test(trees.refs[at], "missing") for at in strict}
        marks = {f"__gap_{at + 1}": ladder([(gap, 1)], 0) for at, gap in gaps.items()}
        # The search may go by another age, so each row's own is set aside.
        marks |= {f"__age_{at + 1}": trees.refs[at] for at in trees.probing}
        starts: dict[int, Formula] = {
            at: ladder([(gap, strict[at][-1])], trees.refs[at]) for at, gap in gaps.items()
        }
        marks |= {f"__age_{at + 1}": starts[at] for at in trees.probing if at in starts}
        self._select(
            "gaps",
            starts | {at: call("double", age) for at, age in trees.probing.items()},
            comment="Under `missing: worst`, a missing value gets the riskiest of these.",
            more=[f"{script.formula(each)} AS {name}" for name, each in marks.items()],
        )
        own, self.kept = self.kept, [*self.kept, *marks]
        for at, candidates in strict.items():
            gap, name = Test(Ref(f"__gap_{at + 1}"), "=", (1,)), f"worst_{at + 1}"
            rest = self._joined(f"{name}_values", gap, candidates)
            self._select(
                f"{name}_tried", {at: ladder([(gap, _TRIED)], trees.refs[at])}, rest, more=["__order"]
            )
            order = f"PARTITION BY {', '.join(own)} ORDER BY {self._forest(name).name} DESC, __order"
            script.add(f"{name}_ranked", ["*", f"ROW_NUMBER() OVER ({order}) AS __rank"])
            self._select(name, {}, "WHERE __rank = 1")
            if at in trees.probing:
                chosen = script.formula(ladder([(gap, trees.refs[at])], Ref(age := f"__age_{at + 1}")))
                others = [each for each in [*self.kept, *(ref.name for ref in trees.refs)] if each != age]
                script.add(f"{name}_age", [*others, f"{chosen} AS {age}"])
        self.kept = own
        self._select("filled", {at: Ref(f"__age_{at + 1}") for at in trees.probing})

    def _forest(self, name: str) -> Ref:
        """Added up in float32 and in order, as XGBoost does, so that the PD is the same to its last digit."""
        script, trees = self.script, self.trees.trees
        total: Formula = call("real", self.trees.base)
        for start in range(0, len(trees), _TREES_A_STEP):
            if start and script.dialect == "spark":
                # Spark merges the steps into one sum that is too deep to compile, unless each is read twice.
                total = call("max", total, total)
            terms = [total, *(call("real", tree) for tree in trees[start : start + _TREES_A_STEP])]
            step = f"{name}_{(end := start + len(terms) - 1)}"
            total = Ref(f"__{step}")
            added = "\n    + ".join(map(script.formula, terms))
            script.add(step, ["*", f"{added} AS __{step}"], comment=f"Trees {start + 1} to {end}.", tall=True)
        assert isinstance(total, Ref)
        return total

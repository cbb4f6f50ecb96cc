"""The stages from a score to its grade and decision, rules included, and to the reasons."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from itertools import combinations, pairwise

import numpy as np

from credit_models.scoring.policy import Policy, minimum_risk
from credit_models.scoring.reasons import REASON_COUNT
from credit_models.scoring.rules import APPROVE, REFER, Rule
from credit_models.scoring.wording import Wording
from scorehouse.jobs.errors import UsageError
from scorehouse.jobs.export.formulas import Condition, Formula, Ref, Stage, Test, call, ladder

PD, SCORE, GRADE, DECISION = map(Ref, ("__pd", "__score", "__grade", "__decision"))
_DECIDED, _HELD, _UNKNOWN, _LEAD = map(Ref, ("__decided", "__held", "__unknown", "__lead"))
# Points lost are ranked in whole millionths, and a rule's reason above any of those.
_STEPS, _FIRST = 1e6, 2e9


def rule_truth(position: int) -> Ref:
    """1, 0, or missing."""
    return Ref(f"__rule_{position + 1}")


def unless_in_default(stages: Sequence[Stage], rules: Sequence[Rule]) -> list[Stage]:
    """The stages that give the PD and the score, with those of an account in default in their place."""
    tests, certain = (
        [Test(rule_truth(at), "=", (1,)) for at, rule in enumerate(rules) if rule.in_default],
        {PD.name: 1, SCORE.name: 0},
    )

    def guarded(name: str, formula: Formula) -> Formula:
        return ladder([(test, certain[name]) for test in tests if name in certain], formula)

    return [
        replace(stage, formulas={name: guarded(name, each) for name, each in stage.formulas.items()})
        for stage in stages
    ]


def decision_stages(policy: Policy, rules: Sequence[Rule], wording: Wording) -> list[Stage]:
    grade, by_score = _grade(policy), _decision(policy)
    if not rules:
        return [Stage("decided", {GRADE.name: grade, DECISION.name: by_score}, "Grade and decision.", True)]
    none, holds = len(wording.texts), [Test(rule_truth(at), "=", (1,)) for at in range(len(rules))]
    unknown: list[tuple[Condition, Formula]] = []
    for test, rule in zip(holds, rules, strict=True):
        unknown.append((test, none))
        if rule.then != APPROVE:
            unknown.append((Test(test.subject, "missing"), wording.rules[rule.name][1]))
    decided = {
        GRADE.name: grade,
        _DECIDED.name: ladder([(test, rule.then) for test, rule in zip(holds, rules, strict=True)], by_score),
    }
    said = {
        _HELD.name: ladder(
            [(test, wording.rules[rule.name][0]) for test, rule in zip(holds, rules, strict=True)], none
        ),
        _UNKNOWN.name: ladder(unknown, none),
    }
    checked, approved = Test(_UNKNOWN, "=", (none,)), Test(_DECIDED, "=", (APPROVE,))
    referred = {
        DECISION.name: ladder([(checked, _DECIDED), (approved, REFER)], _DECIDED),
        _LEAD.name: ladder([(checked, _HELD), (approved, _UNKNOWN)], _HELD),
    }
    return [
        Stage("decided", decided, "The first rule that holds decides; failing that, the score.", True),
        Stage("rule_reasons", said, "Whoever a rule cannot be checked for is referred, and not approved."),
        Stage("referred", referred),
    ]


def _by_score(ranges: Mapping[str, tuple[int, int]]) -> Formula:
    *upper, (last, _) = sorted(ranges.items(), key=lambda each: -each[1][0])
    return ladder([(Test(SCORE, ">=", (low,)), name) for name, (low, _) in upper], last)


def _by_pd(highest: Sequence[tuple[str, float]]) -> Formula:
    return ladder([(Test(PD, "<=", (limit,)), name) for name, limit in highest[:-1]], highest[-1][0])


def _grade(policy: Policy) -> Formula:
    ranges = policy.score_ranges("grade")
    return _by_score(ranges) if ranges else _by_pd(list(policy.grades.items()))


def _decision(policy: Policy) -> Formula:
    if ranges := policy.score_ranges("decision"):
        return _by_score(ranges)
    if len(policy.costs[0]) > 2:
        raise UsageError(
            "This version's decision turns on the kind of default too, and the export gives one PD. "
            "Set `decision.cutoff`, and export the version that `scorehouse models revise` makes."
        )
    # The cheapest action can change only at a PD where two cost the same.
    gaps = (np.subtract(first, second) for first, second in combinations(policy.costs, 2))
    ends = sorted({0.0, 1.0, *(float(good / (good - bad)) for good, bad in gaps if good * bad < 0)})
    middles = np.array([(low + high) / 2 for low, high in pairwise(ends)])
    chosen = minimum_risk(np.column_stack([1 - middles, middles]), policy.costs)
    return _by_pd([(policy.actions[at], end) for at, end in zip(chosen, ends[1:], strict=True)])


def worded(place: Formula, wording: Wording, places: Sequence[int]) -> Formula:
    return ladder([(Test(place, "=", (at,)), wording.texts[at]) for at in places], None)


def rule_reason(rules: Sequence[Rule], wording: Wording) -> Formula:
    return worded(_LEAD, wording, sorted({at for rule in rules for at in wording.rules[rule.name]}))


def ranking_stages(lost: Sequence[Ref], texts: Sequence[Ref], wording: Wording, ruled: bool) -> list[Stage]:
    """They give each `reason_place`: a position among the texts, or one past them if there is no such reason.

    `lost` and `texts` are by feature. A rank has the text's place in its last digits, so the greatest names its text,
    and a tie goes to the earlier.
    """
    none = len(wording.texts)

    def rank(level: Formula, text: Ref) -> Formula:
        return call("-", call("+", call("*", level, none + 1.0), none), text)

    ranks: dict[str, Formula] = {}
    for at, (points, text) in enumerate(zip(lost, texts, strict=True), start=1):
        level = call("floor", call("+", call("*", points, _STEPS), 0.5))
        ranks[f"__rank_{at}"] = ladder([(Test(points, ">", (1 / _STEPS,)), rank(level, text))], 0)
    if ruled:
        ranks["__rank_0"], texts = (
            ladder([(Test(_LEAD, "<", (none,)), rank(_FIRST, _LEAD))], 0),
            [*texts, _LEAD],
        )
    stages = [Stage("ranked", ranks, "The four texts that lose most, each given once, after a rule's.")]
    for count in range(REASON_COUNT):
        given, best = tuple(map(reason_place, range(count))), Ref(f"__best_{count + 1}")
        left = [
            ladder([(Test(text, "in", given) if given else None, 0)], Ref(name))
            for name, text in zip(ranks, texts, strict=True)
        ]
        level = call("*", call("floor", call("/", best, none + 1.0)), none + 1.0)
        stages.append(Stage(f"best_{count + 1}", {best.name: call("double", call("max", 0, *left))}))
        stages.append(
            Stage(f"place_{count + 1}", {reason_place(count).name: call("-", none, call("-", best, level))})
        )
    return stages


def reason_place(position: int) -> Ref:
    return Ref(f"__place_{position + 1}")

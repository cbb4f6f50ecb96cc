"""How a revision's decision, rules, grades and wording differ from its parent's, in words."""

from collections.abc import Iterator, Sequence

from credit_models.scoring.policy import Policy
from credit_models.scoring.rules import Rule
from scorehouse.jobs.reports.formats import written
from scorehouse.jobs.warehouse.interface import ModelVersion
from scorehouse.jobs.warehouse.manifest import Manifest


def changes_between(parent: ModelVersion, version: ModelVersion) -> list[str]:
    before, now = _policy(parent), _policy(version)
    return [
        *(f"{name}: was {before[name]}; now {now[name]}." for name in now if before[name] != now[name]),
        *_rule_changes(parent.manifest.rules, version.manifest.rules),
        *_rewordings(parent.manifest, version.manifest),
    ]


def _policy(version: ModelVersion) -> dict[str, str]:
    policy, states = version.scorer.policy, version.manifest.states
    costs = (
        f"{action} {written(cost)} if {state}"
        for action, by_state in zip(policy.actions, policy.costs, strict=True)
        for state, cost in zip(states, by_state, strict=True)
        if cost
    )
    grades = (f"{name} to {written(highest, 'fine_percent')}" for name, highest in policy.grades.items())
    return {"Cut-off": _cutoff(policy), "Costs": ", ".join(costs), "Grades, by PD": ", ".join(grades)}


def _cutoff(policy: Policy) -> str:
    if policy.cutoff is not None:
        return str(policy.cutoff)
    lowest = policy.lowest_approved()
    return f"{'none' if lowest is None else lowest}, by lowest expected cost"


def _rule(rule: Rule) -> str:
    code = f", code {rule.code}" if rule.code else ""
    return f"{rule.then} when {rule.condition} (“{rule.reason}”{code})"


def _rule_changes(old: Sequence[Rule], new: Sequence[Rule]) -> Iterator[str]:
    before, now = ({rule.name: rule for rule in rules} for rules in (old, new))
    for name, rule in now.items():
        if name not in before:
            yield f"Rule {name} added: {_rule(rule)}."
        elif rule != before[name]:
            yield f"Rule {name}: was {_rule(before[name])}; now {_rule(rule)}."
    yield from (f"Rule {name} removed: {_rule(rule)}." for name, rule in before.items() if name not in now)
    if [name for name in before if name in now] != [name for name in now if name in before]:
        yield f"The rules are now checked in the order {', '.join(now)}."


def _rewordings(parent: Manifest, version: Manifest) -> Iterator[str]:
    for name, text in version.reasons.items():
        if text != parent.reasons[name]:
            yield f"Reason for {name}: was “{parent.reasons[name]}”; now “{text}”."
        elif name in parent.phrases and parent.phrases[name] != version.phrases[name]:
            yield f"Reason for {name}: its code, or its text for a missing value, has changed."

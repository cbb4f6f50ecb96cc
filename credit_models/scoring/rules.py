"""Rules that decide before the score does."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Self

import numpy as np

APPROVE, REFER = "approve", "refer"
HELD_FLAG, UNKNOWN_FLAG = "rule", "rule_unknown"
NO_RULE = -1


@dataclass(frozen=True)
class Rule:
    """`when` is a condition in Spark SQL, `then` the decision, and `code` that of the `reason`.

    Wherever an `in_default` rule holds, the PD is 1 and the score 0, whichever rule decides.
    `typed` is the condition as the user wrote it, where `when` was rewritten to match any letter case.
    """

    name: str
    when: str
    then: str
    reason: str
    code: str | None = None
    in_default: bool = False
    typed: str | None = field(default=None, compare=False)

    @property
    def condition(self) -> str:
        """As the user wrote it. The rule that `target.ever` implies is wrapped, so that it is never unknown."""
        when = self.typed or self.when
        wrapped = self.in_default and re.fullmatch(r"if\((.*), true, false\)", when, re.I | re.S)
        return wrapped[1] if wrapped else when

    @property
    def unknown_reason(self) -> str:
        """What an applicant is told who is referred because the rule could not be checked."""
        return f"Could not be checked: {self.reason}"


def actions_with(rules: Sequence[Rule], actions: Sequence[str]) -> list[str]:
    """A policy's actions, then those that only its rules take."""
    return list(dict.fromkeys([*actions, *(rule.then for rule in rules), *[REFER] * bool(rules)]))


@dataclass(frozen=True)
class Rulings:
    """An entry per row. `decision` is a position in `actions_with`, and the next two are positions in the rules.

    `held` is the first rule that holds. `unknown` is the first before it that would not approve, and is neither true
    nor false for want of a value. Nobody is refused on a blank, and nobody slips past a rule by leaving one: such a
    row is `referred` if it would have been approved.
    """

    decision: np.ndarray
    held: np.ndarray
    unknown: np.ndarray
    referred: np.ndarray

    @classmethod
    def of(
        cls, rules: Sequence[Rule], truths: Sequence[np.ndarray], actions: Sequence[str], by_score: np.ndarray
    ) -> Self:
        """`truths` has for each rule 1, 0 or NaN. `by_score` are the decisions without rules."""
        names, decision = actions_with(rules, actions), by_score.astype(np.int16)
        held, unknown = np.full((2, len(decision)), NO_RULE, np.int16)
        for position, (rule, truth) in enumerate(zip(rules, truths, strict=True)):
            still_open = held == NO_RULE
            holds = still_open & (truth == 1)
            held[holds], decision[holds] = position, names.index(rule.then)
            if rule.then != APPROVE:
                unknown[still_open & (unknown == NO_RULE) & np.isnan(truth)] = position
        referred = (unknown != NO_RULE) & (decision == names.index(APPROVE))
        decision[referred] = names.index(REFER)
        return cls(decision, held, unknown, referred)

    def leading(self, reasons: np.ndarray, texts: Sequence[tuple[int, int]]) -> np.ndarray:
        """The reasons with the deciding rule's first. `texts` has each rule's reason, and its `unknown_reason`."""
        rows, own = np.flatnonzero((self.held != NO_RULE) | self.referred), np.array(texts)
        first = np.where(self.referred[rows], own[self.unknown[rows], 1], own[self.held[rows], 0])[:, None]
        # A feature may be worded as the rule is, and a text is given once.
        others = np.take_along_axis(reasons[rows], np.argsort(reasons[rows] == first, kind="stable"), axis=1)
        led = reasons.copy()
        led[rows] = np.hstack([first, others[:, :-1]])
        return led

    def marks(self, rules: Sequence[Rule]) -> dict[str, np.ndarray]:
        """The rows of each flag."""
        return {
            f"{flag}:{rule.name}": positions == position
            for flag, positions in ((HELD_FLAG, self.held), (UNKNOWN_FLAG, self.unknown))
            for position, rule in enumerate(rules)
        }

    def counts(self, rules: int, by_score: np.ndarray) -> np.ndarray:
        """For each rule, the rows that it decided, of those the ones changed, and those unknown and referred."""
        changed = self.decision != by_score
        decided = np.where(self.referred, NO_RULE, self.held)
        members = (decided, decided[changed], self.unknown, self.unknown[self.referred])
        return np.column_stack([np.bincount(each + 1, minlength=rules + 1)[1:] for each in members])

"""Which of the target's values are bad, good and undecided."""

from collections.abc import Mapping, Sequence

from credit_models.features import category_key
from scorehouse.jobs.errors import DataRefused, UsageError
from scorehouse.jobs.ingest.outcome_words import may_be_bad, outcome_meaning


def place_outcomes(
    target: str, counts: dict[str, int], said: Mapping[str, Sequence[str]]
) -> dict[str, list[str]]:
    """Among several other values, one that does not speak for itself is left open, and training will ask."""
    found = ", ".join(f"{value!r} ({count:,} rows)" for value, count in counts.items()) or "no values"
    if len(counts) < 2:
        raise DataRefused(
            f"The target {target!r} has only one class or none: it holds {found}. "
            "Blanks, NA and the like count as no outcome unless given with --good or --bad, as in --good ''."
        )
    spelled = {category_key(value): value for value in counts}
    meanings: dict[str, str | None] = {}
    for meaning, values in said.items():
        for value in values:
            if category_key(value) not in spelled:
                raise UsageError(f"The target {target!r} never has the value {value!r}. It holds {found}.")
            meanings[spelled[category_key(value)]] = meaning
    others = [value for value in counts if value not in meanings]
    bad = said["bad"]
    if "good" not in meanings.values() and all(may_be_bad(value, bad) for value in others):
        suspects = (
            f" {', '.join(map(repr, others))} may mean default too; if not, use --good." if others else ""
        )
        raise UsageError(f"No value of {target!r} is left to be good, so there is only one class.{suspects}")
    alone = len(others) == 1 and "good" not in meanings.values()
    meanings |= {value: "good" if alone else outcome_meaning(value, bad) for value in others}
    return {
        name: [value for value in counts if meanings[value] == name] for name in ("bad", "good", "undecided")
    }


def outcome_notes(
    counts: dict[str, int], outcomes: Mapping[str, Sequence[str]], said_bad: Sequence[str]
) -> list[str]:
    """What to check about the values that read like a default, but were not given as one."""
    meanings = {value: name for name, values in outcomes.items() for value in values}
    advice = {
        None: "If it is one, list it under `target.bad`.",
        "bad": "It is listed under `target.bad`; move it if it is not one.",
    }
    return [
        f"{value!r} ({count:,} rows) reads like a default. "
        + advice.get(meanings.get(value), f"It is listed as {meanings.get(value)}, as you asked.")
        for value, count in counts.items()
        if may_be_bad(value, said_bad) and category_key(value) not in map(category_key, said_bad)
    ]

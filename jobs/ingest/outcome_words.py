"""What a target value says, in plain words, about how its loan ended."""

import re
from collections.abc import Collection

from credit_models.age import name_words

_BAD = (
    r"default\w*|charged? ?offs?|writ(e|ten) ?offs?|delinquen\w*|late|arrears?|overdue|past due|dpd|bad|loss(es)?"
    r"|lost|bankrupt\w*|insolven\w*|foreclos\w*|repossess\w*|collections?|fraud\w*|unpaid|non ?performing|npl"
    r"|doubtful|substandard|impaired|not (fully )?(re)?paid"
)
_NEGATION = r"(not|no|non|never|without) ?((in|a|an|been|any) )?"
_GOOD = "good|(fully )?(paid|repaid)|(paid|repaid) (off|in full)"
_UNDECIDED = "current|open|issued|active|pending|in grace period"


def _worded(values: Collection[str]) -> list[str]:
    """Codes are left out: `-1` says nothing of `1`, nor `B+` of `B`."""
    return [words for words in map(name_words, values) if re.search(r"[^\W\d]{3}|[^\x00-\u2e7f]{2}", words)]


def _bad_words(bad: Collection[str]) -> str:
    return "|".join([*map(re.escape, _worded(bad)), _BAD])


def may_be_bad(value: str, bad: Collection[str]) -> bool:
    """Whether the value holds one of the `bad` values, or a usual word for default, and does not deny it."""
    pattern = _bad_words(bad)
    undenied = re.sub(rf"\b{_NEGATION}({pattern})\b", "", name_words(value))
    return bool(re.search(rf"\b({pattern})\b", undenied))


def outcome_meaning(value: str, bad: Collection[str]) -> str | None:
    """`good`, `bad` or `undecided`, where the value leaves no doubt. A remark may precede it, up to a colon."""
    remark, _, status = value.rpartition(":")
    words = name_words(status)
    if re.search(r"\b(not|no|non|never)$", name_words(remark)):
        return None
    if words in _worded(bad):
        return "bad"
    if may_be_bad(value, bad):
        return None
    denied = "|".join([*map(re.escape, _worded(bad)), "default(ed)?"])
    if re.fullmatch(rf"{_GOOD}|{_NEGATION}({denied})", words):
        return "good"
    return "undecided" if re.fullmatch(_UNDECIDED, words) else None

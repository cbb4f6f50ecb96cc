"""Tell a column's role from the words of its name."""

import re
from collections.abc import Sequence

from credit_models.age import name_words

BALANCE = (
    r"^((current|account|outstanding|total|closing) )?(bal|balance)$",
    r"^(?!.*\b(limit|orig\w*|initial|opening|ratio|pct|to)\b).*\b(bal|balance|bill|outstanding)\b",
)
LIMIT = r"\blimit\b"
PAYMENT = r"\b(payments?|pmt|pymnt|paid|pay (amt|amount))\b"
OPENING_DATE = r"\b(open|opened|opening|orig|originated|origination|booked|booking|issue|issued|disburs\w+)\b"
MONTHS_ON_BOOK = r"^(mob|months on books?|loan age)$"


def named_like(names: Sequence[str], *patterns: str) -> list[str]:
    """Those that match the first pattern that any matches."""
    matches = ([name for name in names if re.search(each, name_words(name))] for each in patterns)
    return next(filter(None, matches), [])


def only_one(names: Sequence[str]) -> str | None:
    return names[0] if len(names) == 1 else None

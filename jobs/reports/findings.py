"""What a page puts first."""

from collections.abc import Iterable, Iterator
from typing import NamedTuple

import pandas as pd

# The columns of a calibration table that tell what became of its accounts.
OUTCOMES = ("defaults", "bad_rate", "bad_rate_low", "bad_rate_high", "jeffreys_p")
_URGENCY = ("alert", "watch", "stale")


class Finding(NamedTuple):
    status: str
    text: str
    command: str = ""


def underrated_grades(grades: pd.DataFrame, who: str) -> Iterator[Finding]:
    for status in ("alert", "watch"):
        if names := grades["grade"][grades["status"] == status].tolist():
            where = f"grade{'s' * (len(names) > 1)} {', '.join(names)}"
            yield Finding(status, f"{who} in {where} defaulted more often than their PDs say.")


def most_urgent_first(findings: Iterable[Finding]) -> list[Finding]:
    return sorted(findings, key=lambda finding: _URGENCY.index(finding.status))

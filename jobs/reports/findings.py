"""What a page puts first."""

from collections.abc import Iterable
from typing import NamedTuple

# The columns of a calibration table that tell what became of its accounts.
OUTCOMES = ("defaults", "bad_rate", "bad_rate_low", "bad_rate_high", "jeffreys_p")
_URGENCY = ("alert", "watch", "stale", "note")


class Finding(NamedTuple):
    status: str
    text: str
    command: str = ""


def most_urgent_first(findings: Iterable[Finding]) -> list[Finding]:
    return sorted(findings, key=lambda finding: _URGENCY.index(finding.status))

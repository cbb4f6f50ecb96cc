"""What a page puts first."""

from collections.abc import Iterable, Iterator, Mapping
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from credit_models.validation.fairness import MISSING, OTHERS
from credit_models.validation.significance import miscalibration_p
from scorehouse.jobs.config.oversight import Backtesting
from scorehouse.jobs.reports.formats import written

# The columns of a calibration table that tell what became of its accounts.
OUTCOMES = ("defaults", "bad_rate", "bad_rate_low", "bad_rate_high", "jeffreys_p")
_FAILED = ("alert", "watch")
_URGENCY = (*_FAILED, "stale")


class Finding(NamedTuple):
    status: str
    text: str
    command: str = ""


def with_direction(table: pd.DataFrame) -> pd.DataFrame:
    """A calibration table with its two-sided `p` and, where the `status` raises a concern, the way the PD is `off`."""
    way = np.where(table["bad_rate"] > table["mean_pd"], "too low", "too high")
    return table.assign(p=miscalibration_p(table), off=np.where(table["status"].isin(_FAILED), way, ""))


def judged(table: pd.DataFrame, marks: Backtesting) -> pd.DataFrame:
    """The same for a table that has no status yet."""
    return with_direction(table.assign(status=miscalibration_p(table).map(marks.status)))


def misrated_overall(figures: Mapping[str, Any], status: str | None, who: str) -> Iterator[Finding]:
    if status in _FAILED:
        observed, predicted = (written(figures[name], "percent") for name in ("bad_rate", "mean_pd"))
        way = "low" if figures["bad_rate"] > figures["mean_pd"] else "high"
        yield Finding(
            str(status),
            f"{who} defaulted at {observed}, against a mean PD of {predicted}: the PDs are too {way}.",
        )


def misrated_grades(grades: pd.DataFrame, who: str) -> Iterator[Finding]:
    grades = with_direction(grades)
    for status in _FAILED:
        for off, often in (("too low", "more"), ("too high", "less")):
            if names := grades["grade"][(grades["status"] == status) & (grades["off"] == off)].tolist():
                where = f"grade{'s' * (len(names) > 1)} {', '.join(names)}"
                yield Finding(
                    status, f"{who} in {where} defaulted {often} often than predicted: the PDs are {off}."
                )


def adverse_impact(groups: pd.DataFrame, group: Any, who: str) -> str:
    """In words, for one of the rows of `model_groups` or `group_approvals`."""
    named = groups[(groups["column_name"] == group.column_name) & ~groups["label"].isin([OTHERS, MISSING])]
    best = named.iloc[named["approval_rate"].argmax()]
    return (
        f"{who} with {group.column_name} {group.label} have an adverse impact ratio of {group.approval_ratio:.2f}: "
        f"{written(group.approval_rate, 'percent')} are approved, against "
        f"{written(best['approval_rate'], 'percent')} of those with {group.column_name} {best['label']}."
    )


def most_urgent_first(findings: Iterable[Finding]) -> list[Finding]:
    return sorted(findings, key=lambda finding: _URGENCY.index(finding.status))


def crowded_grades(weights: Mapping[str, float]) -> Iterator[Finding]:
    for grade, weight in weights.items():
        if 2 * weight > sum(weights.values()):
            yield Finding(
                "watch",
                f"Grade {grade} holds over half of the applicants. Fit the grades in the config to this portfolio.",
            )

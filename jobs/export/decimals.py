"""SQL that finds the table's decimal mark from its own values, as the reader does for a file.

A drop need not be written as the history was, so nothing that was found in training would do.
"""

from collections.abc import Sequence

from scorehouse.jobs.export import reading
from scorehouse.jobs.export.steps import Steps
from scorehouse.jobs.expressions.dialects import fail

_REMEDY = "set portfolio.csv.decimal in the config and export again."


def find_decimal_mark(steps: Steps, written: Sequence[str], fractions: str, configured: str | None) -> str:
    """Names a table of one row, whose `__comma` says whether the mark is a comma. It fails when in doubt.

    `written` are the numbers that are stored as text. `fractions` is true if others are stored with a fraction.
    """
    steps.define(
        "numbers",
        f"SELECT UNNEST([{', '.join(written)}]) AS written, {fractions} AS fractions FROM {steps.last}",
    )
    # Numbers that differ only in their digits read alike, so the slow patterns need see just one of them.
    steps.define(
        "shapes",
        "SELECT MIN(written) AS written, COUNT(*) AS copies, MAX(CAST(fractions AS INT)) AS fractions FROM numbers "
        "WHERE written LIKE '%.%' OR written LIKE '%,%' GROUP BY TRANSLATE(written, '23456789', '11111111')",
    )
    point, comma = (reading.is_number("written", mark) for mark in ".,")
    steps.define(
        "marks",
        f"SELECT *, CASE WHEN {point} THEN CASE WHEN {comma} THEN '?' ELSE '.' END WHEN {comma} THEN ',' END "
        "AS mark FROM shapes",
    )
    choice = _checked(configured) if configured else _found()
    steps.define("decimal_mark", f"SELECT {choice} AS __comma FROM marks")
    return "decimal_mark"


def _example(mark: str) -> str:
    return f"MIN(CASE WHEN mark = '{mark}' THEN written END)"


def _found() -> str:
    point, comma, either = map(_example, ".,?")
    mixed = fail(
        "some numbers are written like {} and others like {}. Use one decimal mark, or " + _REMEDY,
        point,
        comma,
    )
    # An engine that guesses types loads 12.345 as a fraction, in a file where it means twelve thousand.
    loaded = fail(
        "{} has a decimal comma, so the columns that were loaded as fractions may have been misread. "
        "Load all columns as text, or " + _REMEDY,
        comma,
    )
    doubtful = fail(
        "{} could be a whole number or a fraction, and no other value shows the decimal mark. To settle it, "
        + _REMEDY,
        either,
    )
    return (
        f"CASE WHEN {comma} IS NOT NULL THEN CASE WHEN {point} IS NOT NULL THEN {mixed} "
        f"WHEN MAX(fractions) = 1 THEN {loaded} ELSE TRUE END "
        f"WHEN {point} IS NULL AND {either} IS NOT NULL THEN {doubtful} ELSE FALSE END"
    )


def _checked(mark: str) -> str:
    other = mark.translate(reading.SWAPPED_MARKS)
    stray = f"SUM(CASE WHEN mark = '{other}' THEN copies END)"
    wrong = fail(
        f'numbers such as {{}} do not have the decimal mark "{mark}". Correct or remove portfolio.csv.decimal in '
        "the config, and export again.",
        _example(other),
    )
    return f"CASE WHEN {reading.too_many(stray)} THEN {wrong} ELSE {mark == ','} END"

"""SQL that finds each date column's format from its own values, as the reader does for a file."""

import re
from itertools import pairwise

from scorehouse.jobs.errors import UsageError
from scorehouse.jobs.export import reading
from scorehouse.jobs.export.steps import Steps
from scorehouse.jobs.expressions.dialects import fail, string
from scorehouse.jobs.ingest.notation import DATE_FORMATS, TIME_OF_DAY

_MONTHS = (
    *("january", "february", "march", "april", "may", "june"),
    *("july", "august", "september", "october", "november", "december"),
)
_FIELDS = {
    **dict.fromkeys(("d", "M"), "[0-9]{1,2}"),
    **dict.fromkeys(("dd", "MM", "yy"), "[0-9]{2}"),
    "yyyy": "[0-9]{4}",
    "MMM": "|".join(month[:3] for month in _MONTHS),
    "MMMM": "|".join(_MONTHS),
}
# Spark gives these marks a meaning; and a date that is stored as one would pass for a year, day and month.
_UNCLEAR = r"[\[\]'#{}]|^yyyy-d"
_REMEDY = "set portfolio.csv.date_format in the config and export again."


def day_of(text: str) -> str:
    return f"LOWER({reading.replaced(text, TIME_OF_DAY, '')})"


def define_formats(steps: Steps, configured: str | None) -> None:
    rows = []
    for name in [configured] if configured else DATE_FORMATS.values():
        pattern, rewritten = _as_regex(name)
        groups = rewritten if steps.dialect == "spark" else rewritten.replace("$", "\\")
        rows.append(f"({string(name)}, {string(pattern)}, {string(groups)})")
    steps.define("formats", f"SELECT * FROM (VALUES {', '.join(rows)}) AS formats(form, regex, rewritten)")


def _as_regex(name: str) -> tuple[str, str]:
    """A pattern for dates in this format of Spark's, and the replacement that gives year, month and day."""
    parts = re.findall(r"d+|M+|y+|.", name)
    fields = [part for part in parts if part in _FIELDS]
    places = {part[0]: f"{'20' * (part == 'yy')}${place}" for place, part in enumerate(fields, start=1)}
    run_together = any(
        {left, right} & {"d", "M"} and {left, right} <= _FIELDS.keys() - {"MMM", "MMMM"}
        for left, right in pairwise(parts)
    )
    if run_together or len(places) < len(fields) or re.search(_UNCLEAR, name):
        raise UsageError(
            f"portfolio.csv.date_format: other engines might not read {name!r} as Spark does. Load the table's "
            "dates as dates, and export with a config that leaves this setting out."
        )
    pieces = (f"({_FIELDS[part]})" if part in _FIELDS else _literal(part) for part in parts)
    return f"^{''.join(pieces)}$", f"{places['y']}-{places['M']}-{places.get('d', 1)}"


def _literal(character: str) -> str:
    return f"[{character}]" if character in ".()*+?|$" else re.sub(r"[\\^]", r"\\\g<0>", character.lower())


def find_dates(steps: Steps, name: str, text: str, table: str) -> None:
    """Define `table`, with the date `{table}_date` of each `day_of` the text, `{table}_day`. It fails when in doubt."""
    steps.define(
        f"{table}_days",
        f"SELECT {day_of(text)} AS written, COUNT(*) AS copies FROM {steps.last} "
        f"WHERE {reading.matches(text, '[0-9]')} GROUP BY 1",
    )
    rewritten = reading.replaced("REGEXP_REPLACE(written, regex, rewritten)", "([a-z]{3})[a-z]*", "$1")
    for number, month in enumerate(_MONTHS, start=1):
        rewritten = f"REPLACE({rewritten}, '{month[:3]}', '{number}')"
    fits = "REGEXP_MATCHES(written, regex)"
    steps.define(
        f"{table}_tried",
        f"SELECT written, copies, form, {fits} AS fits, CASE WHEN {fits} THEN {rewritten} ELSE written END AS iso "
        f"FROM {table}_days CROSS JOIN formats",
    )
    steps.define(f"{table}_read", f"SELECT *, {reading.typed('iso', 'date')} AS dated FROM {table}_tried")
    steps.define(
        f"{table}_counted",
        "SELECT *, COUNT(dated) OVER (PARTITION BY form) AS days_read, "
        "COUNT(dated) OVER (PARTITION BY written) AS ways, "
        f"SUM(CASE WHEN dated IS NULL THEN copies END) OVER (PARTITION BY form) AS unread FROM {table}_read",
    )
    steps.define(
        f"{table}_ranked",
        "SELECT *, RANK() OVER (ORDER BY days_read DESC) = 1 AS leads, "
        f"DENSE_RANK() OVER (ORDER BY days_read DESC, form) = 1 AS chosen, {reading.too_many('unread')} AS many "
        f"FROM {table}_counted",
    )
    two_ways, mixed, unknown = (
        fail(
            f"the date {{}} in the column {{}} {problem} Write the dates as YYYY-MM-DD, or {_REMEDY}",
            "written",
            string(name),
        )
        for problem in (
            "can be read in two ways.",
            "is not in the format of the others.",
            "is one of many that cannot be read.",
        )
    )
    # Only May is both the short and the long name of a month, and it is the same month.
    tied = "leads AND NOT chosen AND fits AND dated IS NOT NULL AND ways > 1 AND form NOT LIKE '%MMM%'"
    steps.define(
        table,
        f"SELECT written AS {table}_day, dated AS {table}_date FROM {table}_ranked WHERE CASE "
        f"WHEN {tied} THEN {two_ways} WHEN NOT chosen THEN FALSE WHEN dated IS NOT NULL THEN TRUE "
        f"WHEN ways > 0 THEN {mixed} WHEN many THEN {unknown} ELSE FALSE END",
    )

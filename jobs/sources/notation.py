"""How a file writes its numbers and dates, found from its first rows. The patterns serve Python and the JVM."""

import re
from collections.abc import Iterable

import pandas as pd

from jobs.config.data import CsvSettings
from jobs.errors import DataRefused

# Applied in turn to a number: drop spaces and currency signs, then put any kind of minus in front.
NUMBER_REWRITES = (
    ("[\\s\u00a0\u202f\u2009'\u2019$\u20ac\u00a3\u00a5\u20b9]", ""),
    ("\u2212", "-"),
    (r"^\(([^-]+)\)$", "-$1"),
    (r"^([^-]+)-$", "-$1"),
)
# Where nothing shows which mark is the decimal one, a point is taken as it and a comma is not read at all.
UNKNOWN_DECIMAL = ""
NUMBER_PATTERNS = {
    decimal: rf"^[+-]?(({grouped}[0-9]+)([{mark}][0-9]*)?|[{mark}][0-9]+)([eE][+-]?[0-9]+|%)?$"
    for decimal, mark, grouped in (
        (".", ".", "[1-9][0-9]{0,2}(,[0-9]{2,3})*,[0-9]{3}|"),
        (",", ",", "[1-9][0-9]{0,2}([.][0-9]{3})+|"),
        (UNKNOWN_DECIMAL, ".", ""),
    )
}
ISO_DATE = r"^\d{4}-\d{1,2}-\d{1,2}([ T].*)?$"
TIME_OF_DAY = r"[ T]\d{1,2}:\d\d.*$"
# Spark's pattern for each of Python's. Years of two digits are left to the config, since their century is a guess.
DATE_FORMATS = {
    "%Y/%m/%d": "yyyy/M/d",
    "%Y.%m.%d": "yyyy.M.d",
    "%Y-%m": "yyyy-M",
    "%d/%m/%Y": "d/M/yyyy",
    "%m/%d/%Y": "M/d/yyyy",
    "%d.%m.%Y": "d.M.yyyy",
    "%d-%m-%Y": "d-M-yyyy",
    "%m-%d-%Y": "M-d-yyyy",
    "%d-%b-%Y": "d-MMM-yyyy",
    "%d%b%Y": "dMMMyyyy",
    "%d %b %Y": "d MMM yyyy",
    "%d %B %Y": "d MMMM yyyy",
    "%b %d, %Y": "MMM d, yyyy",
    "%B %d, %Y": "MMMM d, yyyy",
    "%b-%Y": "MMM-yyyy",
    "%b %Y": "MMM yyyy",
    "%Y%m%d": "yyyyMMdd",
}


def _bare(values: pd.Series) -> pd.Series:
    for pattern, replacement in NUMBER_REWRITES:
        values = values.str.replace(pattern, replacement.replace("$", "\\"), regex=True)
    return values


def reads_as_number(values: pd.Series) -> pd.Series:
    """With either decimal mark."""
    return _bare(values).str.match(f"{NUMBER_PATTERNS['.']}|{NUMBER_PATTERNS[',']}")


def find_decimal(label: str, columns: Iterable[pd.Series], settings: CsvSettings) -> str:
    """The decimal mark that more of the values need."""
    if settings.decimal:
        return settings.decimal
    marked = (
        value for column in columns for value in column.dropna().unique() if "." in value or "," in value
    )
    values = _bare(pd.Series(list(marked), dtype=object))
    as_point, as_comma = (values.str.match(NUMBER_PATTERNS[mark]).astype(bool) for mark in ".,")
    only_point, only_comma = (as_point & ~as_comma).sum(), (as_comma & ~as_point).sum()
    if only_point != only_comma:
        return "." if only_point > only_comma else ","
    # Points group thousands only in places where commas cannot separate fields.
    doubtful = values[
        as_point & as_comma & (values.str.contains(",") | (settings.delimiter not in (None, ",")))
    ]
    if len(doubtful):
        raise DataRefused(
            f"{label}: {doubtful.iloc[0]!r} could be a whole number or a fraction, and no other value settles it. "
            'Set `csv.decimal` to "." or ",".'
        )
    return UNKNOWN_DECIMAL


def find_date_format(label: str, name: str, values: pd.Series, settings: CsvSettings) -> str | None:
    """The Spark pattern of a column's dates, other than ISO ones, which are always read."""
    if settings.date_format:
        return settings.date_format
    written = pd.Series(
        [re.sub(TIME_OF_DAY, "", value.strip()) for value in values.dropna().unique()], dtype=object
    )
    is_iso = written.str.match(ISO_DATE).astype(bool)
    written = written[~is_iso & written.str.contains(r"\d").astype(bool)]
    # Python would read 45123, a spreadsheet's day number, as 3 February 4512.
    candidates = written.where(~written.str.fullmatch(r"\d{1,7}").astype(bool))
    readings = pd.DataFrame(
        {
            spark: pd.to_datetime(candidates, format=python, errors="coerce")
            for python, spark in DATE_FORMATS.items()
        }
    )
    read = readings.notna().sum()
    if not read.max():
        if len(written) > is_iso.sum():
            raise DataRefused(
                f"{label}: {written.iloc[0]!r} in column {name!r} is not a date in a known format. "
                "Set `csv.date_format`, for example to d/M/yy, or save the dates as YYYY-MM-DD."
            )
        return None
    best = readings.loc[:, read == read.max()]
    differing = written[best.nunique(axis=1) > 1]
    if len(differing):
        raise DataRefused(
            f"{label}: the date {differing.iloc[0]!r} in column {name!r} can be read in two ways. "
            f"Set `csv.date_format` to {' or '.join(best.columns)}."
        )
    return str(best.columns[0])

"""How a file writes its numbers and dates, found from its first rows."""

from collections.abc import Iterable

import pandas as pd

from jobs.config.data import CsvSettings
from jobs.errors import DataRefused

# These patterns serve both Python and the JVM.
NUMBER_DECORATION = "[\\s\u00a0\u202f'\u2019$\u20ac\u00a3\u00a5\u20b9]"
NUMBER_PATTERNS = {
    decimal: rf"^[+-]?(([1-9]\d{{0,2}}([{group}]\d{{3}})+|\d+)([{decimal}]\d*)?|[{decimal}]\d+)([eE][+-]?\d+|%)?$"
    for decimal, group in ((".", ","), (",", "."))
}
ISO_DATE = r"^\d{4}-\d{1,2}-\d{1,2}([ T].*)?$"
# Spark's pattern for each of Python's.
DATE_FORMATS = {
    "%Y/%m/%d": "yyyy/M/d",
    "%d/%m/%Y": "d/M/yyyy",
    "%m/%d/%Y": "M/d/yyyy",
    "%d.%m.%Y": "d.M.yyyy",
    "%d-%m-%Y": "d-M-yyyy",
    "%m-%d-%Y": "M-d-yyyy",
    "%d-%b-%Y": "d-MMM-yyyy",
    "%d %b %Y": "d MMM yyyy",
    "%b %d, %Y": "MMM d, yyyy",
    "%b-%Y": "MMM-yyyy",
    "%Y%m%d": "yyyyMMdd",
}


def reads_as_number(values: pd.Series, decimal: str) -> pd.Series:
    return values.str.replace(NUMBER_DECORATION, "", regex=True).str.match(NUMBER_PATTERNS[decimal])


def find_decimal(label: str, columns: Iterable[pd.Series], settings: CsvSettings) -> str:
    """The decimal mark that more of the values need."""
    if settings.decimal:
        return settings.decimal
    values = pd.concat([pd.Series([], dtype=object), *columns]).drop_duplicates()
    as_point, as_comma = reads_as_number(values, "."), reads_as_number(values, ",")
    only_point, only_comma = (as_point & ~as_comma).sum(), (as_comma & ~as_point).sum()
    if only_point != only_comma:
        return "." if only_point > only_comma else ","
    # Where semicolons separate fields, a point is as likely to group thousands.
    marks = "[.,]" if settings.delimiter == ";" else ","
    doubtful = values[as_point & as_comma & values.str.contains(marks)]
    if len(doubtful):
        raise DataRefused(
            f"{label}: {doubtful.iloc[0]!r} could be a whole number or a fraction, and no other value settles it. "
            'Set `csv.decimal` to "." or ",".'
        )
    return "."


def readable_dates(values: pd.Series) -> pd.DataFrame:
    """The values as read in each known format."""
    return pd.DataFrame(
        {
            pattern: pd.to_datetime(values, format=python, errors="coerce")
            for python, pattern in DATE_FORMATS.items()
        }
    )


def find_date_format(label: str, name: str, values: pd.Series, settings: CsvSettings) -> str | None:
    """The Spark pattern of a column's dates, other than ISO ones, which are always read."""
    if settings.date_format:
        return settings.date_format
    values = values.str.strip().drop_duplicates()
    readings = readable_dates(values)
    read = readings.notna().sum()
    if not read.max():
        return None
    best = readings.loc[:, read == read.max()]
    differing = values[best.nunique(axis=1) > 1]
    if len(differing):
        raise DataRefused(
            f"{label}: the date {differing.iloc[0]!r} in column {name!r} can be read in two ways. "
            f"Set `csv.date_format` to {' or '.join(best.columns)}."
        )
    return str(best.columns[0])

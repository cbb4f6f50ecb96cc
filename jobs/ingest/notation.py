"""How a file writes its numbers and dates, found from its first rows. The SQL export shares the patterns."""

import re
from collections.abc import Collection, Iterable

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from scorehouse.jobs.config.data import CsvSettings
from scorehouse.jobs.errors import DataRefused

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
    "%m/%Y": "M/yyyy",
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
_DAY_PAST_12 = "(1[3-9]|2[0-9]|3[01])"
_SIGNS = (
    *(rf"\d[{mark}]{digits}\D{{0,3}}$" for mark in ".," for digits in (r"\d{3}", r"(\d{1,2}|\d{4,})")),
    rf"^{_DAY_PAST_12}[-/.]\d\d?[-/.]\d{{4}}",
    rf"^\d\d?[-/.]{_DAY_PAST_12}[-/.]\d{{4}}",
    r"^\d{4}-\d\d?-",
)


def bare(written: pa.Array) -> pa.Array:
    for pattern, replacement in NUMBER_REWRITES:
        written = pc.replace_substring_regex(written, pattern, replacement.replace("$", "\\"))
    return written


def reads_as_number(values: pd.Series) -> np.ndarray:
    """With either decimal mark, or infinite."""
    pattern = f"{NUMBER_PATTERNS['.']}|{NUMBER_PATTERNS[',']}|(?i:^-?inf(inity)?$)"
    return np.asarray(pc.match_substring_regex(bare(pa.array(values, pa.string())), pattern))


def _marked(values: Iterable[str | None]) -> pd.Series:
    """The distinct values that hold a point or a comma, bare of decoration."""
    marked = [value for value in dict.fromkeys(values) if value and ("." in value or "," in value)]
    return pd.Series(bare(pa.array(marked, pa.string())), dtype=pd.ArrowDtype(pa.string()))


def _readable(marked: pd.Series) -> dict[str, pd.Series]:
    return {mark: marked.str.match(NUMBER_PATTERNS[mark]).astype(bool) for mark in ".,"}


def _evidence(columns: Iterable[pd.Series]) -> dict[str, str]:
    """Each decimal mark that some column of numbers needs, with a value that shows it."""
    examples = {}
    for marked in map(_marked, columns):
        readable = _readable(marked)
        mark, other = sorted(readable, key=lambda each: -readable[each].sum())
        if readable[mark].sum() > max(readable[other].sum(), len(marked) / 2):
            examples[mark] = marked[readable[mark] & ~readable[other]].iloc[0]
    return examples


def find_decimal(label: str, head: pd.DataFrame, numeric: Collection[str], settings: CsvSettings) -> str:
    """The decimal mark that the `numeric` columns need or, if they do not show it, the file's other numbers."""
    if settings.decimal:
        return settings.decimal
    evidence = _evidence(head[name] for name in numeric)
    if len(evidence) > 1:
        raise DataRefused(
            f"{label} writes some numbers like {evidence['.']!r} and others like {evidence[',']!r}. "
            f"Save it with one decimal mark or, if one of these is a mistake, set {settings.setting('decimal')}."
        )
    if evidence:
        return next(iter(evidence))
    marked = _marked(value for name in numeric for value in head[name])
    doubtful = marked[_readable(marked)["."] & _readable(marked)[","]]
    if doubtful.empty:
        return UNKNOWN_DECIMAL
    evidence = _evidence(head[name] for name in head if name not in numeric)
    if len(evidence) != 1:
        raise DataRefused(
            f"{label}: {doubtful.iloc[0]!r} could be a whole number or a fraction, and no other value settles it. "
            f'Set {settings.setting("decimal")} to "." or ",".'
        )
    return next(iter(evidence))


def notation_signs(values: Iterable[str]) -> frozenset[str]:
    """The telltale ways of writing that occur. Files that differ in these must each be judged alone."""
    text = "\n".join(set(values))
    return frozenset(sign for sign in _SIGNS if re.search(sign, text, re.MULTILINE))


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
    months = written.where(written.str.fullmatch(r"(19|20)\d\d(0[1-9]|1[0-2])").astype(bool))
    readings["yyyyMM"] = pd.to_datetime(months, format="%Y%m")
    read = readings.notna().sum()
    if not read.max():
        if len(written) > is_iso.sum():
            raise DataRefused(
                f"{label}: {written.iloc[0]!r} in column {name!r} is not a date in a known format. "
                f"Set {settings.setting('date_format')}, for example to d/M/yy, or save the dates as YYYY-MM-DD."
            )
        return None
    best = readings.loc[:, read == read.max()].dropna(how="all")
    # Even if these rows read alike both ways, as 01/01/2020 does, later ones will not.
    if sum("MMM" not in pattern for pattern in best.columns) > 1:
        raise DataRefused(
            f"{label}: the date {written[best.index[0]]!r} in column {name!r} can be read in two ways. "
            f"Set {settings.setting('date_format')} to {' or '.join(best.columns)}."
        )
    return str(best.columns[0])

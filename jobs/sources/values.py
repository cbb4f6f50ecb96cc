"""Spark SQL that reads one value as its type. Each gives null for a value that it cannot read."""

from collections.abc import Sequence

from pyspark.sql import types as T

from jobs.config.data import ColumnType
from jobs.sources.notation import ISO_DATE, NUMBER_PATTERNS, NUMBER_REWRITES, TIME_OF_DAY
from jobs.spark.names import literal

_SPACES = " \t\u00a0"
TRUE_WORDS = ("true", "t", "yes", "y", "1")
FALSE_WORDS = ("false", "f", "no", "n", "0")
_NUMBER_WORDS = (
    "map('true', 1d, 'yes', 1d, 'false', 0d, 'no', 0d, 'inf', double('inf'), 'infinity', double('inf'), "
    "'-inf', double('-inf'), '-infinity', double('-inf'))"
)


def _listed(words: Sequence[str]) -> str:
    return ", ".join(map(literal, words))


def present(source: str, stored: T.DataType, missing_values: Sequence[str]) -> str:
    """The value, trimmed, or null if it is any spelling of missing."""
    if isinstance(stored, T.StringType):
        spellings = ["", *(value.strip().lower() for value in missing_values)]
        listed, trimmed = _listed(spellings), f"btrim({source}, {literal(_SPACES)})"
        # Trimming and lower-casing are slow, and most values are seen to need neither.
        spaced = " or ".join(
            f"{side}({source}, {literal(space)})" for side in ("startswith", "endswith") for space in _SPACES
        )
        longest = max(len(each.encode()) for word in spellings for each in (word, word.upper()))
        return (
            f"case when {spaced} then if(lower({trimmed}) in ({listed}), null, {trimmed}) "
            f"when octet_length({source}) <= {longest} and lower({source}) in ({listed}) then null "
            f"else {source} end"
        )
    if isinstance(stored, T.FloatType | T.DoubleType):
        return f"if(isnan({source}), null, {source})"
    return source


def typed(source: str, stored: T.DataType, wanted: ColumnType, decimal: str, date_format: str | None) -> str:
    """A `present` value as a double, a date or a string. Booleans become 'true' and 'false'."""
    if wanted == "numeric":
        return _number(source, stored, decimal)
    if wanted == "date":
        return _date(source, stored, date_format)
    if wanted == "text":
        return text(source, stored)
    label = category(source, stored)
    if wanted == "category":
        return label
    return (
        f"case when lower({label}) in ({_listed(TRUE_WORDS)}) then 'true' "
        f"when lower({label}) in ({_listed(FALSE_WORDS)}) then 'false' end"
    )


def text(source: str, stored: T.DataType) -> str:
    """A whole number has no fraction or exponent, whatever type it was stored as."""
    if isinstance(stored, T.FractionalType):
        whole = f"try_cast({source} as decimal(38, 0))"
        return f"if({whole} = {source}, string({whole}), string({source}))"
    return f"string({source})"


def category(source: str, stored: T.DataType) -> str:
    """The twin of `credit_models.features.category_label`."""
    if not isinstance(stored, T.StringType):
        return text(source, stored)
    zero_fraction = literal(r"^([+-]?\d+)[.,]0+$")
    return f"if(endswith({source}, '0'), regexp_replace({source}, {zero_fraction}, '$1'), {source})"


def _number(source: str, stored: T.DataType, decimal: str) -> str:
    if isinstance(stored, T.FloatType):
        # Through text, float32 0.1 becomes the 0.1 that a CSV file of the same data holds.
        return f"double(string({source}))"
    if isinstance(stored, T.NumericType | T.BooleanType):
        return f"double({source})"
    if not isinstance(stored, T.StringType):
        return "double(null)"
    bare = source
    for pattern, replacement in NUMBER_REWRITES:
        bare = f"regexp_replace({bare}, {literal(pattern)}, {literal(replacement)})"
    well_formed = f"regexp_extract({bare}, {literal(NUMBER_PATTERNS[decimal])}, 0)"
    digits = f"translate({well_formed}, ',.', '.')" if decimal == "," else f"replace({well_formed}, ',', '')"
    readings = [
        f"try_cast(replace({digits}, '%', 'e-2') as double)",
        f"{_NUMBER_WORDS}[lower({source})]",
    ]
    if decimal != ",":
        # Most values are plain. The JVM alone would also take 5d and 5f for 5.
        readings.insert(0, f"if(right({source}, 1) <= '9', try_cast({source} as double), null)")
    return f"coalesce({', '.join(readings)})"


def _date(source: str, stored: T.DataType, date_format: str | None) -> str:
    if isinstance(stored, T.DateType | T.TimestampType | T.TimestampNTZType):
        return f"date({source})"
    written = text(source, stored)
    iso = f"if({written} rlike {literal(ISO_DATE)}, try_cast({written} as date), null)"
    if date_format is None:
        return iso
    day = f"regexp_replace({written}, {literal(TIME_OF_DAY)}, '')"
    return f"coalesce(date(try_to_timestamp({day}, {literal(date_format)})), {iso})"

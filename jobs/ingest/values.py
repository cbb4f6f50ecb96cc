"""Read a column's values as their type. Each reading gives null for a value that it cannot read."""

import re
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from datetime import date
from decimal import Decimal
from functools import cache

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from credit_models.features import FALSE_WORDS, TRUE_WORDS, ZERO_FRACTION, Feature, encode_columns
from scorehouse.jobs.config.data import ColumnType
from scorehouse.jobs.ingest.arrays import bytes_of, for_each_distinct, one_array, spells_any, tidied
from scorehouse.jobs.ingest.notation import NUMBER_PATTERNS, TIME_OF_DAY, bare

SPACES = " \t\u00a0"
TOTALS = ("total", "totals", "grand total")
NUMBER_WORDS = {"true": "1", "yes": "1", "false": "0", "no": "0"} | {
    word: word for word in ("inf", "infinity", "-inf", "-infinity")
}
_NO_TEXT = pa.scalar(None, pa.string())


@dataclass(frozen=True)
class Reading:
    """How one column is read. `missing` holds the spellings of missing, and `strip` characters to take off its ends."""

    type: ColumnType
    missing: Sequence[str] = ()
    decimal: str = "."
    date_format: str | None = None
    strip: str = ""

    def __call__(self, stored: pa.Array) -> tuple[pa.Array, pa.Array]:
        """The values as doubles, dates or text, with booleans as 'true' and 'false'; and which were unreadable."""
        if not pa.types.is_string(stored.type):
            return self._checked(stored)
        if self.type == "text":
            return self._from_text(stored)
        if self.type == "numeric" and not self.strip and (plain := self._plain_numbers(stored)) is not None:
            return plain, pa.repeat(False, len(plain))
        distinct = stored.dictionary_encode()
        values, unreadable = (each.take(distinct.indices) for each in self._from_text(distinct.dictionary))
        return values, unreadable.fill_null(False)

    def _plain_numbers(self, written: pa.Array) -> pa.Array | None:
        """Arrow's own cast, which serves most batches."""
        if self.decimal == ",":
            return None
        spellings = {"", *(each for word in self.missing for each in (word, word.upper(), word.title()))}
        # Where no value has a letter, only a spelling with a digit could be taken for a number.
        if bytes_of(written)[0].max(initial=0) <= ord("9") and not re.search(r"\d", "".join(spellings)):
            with suppress(pa.ArrowInvalid):
                return _if_finite(written.cast(pa.float64()))
        known = pc.if_else(pc.is_in(written, pa.array(spellings)), _NO_TEXT, written)
        with suppress(pa.ArrowInvalid):
            return _if_finite(known.cast(pa.float64()))
        return None

    def _from_text(self, written: pa.Array) -> tuple[pa.Array, pa.Array]:
        present = pc.utf8_trim(tidied(written), SPACES + self.strip) if self.strip else tidied(written)
        absent = spells_any(present, ["", *(word.strip().lower() for word in self.missing)])
        return self._checked(pc.if_else(absent, _NO_TEXT, present) if absent.true_count else present)

    def _checked(self, present: pa.Array) -> tuple[pa.Array, pa.Array]:
        values = self._typed(present)
        return values, pc.and_(pc.is_null(values), pc.is_valid(present))

    def _typed(self, present: pa.Array) -> pa.Array:
        if self.type == "numeric":
            return _numbers(present, self.decimal)
        if self.type == "date":
            return _dates(present, self.date_format)
        if self.type == "text":
            return as_text(present)
        labels = pc.replace_substring_regex(as_text(present), ZERO_FRACTION, r"\1")
        if self.type == "category":
            return labels
        return _looked_up(labels, dict.fromkeys(TRUE_WORDS, "true") | dict.fromkeys(FALSE_WORDS, "false"))


def _if_finite(numbers: pa.Array) -> pa.Array | None:
    return None if pc.is_finite(numbers).false_count else numbers


def plain(stored: pa.Array | pa.ChunkedArray) -> pa.Array:
    """The same values in one array of a common type, with NaN as null."""
    # Chunks have dictionaries of their own, which together may be too many for the type of their indices.
    values = one_array(stored.cast(stored.type.value_type) if pa.types.is_dictionary(stored.type) else stored)
    kind = values.type
    if kind in (pa.float16(), pa.float32()):
        # Through text, float32 0.1 becomes the 0.1 that a CSV file of the same data holds.
        written = (
            pa.array(values.to_numpy(zero_copy_only=False).astype(str)) if kind == pa.float16() else values
        )
        values = written.cast(pa.string()).cast(pa.float64())
    if values.type == pa.float64():
        return pc.if_else(undefined, None, values) if (undefined := pc.is_nan(values)).true_count else values
    if pa.types.is_timestamp(kind):
        return pc.local_timestamp(values)
    if (pa.types.is_primitive(kind) and not pa.types.is_null(kind)) or pa.types.is_decimal(kind):
        return values
    with suppress(pa.ArrowException):
        if not isinstance(kind, pa.BaseExtensionType):
            return values.cast(pa.string())
    return pa.array([None if value is None else str(value) for value in values.to_pylist()], pa.string())


def encoded_column(feature: Feature, values: pa.ChunkedArray) -> np.ndarray:
    return feature.encode(_series(values))


def encoded(features: Sequence[Feature], batch: pa.Table) -> np.ndarray:
    """Typed rows as the matrix that a model reads."""
    return encode_columns(features, [_series(batch[each.name]) for each in features], len(batch))


def _series(values: pa.ChunkedArray) -> pd.Series:
    if values.type == pa.float64():
        return pd.Series(values.to_numpy(), copy=False)
    return values.to_pandas(strings_to_categorical=True)


def as_text(values: pa.Array) -> pa.Array:
    """A whole number has no fraction or exponent, whatever type it was stored as."""
    if pa.types.is_floating(values.type) or pa.types.is_decimal(values.type):
        with suppress(pa.ArrowInvalid):
            whole = values.cast(pa.int64())
            # Raises past 2**53, where a double is written by its shortest digits instead.
            whole.cast(pa.float64())
            return whole.cast(pa.string())
        return for_each_distinct(values, _number_text, pa.string())
    if pa.types.is_timestamp(values.type):
        return pc.replace_substring_regex(values.cast(pa.string()), r"(\.\d*[1-9])0+$|\.0+$", r"\1")
    return values.cast(pa.string())


def _number_text(number: float | Decimal) -> str:
    """As the JVM writes it, since stored vocabularies hold that."""
    exact = Decimal(str(number))
    if not exact.is_finite():
        return str(exact)
    if exact == exact.to_integral_value():
        return str(int(exact))
    if isinstance(number, Decimal) or 1e-3 <= abs(number) < 1e7:
        return f"{exact:f}"
    digits, _, exponent = f"{exact:E}".partition("E")
    return f"{digits}{'.0' * ('.' not in digits)}E{int(exponent)}"


def _looked_up(words: pa.Array, meanings: dict[str, str]) -> pa.Array:
    return pa.array(meanings.values()).take(pc.index_in(pc.utf8_lower(words), pa.array(meanings.keys())))


def _numbers(values: pa.Array, decimal: str) -> pa.Array:
    if pa.types.is_decimal(values.type):
        return values.cast(pa.string()).cast(pa.float64())
    if pa.types.is_temporal(values.type):
        return pa.nulls(len(values), pa.float64())
    if not pa.types.is_string(values.type):
        return values.cast(pa.float64(), safe=False)
    written = bare(values)
    digits = pc.if_else(pc.match_substring_regex(written, NUMBER_PATTERNS[decimal]), written, _NO_TEXT)
    for old, new in ((".", ""), (",", "."), ("%", "e-2")) if decimal == "," else ((",", ""), ("%", "e-2")):
        digits = pc.replace_substring(digits, old, new)
    return pc.coalesce(digits, _looked_up(values, NUMBER_WORDS)).cast(pa.float64())


def _dates(values: pa.Array, date_format: str | None) -> pa.Array:
    if pa.types.is_date(values.type) or pa.types.is_timestamp(values.type):
        return values.cast(pa.date32(), safe=False)
    written = pc.replace_substring_regex(pc.ascii_trim_whitespace(as_text(values)), TIME_OF_DAY, "")
    patterns = [*([_date_pattern(date_format)] if date_format else []), _ISO]
    patterns += [] if pa.types.is_string(values.type) else [_MONTH_AS_NUMBER]
    return for_each_distinct(
        written, lambda text: next(filter(None, (_day(text, each) for each in patterns)), None), pa.date32()
    )


_MONTHS = [
    "january",
    "february",
    "march",
    "april",
    "may",
    "june",
    "july",
    "august",
    "september",
    "october",
    "november",
    "december",
]
_MONTH_NUMBERS = {name[:size]: number for number, name in enumerate(_MONTHS, start=1) for size in (3, 9)}
_FIELDS = {
    "d": r"(?P<d>\d\d?)",
    "dd": r"(?P<d>\d\d)",
    "M": r"(?P<M>\d\d?)",
    "MM": r"(?P<M>\d\d)",
    "MMM": "(?P<M>[a-z]{3})",
    "MMMM": f"(?P<M>{'|'.join(_MONTHS)})",
    "yy": r"(?P<y>\d\d)",
    "yyyy": r"(?P<y>\d{4})",
}
_MONTH_AS_NUMBER = re.compile(r"(?P<y>(19|20)\d\d)(?P<M>\d\d)", re.ASCII)
_ISO = re.compile(r"(?P<y>\d{4})-(?P<M>\d\d?)-(?P<d>\d\d?)([ T].*)?", re.ASCII)


@cache
def _date_pattern(date_format: str) -> re.Pattern[str]:
    parts = re.findall(r"d+|M+|y+|.", date_format.replace("'", ""))
    return re.compile(
        "".join(_FIELDS.get(part) or re.escape(part) for part in parts), re.ASCII | re.IGNORECASE
    )


def _day(text: str, pattern: re.Pattern[str]) -> date | None:
    if found := pattern.fullmatch(text):
        year, month, day = found["y"], found["M"].lower(), found.groupdict().get("d", 1)
        with suppress(ValueError):
            return date(
                int(year) + 2000 * (len(year) == 2), _MONTH_NUMBERS.get(month) or int(month), int(day)
            )
    return None

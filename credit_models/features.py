"""Turn a column into the numbers that every model reads.

An encoded column is float64. A numeric value stays itself, special codes included. A category is its
position in the feature's vocabulary, or UNSEEN. A missing value is NaN.
"""

import re
import unicodedata
from collections.abc import Iterable, Sequence
from dataclasses import asdict, dataclass, replace
from functools import cached_property
from typing import Any, Literal, Self

import numpy as np
import pandas as pd

from credit_models.errors import DataError

UNSEEN = -1
# US Regulation B, 12 CFR 1002.6(b)(2): from this age, no less than the most favoured younger group.
ELDERLY_FROM = 62
MAX_CATEGORIES = 10_000
# Infinities become this, which is past every cut and still fits the float32 that trees use.
LARGEST = float(np.finfo(np.float32).max)
TRUE_WORDS = ("true", "t", "yes", "y", "1")
FALSE_WORDS = ("false", "f", "no", "n", "0")
ZERO_FRACTION = r"^([+-]?[0-9]+)[.,]0+$"
USUAL_WIDTHS = {code + 0xFEE0: code for code in range(0x21, 0x7F)} | {0x3000: 0x20, 0xA0: 0x20}
_TRUTH = dict.fromkeys(TRUE_WORDS, True) | dict.fromkeys(FALSE_WORDS, False)


def category_label(value: object) -> str:
    """A category as it is shown: `1`, `1.0` and ` 1` are all `1`."""
    return re.sub(ZERO_FRACTION, r"\1", str(value).strip())


def category_key(value: object) -> str:
    """A category as it is matched: its label in any letter case."""
    return category_label(value).lower()


def plain_letters(text: str) -> str:
    """With one spelling of accents, and with full-width letters and odd spaces as the usual ones."""
    return text if text.isascii() else unicodedata.normalize("NFC", text).translate(USUAL_WIDTHS)


@dataclass(frozen=True)
class Feature:
    """One model input: its type, its special codes if numeric, its vocabulary if categorical.

    `missing` overrides what a missing value earns. `is_age` marks the feature that the age rule governs.
    A `yes_or_no` feature takes every spelling of true, and of false, as one category.
    """

    name: str
    categorical: bool = False
    special_codes: tuple[float, ...] = ()
    categories: tuple[str, ...] = ()
    missing: Literal["worst", "neutral"] | None = None
    is_age: bool = False
    yes_or_no: bool = False

    @cached_property
    def codes(self) -> dict[str, int]:
        """Each category's code, by its `category_key`."""
        return {category_key(label): code for code, label in enumerate(self.categories)}

    @cached_property
    def _code_of_spelling(self) -> dict[str, int]:
        by_truth = {_TRUTH[key]: code for key, code in self.codes.items() if self.yes_or_no and key in _TRUTH}
        plain = {category_key(plain_letters(key)): code for key, code in self.codes.items()}
        return (
            plain | self.codes | {key: by_truth[truth] for key, truth in _TRUTH.items() if truth in by_truth}
        )

    def code_of(self, key: str) -> int:
        """A stored vocabulary may tell two widths of a word apart, so the exact spelling goes first."""
        known = self._code_of_spelling
        return known[key] if key in known else known.get(category_key(plain_letters(key)), UNSEEN)

    def with_vocabulary(self, values: pd.Series) -> Self:
        """This feature with the categories found in `values`, in an order that ignores row order."""
        if not self.categorical:
            return self
        spellings = sorted(
            {category_label(plain_letters(str(each))) for each in values.dropna().unique()} - {""},
            reverse=True,
        )
        labels = {category_key(spelling): spelling for spelling in spellings}
        if self.yes_or_no:
            kept = {_TRUTH.get(key, key): key for key in labels}
            labels = {key: labels[key] for key in kept.values()}
        if len(labels) > MAX_CATEGORIES:
            raise DataError(
                f"Column {self.name!r} has over {MAX_CATEGORIES:,} categories. "
                "If it is a key or free text, exclude it; otherwise group its values."
            )
        return replace(self, categories=tuple(labels[key] for key in sorted(labels)))

    def encode(self, values: pd.Series) -> np.ndarray:
        if not self.categorical:
            return np.clip(self._numbers(values), -LARGEST, LARGEST)
        positions, distinct = pd.factorize(values)
        keys = map(category_key, distinct)
        # factorize gives missing values position -1, which picks the NaN at the end.
        codes = [self.code_of(key) if key else np.nan for key in keys] + [np.nan]
        return np.array(codes, dtype=np.float64)[positions]

    def _numbers(self, values: pd.Series) -> np.ndarray:
        try:
            if values.dtype == np.float32:
                # Through text, float32 0.1 becomes the 0.1 that the cuts were learned on.
                return values.to_numpy().astype(str).astype(np.float64)
            if values.dtype == np.float64:
                return values.to_numpy()
            return values.to_numpy(dtype=np.float64, na_value=np.nan)
        except ValueError as error:
            raise DataError(f"Column {self.name!r} is numeric, but {error}.") from error

    def is_ordinary(self, column: np.ndarray) -> np.ndarray:
        """Which encoded values are neither missing, special nor unseen."""
        if self.categorical:
            return column >= 0
        return ~np.isnan(column) & ~np.isin(column, self.special_codes)

    def to_dict(self) -> dict[str, Any]:
        return asdict(self)

    @classmethod
    def from_dict(cls, saved: dict[str, Any]) -> Self:
        codes, categories = tuple(saved["special_codes"]), tuple(saved["categories"])
        return cls(**{**saved, "special_codes": codes, "categories": categories})


def infer_feature(name: str, values: pd.Series, special_codes: Iterable[float] = ()) -> Feature:
    """The feature for a pandas column: numbers are numeric; text, booleans and categoricals are not."""
    content = pd.api.types.infer_dtype(values)
    if content.startswith(("date", "time", "period")):
        raise DataError(f"Column {name!r} holds dates, which are never features. Derive an age from it.")
    if content in {"integer", "floating", "mixed-integer-float", "decimal", "empty"}:
        return Feature(name, special_codes=tuple(sorted({float(code) for code in special_codes})))
    keys = set(map(category_key, values.dropna().unique())) - {""}
    # Letters and digits may be codes for anything, unless they are all that the column holds.
    spelt = keys if keys <= _TRUTH.keys() else keys & {"true", "false", "yes", "no"}
    both = {_TRUTH[key] for key in spelt} == {True, False}
    return Feature(name, categorical=True, yes_or_no=both and spelt == keys & _TRUTH.keys())


def is_among(column: np.ndarray, values: np.ndarray) -> np.ndarray:
    """`np.isin` for encoded values, to which one missing value equals another."""
    known = values[~np.isnan(values)]
    found = np.isnan(column) if len(known) < len(values) else np.zeros(len(column), dtype=bool)
    return found | np.isin(column, known) if len(known) else found


def encode_columns(features: Sequence[Feature], columns: Sequence[pd.Series], rows: int) -> np.ndarray:
    """The matrix of encoded values, a column per feature, with each column contiguous."""
    values = np.empty((rows, len(features)), order="F")
    for position, (feature, column) in enumerate(zip(features, columns, strict=True)):
        values[:, position] = feature.encode(column)
    return values


def encode_frame(features: Sequence[Feature], frame: pd.DataFrame) -> np.ndarray:
    """`encode_columns`, with the columns found by name."""
    absent = [feature.name for feature in features if feature.name not in frame.columns]
    if absent:
        raise DataError(f"The model needs these columns, which the frame lacks: {', '.join(absent)}.")
    return encode_columns(features, [frame[feature.name] for feature in features], len(frame))

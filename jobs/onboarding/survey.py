"""What a column's values suggest about its type and special codes."""

import re
from dataclasses import dataclass

import numpy as np
import pandas as pd

from credit_models.features import FALSE_WORDS, TRUE_WORDS, category_key, category_label
from scorehouse.jobs.config.data import MISSING_VALUES, ColumnType
from scorehouse.jobs.ingest.answers import MAY_BE_ANSWERS
from scorehouse.jobs.ingest.notation import reads_as_number

# A few unreadable values are mistakes to reject, not a sign of another type.
_MOST, _MOST_NUMBERS = 0.95, 0.8
_MAX_CATEGORIES = 1_000
_FEWEST_FOR_SERIAL = 100
_SHORT_SCALE, _MOST_LEVELS = 30, 4
_NEGATIVE_CODE = re.compile(r"-([1-9]|9+[6-9])")
_MONTH = "(jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*"
# Looser than what can be read, so that a date in an odd format is still never taken for a feature.
_DATE = (
    r"(\d{4}([-/.])\d\d?\2\d\d?|\d\d?([-/.])\d\d?\3\d\d(\d\d)?|(19|20)\d\d-?(0[1-9]|1[0-2])([0-3]\d)?"
    r"|(0?[1-9]|1[0-2])[-/]?(19|20)\d\d"
    rf"|(\d\d?[- ]?)?{_MONTH}[- ]?(\d\d?,? )?\d\d(\d\d)?)([ T:]\d.*)?"
)
_HIGH_CODE = re.compile(r"9+[6-9]")


@dataclass(frozen=True)
class ColumnSurvey:
    type: ColumnType
    missing_share: float
    categories: list[str]
    distinct_share: float
    serial: bool
    constant: bool
    # The share of each spelling of missing. Training may find one such as `None` to be a category.
    blanks: dict[str, float]

    @property
    def possible_answers(self) -> list[str]:
        return sorted(MAY_BE_ANSWERS.intersection(self.blanks))


def present_values(written: pd.Series) -> pd.Series:
    values = written.dropna().astype(str).str.strip()
    return values[~values.str.lower().isin(["", *MISSING_VALUES])]


def survey_column(written: pd.Series, rows: int) -> ColumnSurvey:
    """From a sample, as text, of a column that has this many rows."""
    values = present_values(written)
    counts = values.value_counts()
    kind = _type_of(counts)
    labels = (
        {category_key(value): category_label(value) for value in counts.index[::-1]}
        if kind == "category"
        else {}
    )
    missing_share, distinct_share = 1 - len(values) / len(written), len(counts) / len(written)
    absent = written.drop(values.index).fillna("").astype(str).value_counts() / len(written)
    blanks = absent.groupby(lambda each: each.strip().lower()).sum().to_dict()
    serial, constant = _is_serial(values, rows), len(counts) == 1 and not missing_share
    return ColumnSurvey(
        kind, missing_share, sorted(labels.values()), distinct_share, serial, constant, blanks
    )


def _is_serial(values: pd.Series, rows: int) -> bool:
    """Whether these are distinct whole numbers that run on densely, or are all padded to one long length."""
    if (
        len(values) < _FEWEST_FOR_SERIAL
        or not values.is_unique
        or not values.str.fullmatch("[0-9]{1,30}").all()
    ):
        return False
    numbers, lengths = list(map(int, values)), values.str.len()
    return max(numbers) - min(numbers) < 3 * rows or lengths.min() == lengths.max() >= 7


def _not_numbers(counts: pd.Series) -> pd.Series:
    return counts[~reads_as_number(counts.index.to_series())]


def _type_of(counts: pd.Series) -> ColumnType:
    if counts.empty:
        return "text"
    distinct = counts.index.to_series()

    def mostly(readable: pd.Series | np.ndarray, share: float = _MOST) -> bool:
        return bool(counts[readable].sum() >= share * counts.sum())

    if mostly(distinct.str.fullmatch(_DATE, case=False)):
        return "date"
    if mostly(reads_as_number(distinct), _MOST_NUMBERS):
        # In a short scale, a value such as 4+ that keeps coming back is a level. Many such values are a slip.
        levels = _not_numbers(counts)
        is_scale = len(counts) <= _SHORT_SCALE and (levels > 2).any() and len(levels) <= _MOST_LEVELS
        return "category" if is_scale else "numeric"
    if distinct.str.lower().isin([*TRUE_WORDS, *FALSE_WORDS]).all():
        spelled_out = distinct.str.len().max() > 1
        if spelled_out or set(distinct.str.lower()) in ({"t", "f"}, {"y", "n"}):
            return "boolean"
    return "text" if len(counts) > min(_MAX_CATEGORIES, max(20, counts.sum() / 2)) else "category"


def may_be_dates(numbers: pd.Series) -> bool:
    """Years, and the day numbers of spreadsheets and SAS, are all far from the zero where counts start."""
    return not (numbers.abs() < 1000).mean() > 1 - _MOST


def suspected_special_codes(values: np.ndarray) -> list[float]:
    """A few negative codes among values that are otherwise never negative, and runs of nines far above the rest."""
    distinct = np.unique(values[np.isfinite(values)])
    negative = distinct[distinct < 0]
    codes = []
    if len(negative) <= 3 < len(distinct) and all(
        _NEGATIVE_CODE.fullmatch(category_label(each)) for each in negative
    ):
        codes += negative.tolist()
    ordinary = [
        each
        for each in distinct[distinct >= 0][-10:].tolist()
        if not _HIGH_CODE.fullmatch(category_label(each))
    ]
    if ordinary:
        codes += [
            each for each in distinct[-10:].tolist() if each > 2 * ordinary[-1] and each not in ordinary
        ]
    return codes

"""What a column's values suggest about its type and special codes."""

import re
from dataclasses import dataclass

import numpy as np
import pandas as pd

from credit_models.features import category_key, category_label
from jobs.config.data import MISSING_VALUES, ColumnType
from jobs.sources.notation import ISO_DATE, readable_dates, reads_as_number
from jobs.sources.values import FALSE_WORDS, TRUE_WORDS

# A few unreadable values are mistakes to reject, not a sign of another type.
_MOST = 0.95
_MAX_CATEGORIES = 1_000
_NEGATIVE_CODE = re.compile(r"-([1-9]|9+[6-9])")
_HIGH_CODE = re.compile(r"9+[6-9]")


@dataclass(frozen=True)
class ColumnSurvey:
    type: ColumnType
    missing_share: float
    categories: list[str]
    all_distinct: bool


def survey_column(written: pd.Series) -> ColumnSurvey:
    """From a sample of the values as text."""
    values = written.dropna().astype(str).str.strip()
    values = values[~values.str.lower().isin(["", *MISSING_VALUES])]
    counts = values.value_counts()
    kind = _type_of(counts)
    labels = (
        {category_key(value): category_label(value) for value in counts.index[::-1]}
        if kind == "category"
        else {}
    )
    return ColumnSurvey(
        kind, 1 - len(values) / len(written), sorted(labels.values()), len(counts) == len(values) > 1
    )


def _type_of(counts: pd.Series) -> ColumnType:
    if counts.empty:
        return "text"
    distinct = counts.index.to_series()

    def mostly(readable: pd.Series) -> bool:
        return bool(counts[readable].sum() >= _MOST * counts.sum())

    if mostly(distinct.str.match(ISO_DATE)):
        return "date"
    if mostly(reads_as_number(distinct, ".") | reads_as_number(distinct, ",")):
        return "date" if distinct.str.fullmatch(r"(19|20)\d\d(0[1-9]|1[0-2])[0-3]\d").all() else "numeric"
    if distinct.str.lower().isin([*TRUE_WORDS, *FALSE_WORDS]).all():
        spelled_out = distinct.str.len().max() > 1
        if spelled_out or set(distinct.str.lower()) in ({"t", "f"}, {"y", "n"}):
            return "boolean"
    if readable_dates(distinct.head(200)).notna().any(axis=1).mean() >= _MOST:
        return "date"
    return "text" if len(counts) > min(_MAX_CATEGORIES, max(20, counts.sum() / 2)) else "category"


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

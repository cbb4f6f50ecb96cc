"""A column's values in about a hundred cells: enough to tell a new unit or a lost feed."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import partial
from typing import Self

import numpy as np
import pandas as pd

from credit_models.binning.bins import MISSING_BIN
from credit_models.binning.counts import Counts
from credit_models.features import UNSEEN, Feature, category_key

_CELLS = 100
# Where no model gives a vocabulary, categories under this share, or this many rows, are counted as one.
_RARE_SHARE, _RARE_ROWS = 0.001, 5
# No category can be this, since categories are stripped of spaces.
RARE = " (rare) "


@dataclass(frozen=True)
class Watched(Feature):
    """A column that `decides` is read by a rule, which matches it against the `named` values, given as keys."""

    decides: bool = False
    named: frozenset[str] = frozenset()

    @property
    def named_numbers(self) -> list[float]:
        return pd.to_numeric(pd.Series(sorted(self.named)), errors="coerce").dropna().tolist()


@dataclass(frozen=True)
class Distribution:
    """Shares are of all `rows`. Numbers lie in cells, in order, each from its `lowest` to its `highest` value."""

    rows: float
    missing: float
    categories: Mapping[str, float]
    lowest: np.ndarray
    highest: np.ndarray
    shares: np.ndarray

    @classmethod
    def of(cls, feature: Feature, values: pd.Series, weights: np.ndarray | None = None) -> Self:
        """Zero, each special code, each common value and each that a rule names get a cell to themselves."""
        each = np.ones(len(values)) if weights is None else weights
        each = each / each.sum()
        watched = feature if isinstance(feature, Watched) else Watched(feature.name)
        if feature.categorical:
            by_value = pd.Series(each).groupby(values.to_numpy(object)).sum()
            by_key = by_value.groupby(partial(_known_key, feature)).sum().drop("", errors="ignore")
            if not feature.categories:
                kept = (by_key >= max(_RARE_SHARE, _RARE_ROWS / len(values))) | by_key.index.isin(
                    watched.named
                )
                by_key = by_key.groupby(by_key.index.where(kept, RARE)).sum()
            return cls(len(values), max(1 - by_key.sum(), 0), by_key.to_dict(), *np.empty((3, 0)))
        column = feature.encode(values)
        missing = np.isnan(column)
        distinct, position = np.unique(column[~missing] + 0.0, return_inverse=True)
        shares = np.bincount(position, each[~missing], len(distinct))
        alone = (shares >= shares.sum() / _CELLS) | np.isin(
            distinct, [0, *feature.special_codes, *watched.named_numbers]
        )
        percentile = np.floor((np.cumsum(shares) - shares / 2) * _CELLS / max(shares.sum(), 1e-300))
        new_cell = alone[1:] | alone[:-1] | (np.diff(percentile) > 0) | (np.diff(np.sign(distinct)) > 0)
        starts = np.flatnonzero(np.concatenate([[True], new_cell])[: len(distinct)])
        cells = distinct[starts], np.maximum.reduceat(distinct, starts), np.add.reduceat(shares, starts)
        return cls(len(values), each[missing].sum(), {}, *cells)

    @classmethod
    def of_bins(cls, counts: Counts, weights: np.ndarray, rows: float) -> Self:
        """The coarser picture that a feature's bins give. The categories of a bin are taken to be as common."""
        bins, shares = counts.bins, weights / weights.sum()
        if bins.feature.categorical:
            keys = list(bins.feature.codes)
            groups = zip(bins.groups, shares[bins.ordinary], strict=True)
            categories = {keys[code]: share / len(group) for group, share in groups for code in group}
            return cls(rows, shares[MISSING_BIN], categories, *np.empty((3, 0)))
        met = np.flatnonzero(shares)
        met = met[met != MISSING_BIN]
        met = met[np.argsort(counts.lowest[met])]
        return cls(rows, shares[MISSING_BIN], {}, counts.lowest[met], counts.highest[met], shares[met])

    def to_frame(self) -> pd.DataFrame:
        """A row per cell or category, and one with neither for the missing values."""
        none = [np.nan] * (1 + len(self.categories))
        return pd.DataFrame(
            {
                "category": [None, *self.categories, *[None] * len(self.shares)],
                "lowest": [*none, *self.lowest],
                "highest": [*none, *self.highest],
                "rows": np.array([self.missing, *self.categories.values(), *self.shares]) * self.rows,
            }
        )

    @classmethod
    def from_frame(cls, frame: pd.DataFrame) -> Self:
        rows, lowest, highest = (frame[name].to_numpy(float) for name in ("rows", "lowest", "highest"))
        shares, categories = rows / rows.sum(), frame["category"].to_numpy()
        named, ranged = pd.notna(categories), ~np.isnan(lowest)
        return cls(
            rows.sum(),
            shares[~named & ~ranged].sum(),
            dict(zip(categories[named], shares[named], strict=True)),
            *(each[ranged] for each in (lowest, highest, shares)),
        )

    def share_of(self, value: float) -> float:
        """The most that can be this value: all of each cell that could hold it."""
        return float(self.shares[(self.lowest <= value) & (value <= self.highest)].sum())

    @property
    def single_values(self) -> dict[float, float]:
        """The share of each number that has a cell to itself."""
        alone = self.lowest == self.highest
        return dict(zip(self.lowest[alone].tolist(), self.shares[alone].tolist(), strict=True))


def _known_key(feature: Feature, value: object) -> str:
    """Every spelling that the model takes for a category counts as that category."""
    code = feature.code_of(key := category_key(value))
    return key if code == UNSEEN else category_key(feature.categories[code])

"""The one mapping from a feature's values to its bins."""

from dataclasses import dataclass, field
from functools import cached_property
from itertools import pairwise
from typing import Any, Self

import numpy as np

from credit_models.features import Feature

MISSING_BIN = 0
_FEW_CUTS = 32


def number_label(value: float) -> str:
    """The shortest text that reads back as exactly this number."""
    return repr(float(value)).removesuffix(".0")


@dataclass(frozen=True)
class Bins:
    """Bins in the order: missing, each special code, the ordinary bins, unseen.

    The ordinary bins of a numeric feature are the ranges (low, high] between `cuts`, open at both ends.
    Those of a categorical one are `groups` of category codes; a category in no group is unseen.
    Cells made for the `equal_width` method note which of their cuts are its `even_cuts`.
    """

    feature: Feature
    cuts: tuple[float, ...] = ()
    groups: tuple[tuple[int, ...], ...] = ()
    even_cuts: tuple[float, ...] = field(default=(), compare=False)

    @property
    def ordinary(self) -> slice:
        first = 1 + len(self.feature.special_codes)
        return slice(first, first + (len(self.groups) if self.feature.categorical else len(self.cuts) + 1))

    @property
    def unseen(self) -> int:
        return self.ordinary.stop

    def __len__(self) -> int:
        return self.unseen + 1

    @cached_property
    def _bin_of_code(self) -> np.ndarray:
        # The two extra places serve missing values and, as index -1, unseen ones.
        bins = np.full(len(self.feature.categories) + 2, self.unseen, dtype=np.intp)
        bins[-2] = MISSING_BIN
        for offset, group in enumerate(self.groups):
            bins[list(group)] = self.ordinary.start + offset
        return bins

    def assign(self, column: np.ndarray) -> np.ndarray:
        """The bin of each encoded value."""
        missing = np.isnan(column)
        if self.feature.categorical:
            return self._bin_of_code[np.where(missing, -2, column).astype(np.intp)]
        if len(self.cuts) <= _FEW_CUTS:
            passed = np.zeros(len(column), dtype=np.uint8)
            for cut in self.cuts:
                passed += (column > cut).view(np.uint8)
            bins = passed.astype(np.intp)
        else:
            bins = self._search(column)
        bins += self.ordinary.start
        bins *= ~missing
        for position, code in enumerate(self.feature.special_codes, start=1):
            bins[column == code] = position
        return bins

    def _search(self, column: np.ndarray) -> np.ndarray:
        """`np.searchsorted` a step at a time for the whole column, which leaves no branch to mispredict."""
        passed, step = np.zeros(len(column), dtype=np.intp), len(self._padded_cuts)
        while step := step // 2:
            passed += (column > self._padded_cuts[step - 1 :].take(passed)) * step
        return passed

    @cached_property
    def _padded_cuts(self) -> np.ndarray:
        padded = np.full(1 << len(self.cuts).bit_length(), np.inf)
        padded[: len(self.cuts)] = self.cuts
        return padded

    @property
    def labels(self) -> list[str]:
        """A distinct name for each bin."""
        if self.feature.categorical:
            names = self.feature.categories
            ordinary = [
                "{" + ", ".join(_quoted(names[code]) for code in group) + "}" for group in self.groups
            ]
        else:
            ends = ["-inf", *map(number_label, self.cuts), "inf"]
            ordinary = [f"({low}, {high}{')' if high == 'inf' else ']'}" for low, high in pairwise(ends)]
        special = [f"special {number_label(code)}" for code in self.feature.special_codes]
        return ["missing", *special, *ordinary, "unseen"]

    def to_dict(self) -> dict[str, Any]:
        return {"feature": self.feature.to_dict(), "cuts": self.cuts, "groups": self.groups}

    @classmethod
    def from_dict(cls, saved: dict[str, Any]) -> Self:
        groups = tuple(map(tuple, saved["groups"]))
        return cls(Feature.from_dict(saved["feature"]), tuple(saved["cuts"]), groups)


def _quoted(category: str) -> str:
    return repr(category) if "," in category else category

"""The one mapping from a feature's values to its bins."""

from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, Self

import numpy as np

from credit_models.binning import labels as wording
from credit_models.binning.labels import number_label
from credit_models.features import Feature

__all__ = ["MISSING_BIN", "Bins", "number_label"]

MISSING_BIN = 0
_FEW_CUTS = 32


@dataclass(frozen=True)
class Bins:
    """Bins in the order: missing, each special code, the ordinary bins, unseen.

    The ordinary bins of a numeric feature are the ranges (low, high] between `cuts`, open at both ends.
    Those of a categorical one are `groups` of category codes; a category in no group is unseen.
    Pre-bins made for the `equal_width` method note which of their cuts are its `even_cuts`.

    `whole` says that training met only whole numbers. `names` override labels, by position; -1 is the unseen bin.
    Each of `placed` is an encoded value, None for missing, and another whose bin it is scored with. It keeps its own
    bin for counting, so that a rise in missing values still shows.
    """

    feature: Feature
    cuts: tuple[float, ...] = ()
    groups: tuple[tuple[int, ...], ...] = ()
    even_cuts: tuple[float, ...] = field(default=(), compare=False)
    whole: bool = False
    names: tuple[tuple[int, str], ...] = ()
    placed: tuple[tuple[float | None, float | None], ...] = ()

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

    @cached_property
    def hosts(self) -> np.ndarray:
        """For each bin, the one whose WOE and points it takes: itself, unless its value is `placed`."""
        hosts = np.arange(len(self))
        for pair in self.placed:
            guest, host = self.assign(np.array(pair, dtype=np.float64))
            hosts[guest] = host
        return hosts

    def joined(self, runs: list[list[int]]) -> Self:
        """With each run of ordinary bins, counted from 0, as one. A run of ranges holds neighbours, in order."""
        names = tuple((at, name) for at, name in self.names if at < self.ordinary.start)
        if self.feature.categorical:
            groups = tuple(tuple(sorted(code for at in run for code in self.groups[at])) for run in runs)
            return replace(self, groups=groups, names=names)
        return replace(self, cuts=tuple(self.cuts[run[-1]] for run in runs[:-1]), names=names)

    def parents_in(self, coarser: "Bins") -> np.ndarray:
        """For each bin, the one of `coarser` that holds it."""
        start = coarser.ordinary.start
        if self.feature.categorical:
            ordinary = coarser.assign(np.array([group[0] for group in self.groups], np.float64))
        else:
            ordinary = start + np.searchsorted(coarser.cuts, [*self.cuts, np.inf], side="left")
        return np.concatenate([np.arange(start), ordinary, [coarser.unseen]]).astype(np.intp)

    @property
    def labels(self) -> list[str]:
        """A distinct name for each bin, in words."""
        categorical = self.feature.categorical
        labels = self._around(
            self._group_labels if categorical else wording.range_labels(self.cuts, self.whole)
        )
        for position, name in self.names:
            labels[position] = name
        return labels

    @property
    def definitions(self) -> list[str]:
        """What each bin holds, as `(low, high]` or `{a, b}`, whatever it is called."""
        if self.feature.categorical:
            return self._around([f"{{{label}}}" for label in self._group_labels])
        return self._around(wording.range_definitions(self.cuts))

    @property
    def _group_labels(self) -> list[str]:
        return [
            wording.group_label([self.feature.categories[code] for code in group]) for group in self.groups
        ]

    def _around(self, ordinary: list[str]) -> list[str]:
        return [
            wording.MISSING,
            *map(wording.special_label, self.feature.special_codes),
            *ordinary,
            wording.UNSEEN,
        ]

    def to_dict(self) -> dict[str, Any]:
        optional = {name: value for name in ("whole", "names", "placed") if (value := getattr(self, name))}
        return {"feature": self.feature.to_dict(), "cuts": self.cuts, "groups": self.groups, **optional}

    @classmethod
    def from_dict(cls, saved: dict[str, Any]) -> Self:
        groups, names, placed = (
            tuple(map(tuple, saved.get(key, ()))) for key in ("groups", "names", "placed")
        )
        feature, whole = Feature.from_dict(saved["feature"]), saved.get("whole", False)
        return cls(feature, tuple(saved["cuts"]), groups, whole=whole, names=names, placed=placed)

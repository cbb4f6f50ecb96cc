"""Kass's merging of one predictor's levels at one node."""

import math
from dataclasses import dataclass

import numpy as np

from credit_models.chaid.significance import log_p

Groups = list[list[int]]


@dataclass(frozen=True)
class Merging:
    """Groups the rows of a levels-by-classes table of weights."""

    table: np.ndarray
    alpha: float
    min_child: float

    def groups(self, ordered: list[int], floating: list[int]) -> Groups:
        """Only neighbours among `ordered` levels merge; `floating` levels may join any group."""
        if not ordered:
            return self._merge([[level] for level in floating], neighbours_only=False)
        groups = self._merge([[level] for level in ordered], neighbours_only=True)
        for level in sorted(floating, key=lambda level: -self.table[level].sum()):
            groups = self._place(level, groups)
        if floating and self.totals(groups).sum(axis=1).min() < self.min_child:
            # The ordered values together were too few to stand beside the floating ones.
            return self._merge(groups, neighbours_only=False)
        return groups

    def totals(self, groups: Groups) -> np.ndarray:
        return np.array([self.table[group].sum(axis=0) for group in groups])

    def _place(self, level: int, groups: Groups) -> Groups:
        nearest = int(_likeness(self.table[level], self.totals(groups)).argmax())
        joined = [[*group, level] if index == nearest else group for index, group in enumerate(groups)]
        apart = [*groups, [level]]
        if self.table[level].sum() < self.min_child:
            return joined
        return apart if log_p(self.totals(apart)) < log_p(self.totals(joined)) else joined

    def _merge(self, groups: Groups, *, neighbours_only: bool) -> Groups:
        totals = self.totals(groups)
        likeness = _likeness(totals[:, None], totals[None, :])
        while len(groups) > 1:
            gaps = np.abs(np.subtract.outer(np.arange(len(groups)), np.arange(len(groups))))
            eligible = np.where(gaps == 1 if neighbours_only else gaps > 0, likeness, -np.inf)
            sizes = totals.sum(axis=1)
            if len(groups) > 2 and eligible.max() > math.log(self.alpha):
                first, second = sorted(divmod(int(eligible.argmax()), len(groups)))
            elif sizes.min() < self.min_child:
                first, second = sorted([int(sizes.argmin()), int(eligible[sizes.argmin()].argmax())])
            else:
                break
            groups[first] = groups[first] + groups.pop(second)
            totals[first] += totals[second]
            totals = np.delete(totals, second, axis=0)
            likeness = np.delete(np.delete(likeness, second, axis=0), second, axis=1)
            likeness[first] = likeness[:, first] = _likeness(totals[first], totals)
        return groups


def _likeness(one: np.ndarray, other: np.ndarray) -> np.ndarray:
    """The log p of each pair of class counts."""
    return log_p(np.stack(np.broadcast_arrays(one, other), axis=-2))

"""A column's values as states of delinquency, and what a move from one to another is called."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import pairwise
from typing import Self

import numpy as np
import pandas as pd

from credit_models.age import name_words

MISSING, OPENED, CLOSED = "(missing)", "(opened)", "(closed)"
MOVES = ("forward", "stay", "back", "cure", "closed", "other")
MOST_CATEGORIES = 30
_DAYS_PAST_DUE, _MONTHS_PAST_DUE = (1, 30, 60, 90, 120, 150, 180), tuple(range(1, 13))
_SMALL_SCALE, _LONGEST_ARREARS, _USUAL_MONTHS = 15, 10_000, 6
# Codes just below 0 go on with the scale, as "paid in full" does. Those far from it say that nothing is known.
_LOWEST_ON_THE_SCALE = -3
_IN_DAYS = r"\bdpd\b|\bdays?\b.*\b(due|late|overdue|arrears|delinq\w*)\b|\b(overdue|arrears|delinq\w*) days\b"
_IN_MONEY = r"\b(amount|amt|balance|bal|limit)\b"
# The first that a label matches gives its stage. A number in it decides within that.
_STAGES = (
    (5, r"\b((charge|writ)\w* ?offs?|loss|foreclos\w*|repossess\w*|bankrupt\w*)\b"),
    (4, r"\b(default|defaulted|npl|non ?performing|doubtful|collections?|recovery|legal)\b|^(true|bad)$"),
    (0, r"^(current|up to date|performing|good|ok|active|normal|regular|standard|pass|false|on time)\b"),
    (0, r"^(no|not) (dpd|arrears|delinquent|late|overdue|past due)$"),
    (2, r"\d"),
    (1, r"\b(grace|early|watch|special mention)\b"),
    (3, r"\b(late|arrears|delinquent|overdue|past due|sub ?standard)\b"),
)


@dataclass(frozen=True)
class States:
    """The last of the `labels` is MISSING. A higher level is worse, 0 is up to date, and NaN is off the scale.

    `exact` gives some values their states. Other numbers fall between `edges`, into the states from `start`.
    """

    labels: Sequence[str]
    levels: Sequence[float]
    exact: Mapping[float | str, int]
    edges: Sequence[float] = ()
    start: int = 0

    def __len__(self) -> int:
        return len(self.labels)

    def of(self, values: pd.Series) -> np.ndarray:
        if values.dtype.kind != "f":
            return values.str.lower().map(self.exact).fillna(len(self) - 1).to_numpy(np.int64)
        ranges = np.where(
            values.isna(), len(self) - 1, self.start + np.searchsorted(self.edges, values, "right")
        )
        known = values.map(self.exact).to_numpy(float)
        return np.where(np.isnan(known), ranges, known).astype(np.int64)

    @property
    def is_ranked(self) -> bool:
        return not np.isnan(self.levels).all()

    def ranked_by(self, risk: np.ndarray) -> Self:
        """Ties keep their order."""
        return replace(self, levels=[*pd.Series(risk[:-1]).rank(method="first") - 1, np.nan])

    @property
    def order(self) -> np.ndarray:
        return np.argsort(self.levels, kind="stable")

    def move(self, before: int, after: int) -> str:
        old, new = self.levels[before], self.levels[after]
        if before == after or old == new:
            return "stay"
        if np.isnan(old + new):
            return "other"
        return "forward" if new > old else "back" if new else "cure"


def number_states(
    name: str, rows: pd.Series, codes: Sequence[float], cuts: Sequence[float] = ()
) -> States | None:
    """From the rows by value. Each cut begins a state. None if only cuts could make states of these values."""
    rows = rows.drop(list(codes), errors="ignore").sort_index()
    values, codes = rows.index.to_numpy(float), sorted(codes)
    is_whole = bool((values % 1 == 0).all())
    if cuts := sorted(set(cuts)) or list(_usual_cuts(name_words(name), rows, is_whole)):
        edges, labels = _ranges(cuts, is_whole, values.min(initial=0))
        lowest = [0, *range(1, len(labels))]
    elif len(values) <= _SMALL_SCALE:
        edges, labels, lowest = list(values[1:]), list(map(_number, values)), list(values.clip(0))
    else:
        return None
    near = [code for code in codes if _LOWEST_ON_THE_SCALE <= code <= 0]
    far = [code for code in codes if code not in near]
    levels = pd.Series([0] * len(near) + lowest, dtype=float).rank(method="dense") - 1
    return States(
        [*map(_number, near), *labels, *map(_number, far), MISSING],
        [*levels, *[np.nan] * (len(far) + 1)],
        {code: place + (code in far) * len(labels) for place, code in enumerate([*near, *far])},
        edges,
        len(near),
    )


def _usual_cuts(words: str, rows: pd.Series, is_whole: bool) -> Sequence[float]:
    if re.search(_IN_MONEY, words) or rows.empty:
        return ()
    if re.search(_IN_DAYS, words) and rows.index[-1] > _SMALL_SCALE:
        return _DAYS_PAST_DUE
    late = rows[rows.index > 0]
    is_arrears = is_whole and rows.index[-1] <= _LONGEST_ARREARS and 2 * late.sum() < rows.sum()
    if not is_arrears or len(late) < _SMALL_SCALE:
        return ()
    in_months = re.search(r"\b(months?|cycles?)\b", words) or 2 * late.loc[:_USUAL_MONTHS].sum() > late.sum()
    return _MONTHS_PAST_DUE if in_months else _DAYS_PAST_DUE


def _ranges(cuts: Sequence[float], is_whole: bool, least: float) -> tuple[list[float], list[str]]:
    """A first cut of 0 sets 0 apart, since nobody means to count the accounts that are up to date with the late."""
    if is_whole:
        edges = sorted({1.0 if cut == cuts[0] == 0 else float(np.ceil(cut)) for cut in cuts})
        first = [] if least >= 0 and edges[0] > 0 else [f"<{_number(edges[0])}"]
        ranges = (
            _number(low) + f"-{_number(high - 1)}" * (high - low > 1)
            for low, high in pairwise(edges if first else [0, *edges])
        )
        return edges, [*first, *ranges, f"{_number(edges[-1])}+"]
    labels = [
        f"<{_number(cuts[0])}",
        *(f"{_number(low)} to <{_number(high)}" for low, high in pairwise(cuts)),
        f"{_number(cuts[-1])}+",
    ]
    if cuts[0] != 0:
        return list(cuts), labels
    return [np.nextafter(0, 1), *cuts[1:]], ["<=0", f">{labels[1].removesuffix('+')}", *labels[2:]]


def _number(value: float) -> str:
    return f"{value:z.15g}"


def category_states(rows: pd.Series, order: Sequence[str] = ()) -> States:
    """From the rows by value. Without an `order`, by their words and numbers, or unranked if those say little."""
    rows = rows.sort_index().sort_values(ascending=False, kind="stable")
    labels = list(rows.index[~rows.index.str.lower().duplicated()])
    if order:
        places = {label.lower(): place for place, label in enumerate(order)}
        keys: list[object] = [places.get(label.lower()) for label in labels]
    elif all(len(label) == 1 and label.isalpha() for label in labels) and "A" in labels:
        keys = [label.lower() for label in labels]
    else:
        keys = list(map(_stage, labels))
        # The commonest state is the one that most moves start from.
        keys = keys if keys[:1] != [None] and keys.count(None) < len(keys) - 1 else [None] * len(keys)
    ranked = sorted({key for key in keys if key is not None})  # type: ignore[type-var]
    levels = [np.nan if key is None else ranked.index(key) for key in keys]
    exact: dict[float | str, int] = {label.lower(): place for place, label in enumerate(labels)}
    return States([*labels, MISSING], [*levels, np.nan], exact)


def _stage(label: str) -> tuple[float, ...] | None:
    words = name_words(label)
    stage = next((stage for stage, pattern in _STAGES if re.search(pattern, words)), None)
    if stage is None or stage == 0:
        return None if stage is None else (0,)
    numbers = [float(each) for each in re.findall(r"(?:^-)?\d+", label)]
    if stage == 2 and max(numbers, default=0) <= 0:
        return (0,)
    # `<30` comes before `30-59`, and that before `30+`.
    if re.search(r"<|\b(under|below|less|up to)\b", label.lower()) and len(numbers) == 1:
        return stage, 0, *numbers
    return stage, *numbers, *[np.inf] * bool(re.search(r"[+>]", label))

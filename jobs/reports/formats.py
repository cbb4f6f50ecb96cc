"""How a figure is written on a page."""

import re
from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from numbers import Real
from typing import Any

import numpy as np
import pandas as pd

from scorehouse.jobs.warehouse.tables import SCORE

ABSENT = "\N{EN DASH}"
_DECIMALS = 4
_LONG_NUMBER = re.compile(r"(?<= |\()-?\d+\.\d{7,}(?=[],) ]|$)|^-?\d+\.\d{7,}(?= <)")


def _p_value(value: float) -> str:
    return "< 0.001" if value < 0.001 else f"{value:.3f}"


def _percent(value: float) -> str:
    if 0 < value < 0.0001:
        return "< 0.01%"
    return f"{value:.2%}" if 0 < abs(value) < 0.01 else f"{value:.1%}"


def _any(value: Any) -> str:
    if isinstance(value, bool | np.bool_):
        return "yes" if value else "no"
    if not isinstance(value, Real):
        return str(value)
    number = float(value)
    if number.is_integer() or abs(number) >= 1000:
        return f"{number:z,.0f}"
    return f"{number:.1e}" if abs(number) < 1e-4 else f"{number:.{4 if abs(number) < 10 else 1}f}"


FORMATS: dict[str, Callable[[Any], str]] = {
    "text": _any,
    "number": _any,
    "status": str,
    "date": str,
    "count": "{:,.0f}".format,
    "percent": _percent,
    "bar": _percent,
    "fine_percent": "{:z.2%}".format,
    "figure": "{:z.3f}".format,
    "points": "{:+z.1f}".format,
    "whole_points": lambda value: f"{value:+.0f}" if value else "0",
    "exact_points": "{:+z.4f}".format,
    "p": _p_value,
}


def written(value: Any, style: str = "text") -> str:
    return ABSENT if pd.isna(value) else FORMATS[style](value)


def index_name(feature: str) -> str:
    """The score's stability index is the population's, and a feature's is a characteristic's."""
    return "PSI" if feature == SCORE else "CSI"


def with_short_cuts(labels: Iterable[str]) -> list[str]:
    """Cuts with many decimals end in an ellipsis, unless two of them would then look alike."""
    labels = list(labels)
    cuts = {number for label in labels for number in _LONG_NUMBER.findall(label)}
    short = {cut: cut[: cut.index(".") + 1 + _DECIMALS] + "\N{HORIZONTAL ELLIPSIS}" for cut in cuts}
    uses = Counter(short.values())
    shown = {cut: brief if uses[brief] == 1 else cut for cut, brief in short.items()}
    return [_LONG_NUMBER.sub(lambda cut: shown[cut[0]], label) for label in labels]


def withheld(rows: pd.DataFrame, sizes: Any, columns: Sequence[str], smallest: int) -> pd.DataFrame:
    """`rows` without these figures wherever they would describe under `smallest` accounts."""
    return rows.assign(**{name: rows[name].where(np.asarray(sizes) >= smallest) for name in columns})

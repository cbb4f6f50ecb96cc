"""How a bin is written: in words for people, and in the notation of intervals and sets."""

from collections.abc import Sequence
from itertools import pairwise

import numpy as np

MISSING, UNSEEN = "missing", "unseen"
# Smaller numbers may be years, which take no comma.
_GROUPED_FROM = 10_000


def number_label(value: float) -> str:
    """The shortest text that reads back as exactly this number."""
    return repr(float(value)).removesuffix(".0")


def special_label(code: float) -> str:
    return f"special {number_label(code)}"


def _readable(value: float) -> str:
    if value.is_integer() and _GROUPED_FROM <= abs(value) < 1e15:
        return f"{value:,.0f}"
    return np.format_float_positional(value) if 1e-9 <= abs(value) < 1e-4 else number_label(value)


def range_labels(cuts: Sequence[float], whole: bool) -> list[str]:
    """`25 to 29` where the values and cuts are whole numbers, and `over 0.25 to 0.5` elsewhere."""
    if not cuts:
        return ["any number"]
    ends = [_readable(float(cut)) for cut in cuts]
    if whole and all(float(cut).is_integer() and abs(cut) < 1e15 for cut in cuts):
        starts = [_readable(cut + 1.0) for cut in cuts]
        inner = [
            low if low == high else f"{low} to {high}" for low, high in zip(starts, ends[1:], strict=False)
        ]
        return [f"up to {ends[0]}", *inner, f"{starts[-1]} or more"]
    return [
        f"up to {ends[0]}",
        *(f"over {low} to {high}" for low, high in pairwise(ends)),
        f"over {ends[-1]}",
    ]


def range_definitions(cuts: Sequence[float]) -> list[str]:
    ends = ["-inf", *map(number_label, cuts), "inf"]
    return [f"({low}, {high}{')' if high == 'inf' else ']'}" for low, high in pairwise(ends)]


def group_label(categories: Sequence[str]) -> str:
    """A category is quoted if it could be taken for two, or for one of the bins that every feature has."""
    return ", ".join(
        repr(each) if "," in each or " & " in each or each.lower() in (MISSING, UNSEEN) else each
        for each in categories
    )

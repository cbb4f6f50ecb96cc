"""How a bin is written: in words for people, and in the notation of intervals and sets."""

import math
from collections.abc import Sequence

import numpy as np

MISSING, UNSEEN = "missing", "unseen"
# A feature whose edges are all smaller may hold years, which take no comma.
_GROUPED_FROM = 10_000


def number_label(value: float) -> str:
    """The shortest text that reads back as exactly this number."""
    return repr(float(value)).removesuffix(".0")


def special_label(code: float) -> str:
    return f"special {number_label(code)}"


def _readable(value: float, grouped: bool) -> str:
    if grouped and 1000 <= abs(value) < 1e15:
        return f"{value:,}".removesuffix(".0")
    return np.format_float_positional(value) if 1e-9 <= abs(value) < 1e-4 else number_label(value)


def end_under(cut: float) -> float | None:
    """The round number that a cut is the last float under, which is how a typed range leaves its upper end out."""
    end = math.nextafter(cut, math.inf) + 0.0
    return end if len(repr(end)) + 3 < len(repr(float(cut))) and len(repr(end)) < 12 else None


def range_labels(cuts: Sequence[float], whole: bool) -> list[str]:
    """`25 to 29` where the values and cuts are whole numbers, and `over 0.25 to 0.5` elsewhere."""
    if not cuts:
        return ["any number"]
    grouped = max(map(abs, cuts)) >= _GROUPED_FROM
    ends = [_readable(float(cut), grouped) for cut in cuts]
    if whole and all(float(cut).is_integer() and abs(cut) < 1e15 for cut in cuts):
        starts = [_readable(cut + 1.0, grouped) for cut in cuts]
        inner = [
            low if low == high else f"{low} to {high}" for low, high in zip(starts, ends[1:], strict=False)
        ]
        return [f"up to {ends[0]}", *inner, f"{starts[-1]} or more"]
    under = [None if (end := end_under(cut)) is None else _readable(end, grouped) for cut in cuts]
    lows = [short or f"over {end}" for end, short in zip(ends, under, strict=True)]
    highs = [f"under {short}" if short else end for end, short in zip(ends, under, strict=True)]
    return [
        highs[0] if under[0] else f"up to {highs[0]}",
        *(f"{low} to {high}" for low, high in zip(lows, highs[1:], strict=False)),
        f"{lows[-1]} or more" if under[-1] else lows[-1],
    ]


def range_definitions(cuts: Sequence[float]) -> list[str]:
    lows, highs = ["(-inf"], []
    for cut in cuts:
        end = end_under(cut)
        highs.append(f"{number_label(cut)}]" if end is None else f"{number_label(end)})")
        lows.append(f"({number_label(cut)}" if end is None else f"[{number_label(end)}")
    return [f"{low}, {high}" for low, high in zip(lows, [*highs, "inf)"], strict=True)]


def group_label(categories: Sequence[str]) -> str:
    """A category is quoted if it could be taken for two, or for one of the bins that every feature has."""
    return ", ".join(
        repr(each) if "," in each or " & " in each or each.lower() in (MISSING, UNSEEN) else each
        for each in categories
    )

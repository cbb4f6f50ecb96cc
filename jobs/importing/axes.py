"""One feature's labels as bins, with no gap and no overlap."""

import math
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from credit_models.binning.bins import Bins, number_label
from credit_models.features import UNSEEN, Feature, category_key
from scorehouse.jobs.errors import UsageError
from scorehouse.jobs.importing.bin_labels import Numbers, Span, is_missing, is_other, members_in, periods_in
from scorehouse.jobs.importing.outside import listed, require_same_spelling


@dataclass(frozen=True)
class Axis:
    """For each of `bins`, the label whose points it gets, or None if the table has none for it."""

    bins: Bins
    labels: list[str | None]


def _one(feature: Feature, what: str, labels: Sequence[str]) -> str | None:
    if len(labels) > 1:
        raise UsageError(
            f"The bins {labels[0]!r} and {labels[1]!r} of {feature.name!r} overlap: both hold {what}."
        )
    return labels[0] if labels else None


def numeric_axis(feature: Feature, held: Mapping[str, Numbers], column: np.ndarray) -> Axis:
    """`held` is by label, and `column` has the history's values."""
    name, values = feature.name, np.unique(column[feature.is_ordinary(column)])
    other = _one(feature, "all other values", [label for label, each in held.items() if each.other])
    missing = _one(feature, "missing values", [label for label, each in held.items() if each.missing])
    spans = sorted((span, label) for label, each in held.items() for span in each.spans)
    if not spans and not other:
        raise UsageError(f"The bins of {name!r} leave a gap: none holds an ordinary number.")
    spans = spans or [(Span(), str(other))]
    _require_one_period(name, list(held))
    cuts, labels = list[float](), list[str | None]([spans[0][1]])
    for before, after in pairwise(spans):
        cuts.append(_last_in(before[0]))
        if _leave_a_gap(name, before, after, values, has_other=bool(other)):
            cuts.append(_last_before(after[0]))
            labels.append(other)
        labels.append(after[1])
    _require_same_units(name, spans, values)
    (first, lowest), (last, highest) = spans[0], spans[-1]
    bottom, top = _last_before(first), _last_in(last)
    for beyond, side, label in (
        (values[values <= bottom], "under", lowest),
        (values[values > top], "over", highest),
    ):
        if len(beyond) and not other:
            raise UsageError(
                f"The bins of {name!r} leave a gap {side} {label!r}, where the history has {number_label(beyond[0])}. "
                "Leave that end open, or add a bin."
            )
    if other and math.isfinite(first.low):
        cuts, labels = [bottom, *cuts], [other, *labels]
    if other and math.isfinite(last.high):
        cuts, labels = [*cuts, top], [*labels, other]
    coded = [
        _one(feature, number_label(code), [label for label, each in held.items() if code in each.specials])
        or labels[int(np.searchsorted(cuts, code))]
        for code in feature.special_codes
    ]
    bins = Bins(feature, tuple(cuts), whole=bool((values % 1 == 0).all()))
    return Axis(bins, [missing or other, *coded, *labels, None])


def _last_in(span: Span) -> float:
    return math.nextafter(span.high, -math.inf) if span.high_open and math.isfinite(span.high) else span.high


def _last_before(span: Span) -> float:
    return span.low if span.low_open else math.nextafter(span.low, -math.inf)


def _leave_a_gap(
    name: str, before: tuple[Span, str], after: tuple[Span, str], values: np.ndarray, *, has_other: bool
) -> bool:
    """`18 to 25` and `26 to 35` adjoin, and `36` and `60` do not. Neither pair may strand a value of the history."""
    (first, label), (second, next_label) = before, after
    which = f"The bins {label!r} and {next_label!r} of {name!r}"
    shut = not first.high_open and not second.low_open
    if second.low < first.high or (second.low == first.high and shut):
        if first.low == first.high or second.low == second.high:
            advice = "If the one value is a special code, write `special` before it."
        else:
            advice = "Say which holds an end that they share, as in `25 to under 30` or `over 25 to 30`."
        raise UsageError(f"{which} overlap from {number_label(second.low)}. {advice}")
    if second.low == first.high:
        if first.high_open and second.low_open:
            end = number_label(first.high)
            raise UsageError(
                f"{which} leave a gap: neither holds {end}. Give it to one of them, as in `up to {end}` or `{end}+`."
            )
        return False
    between = values[(values > _last_in(first)) & (values <= _last_before(second))]
    adjoin = shut and math.isclose(second.low - first.high, min(first.step, second.step))
    if len(between) and (adjoin or not has_other):
        low, high = number_label(first.high), number_label(second.low)
        gap = f"{'over ' * (not first.high_open)}{low} to {'under ' * (not second.low_open)}{high}"
        raise UsageError(
            f"{which} leave a gap from {low} to {high}, where the history has {number_label(between[0])}. "
            f"Widen one of them, or add a bin `{gap}`."
        )
    return not adjoin


def _require_same_units(name: str, spans: list[tuple[Span, str]], values: np.ndarray) -> None:
    cuts, sizes = np.abs([span.high for span, _ in spans[:-1] if span.high]), np.abs(values[values != 0])
    if not len(cuts) or len(sizes) < 10:
        return
    # One cut may well lie past the history's values, but not ten times as far. One at 1 only parts off the zeros.
    too_high = sizes.max() * (1 if len(cuts) > 1 else 10) < cuts.min()
    in_percent, top = any("%" in label for _, label in spans), cuts.max()
    too_low = np.quantile(sizes, 0.05) > 20 * top or np.median(sizes) > (20 if in_percent else 200) * top
    if too_high or (too_low and (list(cuts) != [1] or in_percent)):
        raise UsageError(
            f"The bins of {name!r}, such as {spans[1][1]!r}, are in other units than its values, which run from "
            f"{values[0]:g} to {values[-1]:g}. In the table and in the data alike, 12% is read as 0.12. "
            "Write thousands in full, with no mark."
        )


def _require_one_period(name: str, labels: Sequence[str]) -> None:
    """A label's unit is dropped, so it must be that of the others, and that in the column's name."""
    written, named = periods_in(" ".join(labels)), periods_in(name)
    if len(written) > 1 or (written and named and not written <= named):
        raise UsageError(
            f"The bins of {name!r} count in {' and '.join(sorted(written))}, and units are not converted. "
            "Write every bin in the column's own unit."
        )


def categorical_axis(feature: Feature, labels: Sequence[str], column: np.ndarray, notes: list[str]) -> Axis:
    met = set(np.unique(column[column >= 0]).astype(int).tolist())

    def code_of(text: str) -> int:
        return feature.code_of(category_key(text))

    owners, blanks, others = dict[int, list[str]](), list[str](), list[str]()
    for label in labels:
        members = (
            [(label, False)] if code_of(label) in met and not label.startswith("{") else members_in(label)
        )
        for member, surely in members:
            parts = [member] if surely or code_of(member) in met else re.split(r" or | ?/ ?", member)
            for part in (
                parts if all(code_of(each) in met or is_missing(each) for each in parts) else [member]
            ):
                blank = not surely and is_missing(part)
                other = not surely and is_other(part) and (len(members) == 1 or code_of(part) not in met)
                blanks += [label] * blank
                others += [label] * other
                if code_of(part) != UNSEEN and (code_of(part) in met or not (blank or other)):
                    owners.setdefault(code_of(part), []).append(label)
    # Beside a bin for all the rest, `other` is just a category.
    others = [label for label in others if code_of(label) not in met] or others
    other_label = _one(feature, "all other values", list(dict.fromkeys(others)))
    owner = {
        code: _one(feature, repr(feature.categories[code]), list(dict.fromkeys(own)))
        for code, own in owners.items()
    }
    groups = {
        label: own for label in labels if (own := tuple(sorted(at for at in owner if owner[at] == label)))
    }
    if (rest := tuple(sorted(met - set(owner)))) and not other_label:
        raise UsageError(
            f"The bins of {feature.name!r} leave a gap: none holds {listed([feature.categories[at] for at in rest])}, "
            "which the history has. Add them to a bin, or add a bin `all other`."
        )
    if absent := [feature.categories[code] for code in owner if code not in met]:
        require_same_spelling(feature.name, absent, [feature.categories[at] for at in rest])
        notes.append(
            f"The table gives points for {listed(absent)} in {feature.name}, which the history never has."
        )
    bins = Bins(feature, groups=(*groups.values(), *[rest] * bool(rest)))
    missing = _one(feature, "missing values", list(dict.fromkeys(blanks)))
    return Axis(bins, [missing or other_label, *groups, *[other_label] * bool(rest), other_label])

"""What a modeller sets by hand: cuts, groups, the places of missing values and special codes, and labels."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np

from credit_models.binning.bins import Bins
from credit_models.binning.labels import MISSING, number_label, special_label
from credit_models.binning.rules import BinningRule
from credit_models.errors import DataError
from credit_models.features import UNSEEN, Feature, category_key


def _number(given: Any) -> float:
    """NaN for what is no finite number."""
    try:
        return float(given) if np.isfinite(float(given)) else np.nan
    except (TypeError, ValueError):
        return np.nan


def manual_cuts(feature: Feature, rule: BinningRule) -> tuple[float, ...]:
    cuts = [] if rule.bins is None else list(map(_number, rule.bins))
    if np.isnan(cuts).any():
        raise DataError(
            f"{feature.name!r} is numeric, so its bins are cuts such as [25, 40], not {rule.bins}."
        )
    return tuple(sorted(set(cuts)))


def manual_groups(feature: Feature, rule: BinningRule) -> tuple[tuple[int, ...], ...]:
    """The listed groups, and one more for the categories that they leave out."""
    given = [] if rule.bins is None else list(rule.bins)
    if any(np.isscalar(group) for group in given):
        raise DataError(
            f"{feature.name!r} has categories, so its bins are lists, as in [[own], [rent, free]]."
        )
    listed = [[category_key(category) for category in group] for group in given]
    keys = [key for group in listed for key in group]
    if unknown := [key for key in keys if key not in feature.codes]:
        hint = " To put missing values into a bin, use `place`." * (MISSING in unknown)
        raise DataError(
            f"The manual bins of {feature.name!r} name categories not seen in training: {unknown}.{hint}"
        )
    if len(set(keys)) < len(keys):
        raise DataError(f"The manual bins of {feature.name!r} list a category twice.")
    rest = [key for key in feature.codes if key not in keys]
    return tuple(tuple(sorted(feature.codes[key] for key in group)) for group in [*listed, rest] if group)


def placements(feature: Feature, rule: BinningRule) -> tuple[tuple[float | None, float | None], ...]:
    """`place` in encoded values, with None for missing."""
    about, placed = f"`place` of {feature.name!r}", dict[float | None, float | None]()
    for given, like in (rule.place or {}).items():
        guest = None if given == MISSING else _number(given)
        if guest is not None and guest not in feature.special_codes:
            choices = ", ".join([MISSING, *map(number_label, feature.special_codes)])
            raise DataError(f"{about}: {given!r} is not missing or a special code. It can place: {choices}.")
        if feature.categorical:
            placed[guest] = float(feature.code_of(category_key(like)))
            if placed[guest] == UNSEEN:
                raise DataError(f"{about}: {like!r} is not a category seen in training.")
        elif like != MISSING and np.isnan(_number(like)):
            raise DataError(f"{about}: give a number from the bin that {given} is to join, not {like!r}.")
        else:
            placed[guest] = None if like == MISSING else _number(like)
    if any(host in placed for host in placed.values()):
        raise DataError(f"{about} puts a value with one that is itself placed. Name the bin that it ends in.")
    if feature.missing and None in (*placed, *placed.values()):
        raise DataError(f"{about} and its `missing` rule both say what a missing value gets. Remove one.")
    return tuple(placed.items())


def with_labels(bins: Bins, rule: BinningRule) -> Bins:
    if not rule.labels:
        return bins
    about, usual, ordinary = (
        f"`labels` of {bins.feature.name!r}",
        bins.labels,
        range(len(bins))[bins.ordinary],
    )
    if isinstance(rule.labels, Mapping):
        # Learned bins change with the history, so a text could come to describe other values.
        known = {label: at for at, label in enumerate(usual) if rule.bins is not None or at not in ordinary}
        names = {}
        for key, text in rule.labels.items():
            at = known.get(str(key), known.get(special_label(_number(key))))
            if at is None:
                hint = " To name its other bins, fix them with `bins`." * (rule.bins is None)
                raise DataError(f"{about}: there is no bin {key!r}. It can name: {'; '.join(known)}.{hint}")
            names[-1 if at == bins.unseen else at] = text
    elif rule.bins is None or isinstance(rule.labels, str):
        raise DataError(
            f"{about}: a list of labels needs `bins`, since learned bins change with the history."
        )
    elif not bins.feature.categorical and list(map(_number, rule.bins)) != list(bins.cuts):
        raise DataError(
            f"{about} go from the lowest bin to the highest, so `bins` must rise too: {list(rule.bins)}."
        )
    else:
        # The group of the categories that were left out may keep its usual label.
        if len(rule.labels) not in (len(ordinary), len(rule.bins) if bins.feature.categorical else None):
            raise DataError(
                f"{about}: there are {len(rule.labels)} for {len(ordinary)} bins: {'; '.join(usual[bins.ordinary])}."
            )
        names = dict(zip(ordinary, rule.labels, strict=False))
    named = replace(bins, names=tuple((at, str(text).strip()) for at, text in sorted(names.items())))
    if len({*named.labels} - {""}) < len(bins):
        raise DataError(f"{about}: each bin needs a text of its own, but they are {named.labels}.")
    return named

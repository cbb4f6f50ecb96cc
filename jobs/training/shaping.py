"""A feature's bins as they are or as proposed, and the settings that would fix them."""

import csv
import math
import re
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from decimal import Decimal, InvalidOperation, Overflow
from itertools import pairwise
from typing import Any

from pydantic import ValidationError

from credit_models.binning.bins import Bins
from credit_models.binning.counts import Counts
from credit_models.binning.labels import MISSING, UNSEEN, special_label
from scorehouse.jobs.config.data import Column
from scorehouse.jobs.config.editing import with_changes
from scorehouse.jobs.config.expressions import name_key
from scorehouse.jobs.config.portfolio import Config
from scorehouse.jobs.config.problems import problems_in
from scorehouse.jobs.config.section import nearest
from scorehouse.jobs.errors import UsageError
from scorehouse.jobs.training.roles import why_barred

_NEARLY_ALL = 0.99


@dataclass(frozen=True)
class Proposal:
    """As typed. `learn` gives up the bins that the config fixes."""

    cuts: str | None = None
    groups: Sequence[str] = ()
    places: Sequence[str] = ()
    learn: bool = False

    def changes(self, name: str, column: Column) -> dict[str, Any]:
        """The column's settings that would change. None removes one."""
        numeric, changes = column.type == "numeric", dict[str, Any]()
        if self.cuts is not None and not numeric:
            raise UsageError(f"{name} has categories, so it takes no cuts. Give each bin as --group A,B.")
        if self.groups and numeric:
            raise UsageError(f"{name} is numeric, so it takes no groups. Give its edges as --cuts A,B,C.")
        if self.learn and (self.cuts is not None or self.groups):
            raise UsageError("--auto learns the bins, so it goes with neither --cuts nor --group.")
        if self.cuts is not None:
            changes["bins"] = _cuts(self.cuts)
        elif self.groups or self.learn:
            changes["bins"] = list(map(_group, self.groups)) or None
        if "bins" in changes and changes["bins"] != column.bins and column.labels:
            kept = _labels_that_still_hold(column)
            changes |= {} if kept == column.labels else {"labels": kept or None}
        if self.places:
            changes["place"] = _places(self.places, column) or None
        return changes


def feature_named(config: Config, given: str) -> str:
    name = {name_key(each): each for each in config.columns}.get(name_key(given))
    if name is None:
        hint = nearest(given, config.columns) or f" The features are {', '.join(config.feature_names)}."
        raise UsageError(f"There is no column {given!r} in the config.{hint}")
    if name not in config.feature_names:
        raise UsageError(f"{name} is not a feature ({why_barred(config, name)}), so it has no bins.")
    return name


def proposed(config: Config, name: str, changes: dict[str, Any]) -> Config:
    try:
        return with_changes(config, name, changes)
    except ValidationError as error:
        raise UsageError(f"columns.{name}: {problems_in(error)}") from error


def unit_fault(counts: Counts) -> str | None:
    """Why cuts seem to be in another unit than the values: nearly all of those lie far to one side of them."""
    bins, sizes = counts.bins, counts.totals[counts.bins.ordinary]
    if not bins.cuts or not sizes.any():
        return None
    (low, high), first, last = counts.value_range, bins.cuts[0], bins.cuts[-1]
    # A single cut, or low ones on a count, may rightly set a few loans apart.
    if sizes[0] == sizes.sum() or (
        len(bins.cuts) > 1 and first >= 10 and sizes[0] > _NEARLY_ALL * sizes.sum()
    ):
        side, share = f"at or under the first cut, {_plain(first)}", sizes[0] / sizes.sum()
    elif sizes[-1] == sizes.sum() or (len(bins.cuts) > 1 and sizes[-1] > _NEARLY_ALL * sizes.sum()):
        side, share = f"over the last cut, {_plain(last)}", sizes[-1] / sizes.sum()
    else:
        return None
    fault = (
        f"{'All' if share == 1 else 'Nearly all'} values of {bins.feature.name} are {side}: they run from "
        f"{low:,.10g} to {high:,.10g}. Give the cuts in the column's own unit."
    )
    if sizes[0] > sizes[-1] and not bins.whole and 1 < last <= 200:
        return f"{fault} For percentages, write --cuts {','.join(f'{_plain(cut)}%' for cut in bins.cuts)}"
    return fault


def as_setting(bins: Bins) -> list[Any]:
    """The value of `bins` in the config that gives these."""
    if bins.feature.categorical:
        return [[bins.feature.categories[code] for code in group] for group in bins.groups]
    return list(map(_plain, bins.cuts))


def _plain(number: float) -> float:
    return int(number) if number.is_integer() and abs(number) < 1e15 else number


def _number(text: str, option: str) -> float:
    """As in a file, 20% is 0.2."""
    digits = text.strip().removesuffix("%")
    try:
        if math.isfinite(number := float(Decimal(digits).scaleb(-2 * (digits != text.strip())))):
            return _plain(number)
    except (InvalidOperation, Overflow, ValueError):
        pass
    raise UsageError(f"{option}: {text.strip()!r} is not a finite number.")


def _cuts(text: str) -> list[float]:
    cuts = [_number(each, "--cuts") for each in text.split(",")]
    falls = [(low, high) for low, high in pairwise(cuts) if low >= high]
    # No one writes a cut as 000 or 050, so those are thousands even if the cuts rise.
    if not falls and not re.search(r"\d,0\d\d(?!\d)", text):
        return cuts
    if meant := _without_inner_commas(text):
        raise UsageError(
            f"--cuts {text} reads as {', '.join(map(str, cuts))}, since commas separate the cuts. "
            f"Did you mean --cuts {meant}?"
        )
    fault = f"must rise, but {falls[0][1]} follows {falls[0][0]}" if falls else f"{text} is unclear"
    raise UsageError(f"--cuts {fault}. Commas separate the cuts, so a number cannot hold one.")


def _without_inner_commas(text: str) -> str | None:
    """The cuts with thousands separators dropped, or decimal commas as points, if they then rise."""
    # A list that falls by mistake, such as 300,100, is not one large number.
    thousands = re.sub(r"(?<![\d.])(\d\d?),(?=\d{3}(?!\d))|(?<=\d),(?=0\d\d(?!\d))", r"\1", text)
    for reading in (thousands, re.sub(r"(?<![\d.])0,(\d+)(?![\d.])", r"0.\1", text)):
        with suppress(UsageError):
            cuts = [_number(each, "--cuts") for each in reading.split(",")]
            if reading != text and cuts == sorted(set(cuts)):
                return reading
    return None


def _group(text: str) -> list[str]:
    group = [
        each.strip() for row in csv.reader([text.replace("\n", " ")], skipinitialspace=True) for each in row
    ]
    if not group or not all(group):
        raise UsageError(
            f"--group {text!r} has an empty category. To put missing values in a bin, use --place."
        )
    return group


def _places(typed: Sequence[str], column: Column) -> dict[Any, Any]:
    def value(text: str, is_category: bool = False) -> Any:
        text = text.strip()
        return text if is_category else MISSING if text.lower() == MISSING else _number(text, "--place")

    categorical = column.type != "numeric"
    places = {value(guest): value(host, categorical) for guest, host in (column.place or {}).items()}
    for guest, equals, host in (each.partition("=") for each in typed):
        if not equals:
            raise UsageError(f"--place {guest}: say which value's bin it joins, as in --place missing=0.")
        places[value(guest)] = value(host, categorical) if host.strip() else None
    return {guest: host for guest, host in places.items() if host is not None}


def _labels_that_still_hold(column: Column) -> dict[str, str]:
    """Those of ranges and groups would go on to describe other values."""
    codes = [special_label(code) for code in column.special_codes]
    lasting = {MISSING, UNSEEN, *codes}
    # A whole number may also be the usual label of a range, but a code of that value goes first.
    lasting |= {each for code in column.special_codes for each in (str(code), str(_plain(code)))}
    given = column.labels if isinstance(column.labels, dict) else {}
    return {key: text for key, text in given.items() if key in lasting}

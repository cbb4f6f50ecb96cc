"""A scorecard laid out so that a person can apply it by hand."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from credit_models.binning.bins import MISSING_BIN, Bins
from credit_models.scorecard.card import Term
from credit_models.scoring.policy import Policy
from credit_models.scoring.rules import Rule
from credit_models.scoring.scorer import Scorer
from credit_models.validation.disclosure import public_labels

Rare = Mapping[str, Sequence[int]]
Fills = Mapping[str, Any]


@dataclass(frozen=True)
class CardSheet:
    """A feature's table has a row per bin; a pair's has its first feature's bins down, and the second's across."""

    base: float
    whole: bool
    features: dict[str, pd.DataFrame]
    pairs: dict[str, pd.DataFrame]

    @classmethod
    def of(cls, scorer: Scorer, rare: Rare) -> "CardSheet | None":
        """None for another kind of model. `rare` has, by feature, the codes of categories not to name."""
        if (card := scorer.card) is None:
            return None
        fills, count = getattr(scorer.model, "fills_", {}), len(card.features)
        features = {term.name: _feature(term, fills, rare) for term in card.terms[:count]}
        return cls(
            card.base, card.whole, features, {term.name: _pair(term, fills, rare) for term in card.pairs}
        )


def score_bands(policy: Policy) -> pd.DataFrame:
    """Each run of scores with one grade and decision, best first. Empty if the score does not settle the grade."""
    grades, decisions = policy.score_ranges("grade"), policy.score_ranges("decision")
    rows = [
        (grade, low, high, decision)
        for grade, own in grades.items()
        for decision, other in (decisions or {"": own}).items()
        if (low := max(own[0], other[0])) <= (high := min(own[1], other[1]))
    ]
    bands = pd.DataFrame(rows, columns=["grade", "lowest", "highest", "decision"])
    bands = bands.sort_values("lowest", ascending=False, ignore_index=True)
    scores = [
        f"{low} to {high}" if low < high else str(low)
        for low, high in bands[["lowest", "highest"]].to_numpy()
    ]
    if len(scores) > 1:
        scores[0], scores[-1] = f"{bands['lowest'].iloc[0]} or more", f"up to {bands['highest'].iloc[-1]}"
    return bands.assign(scores=scores, lowest_pd=policy.scaling.pd(bands["highest"].to_numpy(float))).assign(
        highest_pd=policy.scaling.pd(bands["lowest"].to_numpy(float))
    )


def _filled_into(bins: Bins, fills: Fills) -> int | None:
    """The bin whose points a missing value gets. A forest's fill has no one bin."""
    fill = fills.get(bins.feature.name)
    return MISSING_BIN if not fill else None if fill.forest else int(bins.assign(np.array([fill.value]))[0])


def _points(term: Term, fills: Fills) -> np.ndarray:
    points = term.points.reshape(term.shape).copy()
    for axis, bins in enumerate(term.bins):
        own, place = np.moveaxis(points, axis, 0), _filled_into(bins, fills)
        own[MISSING_BIN] = np.nan if place is None else own[place]
    return points


def _labels(bins: Bins, rare: Rare) -> list[str]:
    """A label of the modeller's own is followed by what the bin holds."""
    hidden = rare.get(bins.feature.name, ())
    usual = public_labels(replace(bins, names=()), hidden)
    if bins.feature.categorical:
        usual[bins.unseen] = "any other, unless it is among the rare" if hidden else "any other"
    named = {position % len(bins): name for position, name in bins.names}
    return [
        label if named.get(at, label) == label else f"{named[at]} ({label})" for at, label in enumerate(usual)
    ]


def _in_reading_order(bins: Bins) -> list[int]:
    """Ordinary values first. No number is unseen."""
    places = list(range(len(bins)))
    return [
        *places[bins.ordinary],
        *[bins.unseen] * bins.feature.categorical,
        *places[1 : bins.ordinary.start],
        MISSING_BIN,
    ]


def _feature(term: Term, fills: Fills, rare: Rare) -> pd.DataFrame:
    (bins,) = term.bins
    labels, notes = _labels(bins, rare), list(term.notes)
    # The card's own note would name a rare category.
    for guest in np.flatnonzero(bins.hosts != np.arange(len(bins))):
        notes[guest] = f"scored with {labels[bins.hosts[guest]]}"
    if (place := _filled_into(bins, fills)) != MISSING_BIN:
        notes[MISSING_BIN] = (
            "filled by a forest, from the other features" if place is None else f"filled, as {labels[place]}"
        )
    with np.errstate(invalid="ignore"):
        rows = {"share": term.weights / term.weights.sum(), "bad_rate": term.bads / term.weights}
    table = pd.DataFrame({"bin": labels, "points": _points(term, fills), **rows, "note": notes})
    return table.iloc[_in_reading_order(bins)]


def _pair(term: Term, fills: Fills, rare: Rare) -> pd.DataFrame:
    down, across = (pd.Index(_labels(bins, rare), name=bins.feature.name) for bins in term.bins)
    return pd.DataFrame(_points(term, fills), down, across).iloc[tuple(map(_in_reading_order, term.bins))]


def rule_table(rules: Sequence[Rule]) -> pd.DataFrame:
    return pd.DataFrame([vars(rule) | {"when": rule.condition} for rule in rules])

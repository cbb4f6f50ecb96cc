"""Which way each of a card's features hurts, and its reasons where there is no config to word them."""

from collections.abc import Mapping

import numpy as np

from credit_models.scorecard.card import Card, Term
from credit_models.scoring.harm import Harm
from credit_models.scoring.phrases import Phrases
from credit_models.scoring.wording import Wording

_NEGLIGIBLE = 1e-9


def reasons_for(
    card: Card, values: np.ndarray, contributions: np.ndarray, texts: Mapping[str, str]
) -> dict[str, np.ndarray]:
    """The columns `reason_1` and so on. They are None where fewer count against the row."""
    phrases = {
        feature.name: Phrases.of(
            feature, harm_in(card, feature.name), texts.get(feature.name), literal=signed
        )
        for feature, term in zip(card.features, card.terms, strict=False)
        for signed in [min(term.bins[0].cuts, default=0) < 0]
    }
    wording = Wording.of_phrases(card.features, phrases, {})
    said = np.array([*wording.texts, None])[wording.top_reasons(values, contributions)]
    return {f"reason_{rank}": column for rank, column in enumerate(said.T, start=1)}


def harm_in(card: Card, name: str) -> Harm:
    """A way is given only for ranges from which a move the other way gains points, whatever the partners in pairs."""
    sides = [
        (term, side) for term in card.terms for side, each in enumerate(term.features) if each.name == name
    ]
    if not sides or (bins := (own := sides[0][0]).bins[0]).feature.categorical:
        return Harm()
    cuts = np.unique([cut for term, side in sides for cut in term.bins[side].cuts])
    ends = np.array([*cuts, np.nextafter(max(cuts, default=0), np.inf)])
    usual, worst, gain = np.zeros(len(ends)), np.zeros(len(ends)), np.zeros((len(ends), len(ends)))
    for term, side in sides:
        points, shortfalls, weights = (
            _by_range(term, side, ends, each) for each in (term.points, term.shortfalls[side], term.weights)
        )
        partners = weights.sum(axis=0) if weights.any() else np.ones(weights.shape[1])
        points, met = points[:, partners > 0], shortfalls[:, partners > 0]
        usual += np.average(shortfalls, axis=1, weights=partners)
        worst += met.max(axis=1)
        # From the range of each row to that of each column, at the least.
        gain += (points[None] - points[:, None]).min(axis=2)
    sizes = _by_range(own, 0, ends, own.weights)[:, 0]
    lifted = bool((own.shortfalls[0][: bins.ordinary.start] < 0).any())
    harm = Harm.of(ends, np.arange(len(ends)), usual, sizes if sizes.any() else None, lifted=lifted)
    harmless, gains = worst <= _NEGLIGIBLE, gain > _NEGLIGIBLE
    return harm.where_true(ends, harmless | np.triu(gains).any(axis=1), harmless | np.tril(gains).any(axis=1))


def _by_range(term: Term, side: int, ends: np.ndarray, figures: np.ndarray) -> np.ndarray:
    """A row for the range up to each end, and a column for each bin of the partner."""
    bins = term.bins[side]
    table = np.moveaxis(figures.reshape(term.shape), side, 0).reshape(len(bins), -1)
    return table[bins.ordinary.start + np.searchsorted(bins.cuts, ends)]

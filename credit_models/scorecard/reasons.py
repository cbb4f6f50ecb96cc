"""A card's reasons where there is no config to word them."""

from collections.abc import Mapping

import numpy as np

from credit_models.scorecard.card import Card
from credit_models.scoring.harm import Harm
from credit_models.scoring.phrases import Phrases
from credit_models.scoring.wording import Wording


def reasons_for(
    card: Card, values: np.ndarray, contributions: np.ndarray, texts: Mapping[str, str]
) -> dict[str, np.ndarray]:
    """The columns `reason_1` and so on. They are None where fewer count against the row."""
    phrases = {
        feature.name: Phrases.of(feature, _harm(card, position), texts.get(feature.name))
        for position, feature in enumerate(card.features)
    }
    wording = Wording.of_phrases(card.features, phrases, {})
    said = np.array([*wording.texts, None])[wording.top_reasons(values, contributions)]
    return {f"reason_{rank}": column for rank, column in enumerate(said.T, start=1)}


def _harm(card: Card, position: int) -> Harm:
    """Judged at the upper end of each range, and just past the last."""
    term = card.terms[position]
    bins, risk = term.bins[0], term.shortfalls[0]
    if bins.feature.categorical:
        return Harm()
    ends = np.array([*bins.cuts, np.nextafter(max(bins.cuts, default=0), np.inf)])
    sizes = term.weights[bins.ordinary] if term.weights[bins.ordinary].any() else None
    lifted = bool((risk[: bins.ordinary.start] < 0).any())
    return Harm.of(ends, np.arange(len(ends)), risk[bins.ordinary], sizes, lifted=lifted)

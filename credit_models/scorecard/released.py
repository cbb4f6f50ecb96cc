"""Read a scorecard that was stored as a regression on WOE, before cards were stored as points."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from credit_models.binning.counts import Counts
from credit_models.binning.statistics import bin_notes, woe_by_bin
from credit_models.scorecard.card import LOG_ODDS, Card, Term


def card_of_regression(state: Mapping[str, Any], counts: Sequence[Counts]) -> tuple[Card, list[np.ndarray]]:
    """The card, and each feature's WOE. In log-odds, its points add up to the last digit as they always did."""
    # A card that stores no WOE was approved with every bin's as counted, however thin.
    applied = state.get("applied") or [
        {"woe": woe_by_bin(each)[0], "notes": bin_notes(each)} for each in counts
    ]
    woe = [np.array(each["woe"]) for each in applied]
    terms = tuple(
        Term((own.bins,), -coefficient * weights, own.goods, own.bads, each["notes"])
        for own, coefficient, weights, each in zip(counts, state["coefficients"], woe, applied, strict=True)
    )
    return Card(-state["intercept"], terms, LOG_ODDS, whole=False), woe


def present_options(feature_binning: Mapping[str, Mapping[str, Any]] | None) -> dict[str, Any]:
    """The options that describe such a card today."""
    renamed = feature_binning and {
        name: {"bins" if key == "manual" else key: value for key, value in own.items()}
        for name, own in feature_binning.items()
    }
    return {"feature_binning": renamed, "regression": "classic", "whole_points": False}

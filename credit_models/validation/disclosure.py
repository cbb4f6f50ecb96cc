"""Keep rare categories out of what is shown, since one of them may name a person."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from credit_models.binning.bins import Bins
from credit_models.binning.counts import Counts
from credit_models.features import Feature
from credit_models.scoring.scorer import Scorer

# No category can be this, since categories are stripped of spaces.
_MASK = " (rare) "
_GROUP = re.compile(rf"(?:, )?{re.escape(_MASK)}(?:, {re.escape(_MASK)})*")


def rare_codes(fine: Counts, smallest: int) -> list[int]:
    """The categories with under `smallest` rows, from counts that have a cell for each."""
    if not fine.bins.feature.categorical:
        return []
    return np.flatnonzero(fine.rows.sum(axis=1)[fine.bins.ordinary] < smallest).tolist()


def public_labels(bins: Bins, rare: Sequence[int]) -> list[str]:
    """The bins' labels, with rare categories counted instead of named."""
    hidden = set(rare)
    groups = tuple(tuple(sorted(group, key=hidden.__contains__)) for group in bins.groups)
    return list(map(_counted, replace(bins, feature=_masked(bins.feature, rare), groups=groups).labels))


def public_description(scorer: Scorer, rare: Mapping[str, Sequence[int]]) -> dict[str, pd.DataFrame]:
    """`describe`, with rare categories counted instead of named, whatever the kind."""
    if not any(rare.get(feature.name) for feature in scorer.model.features_):
        return scorer.describe()

    def mask(saved: Any) -> Any:
        if isinstance(saved, dict) and saved.keys() == Feature("").to_dict().keys():
            return _masked(Feature.from_dict(saved), rare.get(saved["name"], ())).to_dict()
        if isinstance(saved, dict):
            return {key: mask(value) for key, value in saved.items()}
        return list(map(mask, saved)) if isinstance(saved, list) else saved

    return {
        title: table.map(lambda cell: _counted(cell) if isinstance(cell, str) else cell)
        for title, table in Scorer.from_dict(mask(scorer.to_dict())).describe().items()
    }


def _masked(feature: Feature, rare: Sequence[int]) -> Feature:
    hidden = set(rare)
    return replace(
        feature,
        categories=tuple(_MASK if code in hidden else name for code, name in enumerate(feature.categories)),
    )


def _counted(text: str) -> str:
    def count(run: re.Match[str]) -> str:
        return f"{', ' if run[0].startswith(',') else ''}({run[0].count(_MASK)} rare)"

    return _GROUP.sub(count, text)

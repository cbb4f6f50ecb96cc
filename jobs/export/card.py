"""A version's scorecard as it is applied, with any imputation folded into the missing bins."""

from dataclasses import dataclass
from typing import Self

import numpy as np
import pandas as pd

from credit_models.binning.bins import MISSING_BIN, Bins
from credit_models.preparation.imputation import Fill
from credit_models.scorecard.card import Card, Term
from credit_models.scoring.policy import PD_FLOOR
from credit_models.scoring.scorer import Scorer
from scorehouse.jobs.errors import UsageError
from scorehouse.jobs.warehouse.interface import ModelVersion


@dataclass(frozen=True)
class AppliedCard:
    """`card` is on the version's scale, with its shift. `fills` are by feature name."""

    scorer: Scorer
    card: Card
    fills: dict[str, Fill]

    @classmethod
    def of(cls, version: ModelVersion) -> Self:
        if (card := version.scorer.card) is None:
            raise UsageError(
                f"{version.manifest.version} is of the kind {version.manifest.kind}, and only a scorecard has "
                "points to export. Train one with `scorehouse train --model scorecard`."
            )
        return cls(version.scorer, card, getattr(version.scorer.model, "fills_", {}))

    @property
    def score_limits(self) -> tuple[int, int]:
        """The ends of the scale, or the scores of the floor and ceiling on PDs where those come first."""
        lowest, highest = self.card.scaling.score(np.array([1 - PD_FLOOR, PD_FLOOR])).tolist()
        return lowest, highest

    def missing_as(self, bins: Bins) -> int | None:
        """The bin that a missing value is scored in, or None if a forest fills it."""
        if not (fill := self.fills.get(bins.feature.name)):
            return MISSING_BIN
        return None if fill.forest else int(bins.assign(np.array([fill.value]))[0])

    def scored_as(self, term: Term) -> np.ndarray:
        """For each cell, the one whose points it gets; -1 where that turns on a forest."""
        cells = np.arange(len(term.points)).reshape(term.shape)
        for axis, bins in enumerate(term.bins):
            lines, place = np.moveaxis(cells, axis, 0), self.missing_as(bins)
            lines[MISSING_BIN] = -1 if place is None else lines[place]
        return cells.ravel()

    def points_table(self) -> pd.DataFrame:
        """The base points, then each cell's. A missing value that is filled shows the points that it gets."""
        table, figures, first = self.scorer.describe()["Points"], ["woe", "points"], 1
        if self.card.whole:
            table["points"] = table["points"].astype("Int64")
        for term in self.card.terms:
            for cell, source in enumerate(self.scored_as(term)):
                if source < 0:
                    table.loc[first + cell, figures] = np.nan
                    table.loc[first + cell, "note"] = "filled by a forest, then scored in that value's bin"
                elif source != cell:
                    table.loc[first + cell, figures] = table.loc[first + source, figures]
                    table.loc[first + cell, "note"] = f"filled, and scored as {term.labels[source]}"
            first += len(term.points)
        return table

"""A version's scorecard as it is applied, with any imputation folded into the missing bins."""

from dataclasses import dataclass
from typing import Self

import numpy as np
import pandas as pd

from credit_models.binning.bins import MISSING_BIN, Bins
from credit_models.preparation.model import Prepared
from credit_models.scorecard.model import Scorecard
from credit_models.scoring.policy import Policy
from scorehouse.jobs.errors import UsageError
from scorehouse.jobs.warehouse.interface import ModelVersion


@dataclass(frozen=True)
class Characteristic:
    """`log_odds` has an entry per bin. A missing value is scored in `missing_as`, or None if a forest fills it."""

    bins: Bins
    log_odds: np.ndarray
    missing_as: int | None


@dataclass(frozen=True)
class Card:
    model: Scorecard
    policy: Policy
    characteristics: list[Characteristic]

    @classmethod
    def of(cls, version: ModelVersion) -> Self:
        model = version.scorer.model
        inner, fills = (model.model_, model.fills_) if isinstance(model, Prepared) else (model, {})
        if not isinstance(inner, Scorecard):
            raise UsageError(
                f"{version.manifest.version} is of the kind {version.manifest.kind}, and only a scorecard has "
                "points to export. Train one with `scorehouse train --model scorecard`."
            )
        characteristics = []
        for counts, log_odds in zip(inner.counts_, inner.bin_log_odds(), strict=True):
            missing_as: int | None = MISSING_BIN
            if fill := fills.get(counts.bins.feature.name):
                missing_as = None if fill.forest else int(counts.bins.assign(np.array([fill.value]))[0])
            characteristics.append(Characteristic(counts.bins, log_odds, missing_as))
        return cls(inner, version.scorer.policy, characteristics)

    def points_table(self) -> pd.DataFrame:
        """The base points, then each bin's. A missing value that is filled shows the points that it gets."""
        table = self.model.points_table(self.policy.scaling, self.policy.log_odds_shift)
        figures, first = ["woe", "points"], 1
        for each in self.characteristics:
            missing = first + MISSING_BIN
            if each.missing_as is None:
                table.loc[missing, figures] = np.nan
                table.loc[missing, "note"] = "filled by a forest, then scored in that value's bin"
            elif each.missing_as != MISSING_BIN:
                table.loc[missing, figures] = table.loc[first + each.missing_as, figures].astype(float)
                table.loc[missing, "note"] = f"filled, and scored as {each.bins.labels[each.missing_as]}"
            first += len(each.bins)
        return table

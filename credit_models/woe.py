"""Weights of evidence as a step of a scikit-learn pipeline."""

from collections.abc import Mapping, Sequence
from typing import Any, Self

import numpy as np
import pandas as pd
from sklearn.base import OneToOneFeatureMixin, TransformerMixin
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted

from credit_models.binning.binner import bin_counts
from credit_models.binning.prebins import fine_counts
from credit_models.binning.rules import rules_for
from credit_models.binning.statistics import woe_by_bin, woe_table
from credit_models.errors import DataError
from credit_models.frames import FrameEstimator, SpecialCodes


class WoeTransformer(OneToOneFeatureMixin, TransformerMixin, FrameEstimator):
    """Replaces each value by its bin's WOE, which is higher for safer bins, and 0 for thin and unseen ones.

    The options are the scorecard's, and give the same bins before it joins any. Every class but the first is bad.
    There is no age rule, since that turns on what the next step does with the WOE.
    """

    age_column = False

    def __init__(
        self,
        *,
        bins: Mapping[str, Sequence[Any]] | None = None,
        binning: Mapping[str, Any] | None = None,
        feature_binning: Mapping[str, Mapping[str, Any]] | None = None,
        special_codes: SpecialCodes = None,
    ) -> None:
        self.bins = bins
        self.binning = binning
        self.feature_binning = feature_binning
        self.special_codes = special_codes

    def fit(self, X: Any, y: Any, sample_weight: Any = None, counts: Any = None) -> Self:
        data, classes = self._training_set(X, y, sample_weight, counts)
        if len(classes) < 2:
            raise DataError("The rows hold only one class; a WOE needs goods and bads.")
        rules = rules_for(
            [each.name for each in data.features], self.binning, self.feature_binning, self.bins
        )
        self.counts_ = [bin_counts(fine_counts(data, at, rule), rule) for at, rule in enumerate(rules)]
        self.features_ = data.features
        return self

    def transform(self, X: Any) -> np.ndarray:
        values = self.encode(X)
        for counts, column in zip(self.counts_, values.T, strict=True):
            column[:] = woe_by_bin(counts, counts.thin)[0][counts.bins.assign(column)]
        return values

    def table(self) -> pd.DataFrame:
        """A row per bin of each feature, with its counts, bad rate, WOE and IV."""
        check_is_fitted(self, "counts_")
        return pd.concat([woe_table(counts, counts.thin) for counts in self.counts_], ignore_index=True)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.target_tags.required = True
        return tags

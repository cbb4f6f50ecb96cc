"""The settings that decide how a feature is binned."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, Literal, get_args

import numpy as np

from credit_models.binning.evidence import Evidence

Method = Literal["optimal", "chimerge", "best_ks", "equal_frequency", "equal_width", "kmeans"]
# How the bad rate moves as the value rises.
Trend = Literal["auto", "monotonic", "ascending", "descending", "peak", "valley", "none"]


@dataclass(frozen=True)
class BinningRule:
    """`bins` holds cuts for a numeric feature, or lists of categories, and overrides the limits and the method.

    `place` maps `missing` or a special code to a value, in whose bin it is then scored. `labels` has a text for each
    of `bins`, or maps `missing`, `unseen`, a special code or the usual label of one of `bins` to its text.
    """

    method: Method = "optimal"
    max_bins: int = 10
    min_share: float = 0.01
    min_rows: float = 30
    trend: Trend = "auto"
    bins: Sequence[Any] | None = None
    place: Mapping[Any, Any] | None = None
    labels: Sequence[str] | Mapping[Any, str] | None = None

    def __post_init__(self) -> None:
        for name, allowed in (("method", get_args(Method)), ("trend", get_args(Trend))):
            if getattr(self, name) not in allowed:
                raise ValueError(
                    f"Binning {name} {getattr(self, name)!r} is not one of {', '.join(allowed)}."
                )
        if self.max_bins < 1:
            raise ValueError(f"max_bins must be at least 1, not {self.max_bins}.")

    def big_enough(self, bins: Evidence) -> np.ndarray:
        """Whether these bins may stand alone. A thin one never may.

        A bin qualifies by its share of all rows or by its share of all bads. The second keeps rare but
        telling values, such as three late payments, out of their harmless neighbours.
        """
        rows = bins.rows
        by_rows = rows >= max(self.min_share * (bins.all_goods + bins.all_bads), self.min_rows)
        by_bads = (rows * bins.rates).round(2) >= max(self.min_share * bins.all_bads, self.min_rows)
        return bins.suffices & (by_rows | by_bads)


def rule_for(
    name: str, shared: Mapping[str, Any] | None, by_feature: Mapping[str, Mapping[str, Any]] | None
) -> BinningRule:
    """The shared settings, overridden by the feature's own."""
    settings, known = {**(shared or {}), **(by_feature or {}).get(name, {})}, BinningRule.__dataclass_fields__
    if unknown := [key for key in settings if key not in known]:
        raise ValueError(f"There is no binning option {unknown[0]!r}. The options are {', '.join(known)}.")
    return BinningRule(**settings)


def rules_for(
    names: Sequence[str],
    binning: Mapping[str, Any] | None,
    feature_binning: Mapping[str, Mapping[str, Any]] | None,
    bins: Mapping[str, Sequence[Any]] | None,
) -> list[BinningRule]:
    """Each feature's rule, from an estimator's three options."""
    if not isinstance(bins or {}, Mapping):
        raise ValueError(f"bins go by column, as in {{'age': [25, 40]}}, not {bins}.")
    for option, given in (("feature_binning", feature_binning), ("bins", bins)):
        if unknown := set(given or {}) - set(names):
            raise ValueError(f"{option} names columns that are not features: {sorted(unknown)}.")
    rules = [rule_for(name, binning, feature_binning) for name in names]
    return [
        replace(rule, bins=bins[name]) if bins and name in bins else rule
        for name, rule in zip(names, rules, strict=True)
    ]

"""Each feature's power, from its fine counts in training and in the holdout."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from credit_models.binning.binner import bin_counts
from credit_models.binning.bins import MISSING_BIN, Bins
from credit_models.binning.counts import Counts
from credit_models.binning.rules import BinningRule
from credit_models.binning.statistics import (
    auc_error_bound,
    ordered_auc,
    ordered_ks,
    tied,
    woe_by_bin,
    woe_columns,
)


@dataclass(frozen=True)
class FeatureProfile:
    """Bins, which of them are thin, and the order of categories come from the training counts alone.

    `given` bins, such as an imported card's, stand in for those of the rule.
    """

    train: Counts
    holdout: Counts
    rule: BinningRule
    given: Bins | None = None

    @cached_property
    def binned(self) -> Counts:
        return bin_counts(self.train, self.rule) if self.given is None else self.train.regroup(self.given)

    def _figures(self, states: Sequence[str]) -> tuple[list[dict[str, Any]], list[dict[str, Any]]]:
        bins = self.binned.bins
        summaries, by_bin = [], []
        for outcome, members in _outcomes(states):
            train = self.train.against_the_rest(members)
            holdout = self.holdout.against_the_rest(members)
            learned = train.regroup(bins)
            bin_risk = -woe_by_bin(learned, self.binned.thin)[0]
            for part, fine in (("train", train), ("holdout", holdout), ("all", train + holdout)):
                binned = fine.regroup(bins)
                table, size = woe_columns(binned, self.binned.thin), len(bins)
                by_bin.append(
                    table | {"part": [part] * size, "outcome": [outcome] * size, "position": range(size)}
                )
                summaries.append(
                    {
                        "feature": bins.feature.name,
                        "part": part,
                        "outcome": outcome,
                        "rows": fine.rows.sum(),
                        "missing_share": table["share"][MISSING_BIN],
                        "iv": table["iv"].sum(),
                        **_ranking_by_value(fine, train),
                        "binned_auc": ordered_auc(*tied(bin_risk, binned.goods, binned.bads)),
                    }
                )
        return summaries, by_bin

    def tables(self, states: Sequence[str]) -> tuple[pd.DataFrame, pd.DataFrame]:
        return profile_tables([self], states)


def profile_tables(
    profiles: Iterable[FeatureProfile], states: Sequence[str]
) -> tuple[pd.DataFrame, pd.DataFrame]:
    """A row per feature, part and outcome; and a row per bin of each."""
    figures = [each._figures(states) for each in profiles]
    tables = [table for _, by_bin in figures for table in by_bin]
    columns = {name: [prebin for table in tables for prebin in table[name]] for name in tables[0]}
    return pd.DataFrame([row for summaries, _ in figures for row in summaries]), pd.DataFrame(columns)


def _outcomes(states: Sequence[str]) -> Iterator[tuple[str, list[int]]]:
    """Any default; then, where there are several, each state."""
    yield "bad", list(range(1, len(states)))
    if len(states) > 2:
        yield from ((state, [label]) for label, state in enumerate(states))


def _ranking_by_value(fine: Counts, train: Counts) -> dict[str, float]:
    """Numbers rank by value, missing and special ones aside. Categories rank by their training bad rate."""
    if fine.bins.feature.categorical:
        overall = np.full(len(train.totals), train.bads.sum() / train.totals.sum())
        rates = np.divide(train.bads, train.totals, out=overall, where=train.totals > 0)
        goods, bads = tied(rates, fine.goods, fine.bads)
        mixed = np.zeros(len(goods), dtype=bool)
    else:
        ordinary = fine.bins.ordinary
        goods, bads, mixed = fine.goods[ordinary], fine.bads[ordinary], (fine.lowest < fine.highest)[ordinary]
    return {
        "ks": ordered_ks(goods, bads),
        "auc": ordered_auc(goods, bads),
        "auc_bound": auc_error_bound(goods, bads, mixed),
    }

"""A date's figures by segment, by protected group and by rule, counted in the scan."""

import logging
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from credit_models.scoring.rules import Rule
from credit_models.stability import as_rows, shares_differ, stability_index
from credit_models.validation.fairness import MISSING, MOST_SEGMENTS, OTHERS, protected_groups, segments_of
from scorehouse.jobs.config.oversight import Oversight
from scorehouse.jobs.engines.dataset import group_totals
from scorehouse.jobs.scoring.batches import Scored
from scorehouse.jobs.warehouse.manifest import ScoreBaseline

log = logging.getLogger(__name__)
_SUMS = ["pd", "score", "approved", "exposure", "exposed_pd", "loss"]
# The score's range for an account in default, which counts in no PSI, mean PD or mean score.
_IN_DEFAULT = -1
_BY_VALUE = group_totals(["value", "range"], **{name: (name, "sum") for name in _SUMS})


@dataclass(frozen=True)
class Breakdown:
    """Sums by a column's value and the score's range, or None for a column with too many values."""

    by_column: Mapping[str, pa.Table | None]

    @classmethod
    def of_batch(
        cls, columns: Mapping[str, pa.ChunkedArray], scored: Scored, exposure: pa.Array, cuts: Sequence[float]
    ) -> Self:
        if not columns:
            return cls({})
        scores = scored.scores
        figures = {
            "range": np.where(
                np.asarray(scores["pd"]) == 1, _IN_DEFAULT, np.searchsorted(cuts, scores["score"])
            ),
            "pd": scores["pd"],
            "score": scores["score"],
            "approved": scored.approved,
            "exposure": exposure,
            "exposed_pd": pc.multiply(exposure, scores["pd"]),
            "loss": scores["expected_loss"],
        }
        tables = {name: pa.table({"value": values, **figures}) for name, values in columns.items()}
        return cls({name: _unless_many(_BY_VALUE.measure(table)) for name, table in tables.items()})

    def __add__(self, other: Self) -> Self:
        pairs = {name: (own, other.by_column[name]) for name, own in self.by_column.items()}
        return type(self)(
            {
                name: None if first is None or second is None else _unless_many(_BY_VALUE.add(first, second))
                for name, (first, second) in pairs.items()
            }
        )

    def frames(self) -> Iterator[tuple[str, pd.DataFrame]]:
        for name, table in self.by_column.items():
            if table is None:
                log.warning("%s has over %d values, so no figures are given by it.", name, MOST_SEGMENTS)
            else:
                yield name, table.to_pandas().astype(dict.fromkeys(_SUMS, float))


def _unless_many(totals: pa.Table) -> pa.Table | None:
    return totals if pc.count_distinct(totals["value"]).as_py() <= MOST_SEGMENTS else None


def _figures(cells: pd.DataFrame, labels: pd.Categorical) -> pd.DataFrame:
    sums = cells.groupby(labels, observed=True)[["rows", *_SUMS]].sum(min_count=1)
    own = cells[["rows", *_SUMS]].mask(cells["range"] == _IN_DEFAULT, axis=0)
    accounts, performing = sums["rows"], own.groupby(labels, observed=True).sum(min_count=1)
    figures = {
        "label": sums.index.astype(str),
        "accounts": accounts,
        "share": accounts / cells["rows"].sum(),
        "mean_pd": performing["pd"] / performing["rows"],
        "mean_score": performing["score"] / performing["rows"],
        "approval_rate": sums["approved"] / accounts,
        "approved": sums["approved"],
        "exposure": sums["exposure"],
        "exposure_weighted_pd": performing["exposed_pd"] / performing["exposure"],
        "expected_loss": sums["loss"],
    }
    return pd.DataFrame(figures).reset_index(drop=True)


def segment_summary(breakdown: Breakdown, baseline: ScoreBaseline, training_rows: int) -> pd.DataFrame:
    trained, tables = as_rows(np.array(baseline.weights), training_rows), []
    for name, cells in breakdown.frames():
        labels = segments_of(cells["value"])
        by_range = [
            np.bincount(own["range"] - _IN_DEFAULT, own["rows"], len(trained) + 1)[1:]
            for _, own in cells.groupby(labels, observed=True)
        ]
        psi = [stability_index(trained, each) if each.any() else np.nan for each in by_range]
        tables.append(_figures(cells, labels).assign(column_name=name, psi=psi))
    return pd.concat(tables or [pd.DataFrame()], ignore_index=True)


def group_approvals(breakdown: Breakdown, marks: Oversight) -> pd.DataFrame:
    """A ratio under the mark is an alert or, if chance could have parted the two rates, a watch."""
    tables = []
    for name, cells in breakdown.frames():
        labels = protected_groups(cells["value"], marks.reports.smallest_group, cells["rows"].to_numpy(float))
        table = _figures(cells, labels)
        if (named := table[~table["label"].isin([OTHERS, MISSING])]).empty:
            continue
        best = named.loc[named["approval_rate"].idxmax()]
        table["approval_ratio"] = table["approval_rate"] / best["approval_rate"]
        low = named[table["approval_ratio"][named.index] < marks.reports.min_approval_ratio]
        table["status"] = pd.Series("ok", named.index)
        for at, group in low.iterrows():
            sides = ((each["approved"], each["accounts"]) for each in (best, group))
            table.loc[at, "status"] = (
                "alert" if shares_differ(*sides, chance=marks.monitoring.chance) else "watch"
            )
        tables.append(table.assign(column_name=name))
    return pd.concat(tables or [pd.DataFrame()], ignore_index=True)


def rule_counts(rules: Sequence[Rule], by_rule: np.ndarray, scored: int) -> pd.DataFrame:
    table = pd.DataFrame(by_rule.reshape(-1, 4), columns=["accounts", "changed", "unknown", "referred"])
    return table.assign(
        position=table.index,
        rule=[rule.name for rule in rules],
        condition=[rule.condition for rule in rules],
        decision=[rule.then for rule in rules],
        scored=scored,
        share=table["accounts"] / scored,
    )

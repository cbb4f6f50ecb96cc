"""All that monitoring needs of a date's scores and inputs, counted as they are written or from their files."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from credit_models.binning.bins import Bins
from scorehouse.jobs.engines.dataset import Dataset, Total, add_each, assigned, group_totals
from scorehouse.jobs.ingest.values import encoded
from scorehouse.jobs.warehouse.tables import drift_name, input_column

# Drift is measured without the accounts in default, since training had none. Only they have a PD of 1.
_CELL = ["score", "grade", "decision", "in_default"]
_BY_CELL = group_totals(_CELL, pd=("pd", "sum"), loss=("expected_loss", "sum"))
_COLUMNS = ["score", "grade", "decision", "pd", "expected_loss"]


@dataclass(frozen=True)
class DateCounts:
    """`cells` has a few thousand rows at most. `by_bin` has accounts by training bin, for each of the baseline's."""

    cells: pa.Table
    by_bin: list[np.ndarray]

    @classmethod
    def of_batch(cls, scores: Mapping[str, Any], bins: Sequence[Bins], values: np.ndarray) -> Self:
        """`scores` are that table's columns."""
        counted = _marked(pa.table({name: scores[name] for name in _COLUMNS}))
        if (in_default := counted["in_default"].to_numpy()).any():
            values = values[~in_default]
        return cls(_BY_CELL.measure(counted), _by_bin(bins, values))

    @classmethod
    def of_tables(cls, scores: Dataset, inputs: Dataset, bins: Sequence[Bins]) -> Self:
        """Inputs that have expired have no files, and give no counts."""
        cells = scores.select(_COLUMNS).then(_marked).total(Total(_BY_CELL.measure, _BY_CELL.add))
        if inputs.parts and pc.any(cells["in_default"]).as_py():
            bad = "select account_id from scores where pd = 1"
            inputs = inputs.derive(f"select * from t where account_id not in ({bad})", scores=scores)
        features = [each.feature for each in bins]
        by_bin = Total(lambda batch: _by_bin(bins, encoded(features, batch)), add_each)
        named = inputs.renamed({input_column(each.name): each.name for each in features})
        return cls(cells, named.total(by_bin) if inputs.parts else [])

    def __add__(self, other: Self) -> Self:
        return type(self)(_BY_CELL.add(self.cells, other.cells), add_each(self.by_bin, other.by_bin))

    @property
    def by_score(self) -> pd.DataFrame:
        cells = self.cells.to_pandas().astype({"grade": object, "decision": object})
        return cells.rename(columns={"rows": "accounts"}).sort_values(_CELL, ignore_index=True)

    def by_feature(self, bins: Sequence[Bins]) -> dict[str, np.ndarray]:
        """Under each feature's name in `drift`."""
        return {
            drift_name(each.feature.name): counts for each, counts in zip(bins, self.by_bin, strict=False)
        }


def _marked(scores: pa.Table) -> pa.Table:
    return assigned(scores, {"in_default": pc.equal(scores["pd"], 1)})


def _by_bin(bins: Sequence[Bins], values: np.ndarray) -> list[np.ndarray]:
    return [
        np.bincount(each.assign(column), minlength=len(each)).astype(float)
        for each, column in zip(bins, values.T, strict=True)
    ]

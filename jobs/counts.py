"""All that monitoring needs of a date's scores and inputs, counted as they are written or from their files."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from credit_models.binning.bins import Bins
from scorehouse.jobs.config.portfolio import ALREADY_BAD
from scorehouse.jobs.engines.dataset import Dataset, Total, add_each, assigned, group_totals
from scorehouse.jobs.ingest.values import encoded
from scorehouse.jobs.warehouse.tables import drift_name, input_column

# Drift is measured without the accounts that are bad already, since training had none.
_CELL = ["score", "grade", "decision", "already_bad"]
_BY_CELL = group_totals(_CELL, pd=("pd", "sum"), loss=("expected_loss", "sum"))
_COLUMNS = ["score", "grade", "decision", "pd", "expected_loss"]
_ALREADY_BAD = f"(^|;)rule:{ALREADY_BAD}(;|$)"


@dataclass(frozen=True)
class DateCounts:
    """`cells` has a few thousand rows at most. `by_bin` has accounts by training bin, for each of the baseline's."""

    cells: pa.Table
    by_bin: list[np.ndarray]

    @classmethod
    def of_batch(
        cls, scores: Mapping[str, Any], bins: Sequence[Bins], values: np.ndarray, ruled: bool
    ) -> Self:
        """`scores` are that table's columns. Their flags matter only if they are `ruled` by ALREADY_BAD."""
        counted = _marked(pa.table({name: scores[name] for name in [*_COLUMNS, *["flags"] * ruled]}))
        values = values[~counted["already_bad"].to_numpy()] if ruled else values
        return cls(_BY_CELL.measure(counted), _by_bin(bins, values))

    @classmethod
    def of_tables(cls, scores: Dataset, inputs: Dataset, bins: Sequence[Bins]) -> Self:
        """Inputs that have expired have no files, and give no counts."""
        cells = scores.select([*_COLUMNS, "flags"]).then(_marked).total(Total(_BY_CELL.measure, _BY_CELL.add))
        if inputs.parts and pc.any(cells["already_bad"]).as_py():
            bad = f"select account_id from scores where flags rlike '{_ALREADY_BAD}'"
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
    bad = np.zeros(len(scores), bool)
    if "flags" in scores.column_names:
        bad = pc.match_substring_regex(scores["flags"].cast(pa.string()), _ALREADY_BAD).fill_null(False)
    return assigned(scores, {"already_bad": bad})


def _by_bin(bins: Sequence[Bins], values: np.ndarray) -> list[np.ndarray]:
    return [
        np.bincount(each.assign(column), minlength=len(each)).astype(float)
        for each, column in zip(bins, values.T, strict=True)
    ]

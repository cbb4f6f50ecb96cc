"""Count a published date's scores and inputs."""

from collections.abc import Iterator, Sequence
from functools import partial

import numpy as np
import pandas as pd
import pyarrow as pa

from credit_models.binning.bins import Bins
from scorehouse.jobs.engines.dataset import Dataset
from scorehouse.jobs.ingest.values import encoded_column
from scorehouse.jobs.warehouse.interface import ModelVersion
from scorehouse.jobs.warehouse.tables import drift_name, input_column

_CELL = ["score", "grade", "decision"]


def count_scores(scores: Dataset) -> pd.DataFrame:
    """All that is needed of the scores, in a few thousand rows at most."""
    cells = scores.select([*_CELL, "pd", "expected_loss"]).totals(
        _CELL, pd=("pd", "sum"), loss=("expected_loss", "sum")
    )
    return cells.to_pandas().rename(columns={"rows": "accounts"})


def count_inputs(inputs: Dataset, version: ModelVersion) -> dict[str, np.ndarray]:
    """Accounts by training bin, under each feature's name in `drift`."""
    bins = [counts.bins for counts in version.scorer.baseline]
    parts = inputs.select(input_column(each.feature.name) for each in bins).map(partial(_by_bin, bins))
    return {
        drift_name(each.feature.name): np.sum(own, axis=0) for each, *own in zip(bins, *parts, strict=True)
    }


def _by_bin(bins: Sequence[Bins], batches: Iterator[pa.Table]) -> list[np.ndarray]:
    totals = [np.zeros(len(each)) for each in bins]
    for batch in batches:
        for each, values, counts in zip(bins, batch.columns, totals, strict=True):
            counts += np.bincount(each.assign(encoded_column(each.feature, values)), minlength=len(each))
    return totals

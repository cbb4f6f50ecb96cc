"""Bring a bounded, reproducible sample of the history to the driver."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd
import pyarrow as pa

from credit_models.features import Feature, encode_frame
from credit_models.training_set import TrainingSet
from scorehouse.jobs.config.modelling import SampleLimits
from scorehouse.jobs.engines.dataset import assigned
from scorehouse.jobs.ingest.hashing import draw, xxhash64
from scorehouse.jobs.ingest.names import DATE, HOLDOUT, KEY, LABEL, WEIGHT
from scorehouse.jobs.training.history import PARTS, History

HASH, _DRAW = "__hash", "__draw"
_BYTES_PER_NUMBER, _BYTES_PER_CATEGORY = 8, 32


@dataclass(frozen=True)
class Sample:
    """`frame` holds the same rows as `data`, with DATE and any other columns that were asked for."""

    data: TrainingSet
    frame: pd.DataFrame


def row_limit(features: Sequence[Feature], limits: SampleLimits) -> int:
    row_bytes = 40 + sum(_BYTES_PER_CATEGORY if each.categorical else _BYTES_PER_NUMBER for each in features)
    return min(limits.rows, (limits.megabytes << 20) // row_bytes)


def lowest_hash_rows(
    history: History, part: str, names: Sequence[str], shares: np.ndarray, salt: str
) -> pd.DataFrame:
    """The given share of each class, in an order that does not depend on partitioning."""

    def chosen(batch: pa.Table) -> pa.Table:
        drawn = draw(batch[KEY], salt)
        wanted = (batch[HOLDOUT].to_numpy() == (part == "holdout")) & (
            drawn < shares[batch[LABEL].to_numpy()]
        )
        rows = batch.filter(wanted)
        return assigned(rows, {_DRAW: drawn[wanted], HASH: xxhash64(rows[KEY]).view(np.int64)}).drop_columns(
            KEY
        )

    table = history.rows.select([KEY, HOLDOUT, DATE, LABEL, WEIGHT, *names]).then(chosen).collect()
    table = table.sort_by([(_DRAW, "ascending"), (HASH, "ascending"), (DATE, "ascending")])
    return table.to_pandas(strings_to_categorical=True, date_as_object=False, split_blocks=True)


def collect_sample(
    history: History, part: str, features: Sequence[Feature], limits: SampleLimits, also: Sequence[str] = ()
) -> Sample:
    """A stratified sample that keeps rare classes whole, weighted back up to the part's class sizes."""
    sizes = history.sizes[PARTS.index(part)]
    quotas = _quotas(sizes, row_limit(features, limits))
    names = [*(feature.name for feature in features), *also]
    frame = lowest_hash_rows(history, part, names, quotas / np.maximum(sizes, 1), "sample")
    if (np.bincount(frame[LABEL], minlength=len(sizes)) > quotas).any():
        frame = frame[frame.groupby(LABEL).cumcount() < quotas[frame[LABEL]]].reset_index(drop=True)
    labels = frame[LABEL].to_numpy(np.int64)
    stands_for = sizes / np.maximum(np.bincount(labels, minlength=len(sizes)), 1)
    data = TrainingSet(
        features=tuple(features),
        values=encode_frame(features, frame),
        labels=labels,
        weights=frame[WEIGHT].to_numpy(np.float64) * stands_for[labels],
        keys=frame[HASH].to_numpy(np.int64).view(np.uint64),
        n_classes=len(sizes),
        loans=frame[WEIGHT].to_numpy(np.float64) if history.weight_is_count else None,
        stands_for=stands_for,
    )
    return Sample(data, frame[[DATE, *dict.fromkeys(also)]])


def _quotas(sizes: np.ndarray, limit: int) -> np.ndarray:
    """Equal room for each class; what a small one leaves goes to the larger ones."""
    quotas = np.zeros_like(sizes)
    for done, label in enumerate(np.argsort(sizes)):
        quotas[label] = min(sizes[label], (limit - quotas.sum()) // (len(sizes) - done))
    return quotas

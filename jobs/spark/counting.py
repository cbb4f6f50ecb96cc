"""Count every feature's bins in one scan."""

from collections.abc import Iterator, Sequence
from functools import partial

import numpy as np
import pyarrow as pa
from pyspark.sql import DataFrame
from pyspark.sql import functions as F

from credit_models.binning.bins import Bins
from credit_models.binning.counts import Counts
from jobs.spark.batches import batches_sized_for
from jobs.spark.names import column


def count_bins(
    rows: DataFrame,
    bins: Sequence[Bins],
    *,
    part: str,
    n_parts: int,
    label: str,
    n_classes: int,
    weight: str | None,
    weight_is_count: bool = False,
) -> list[list[Counts]]:
    """Counts by part and feature. `part`, `label` and `weight` are SQL; the first two count from 0."""
    # Part and label share a column, since each one that crosses to Python costs as much as a feature.
    narrow = rows.select(
        (F.expr(part).cast("int") * n_classes + F.expr(label)).alias("group"),
        *([F.expr(weight).cast("double").alias("weight")] if weight else []),
        *(column(each.feature.name).alias(f"c{position}") for position, each in enumerate(bins)),
    )
    sums = _sum_names(n_classes)
    schema = "slot long, " + ", ".join(f"{name} double" for name in ["lowest", "highest", *sums])
    # Spark merges the partitions' counts, so that the driver's share does not grow with their number.
    with batches_sized_for(narrow):
        merged = (
            narrow.mapInArrow(partial(_count_partition, bins, n_parts, n_classes, weight_is_count), schema)
            .groupBy("slot")
            .agg(F.min("lowest"), F.max("highest"), *map(F.sum, sums))
            .toArrow()
        )
    sizes = [len(each) for each in bins] * n_parts
    state = np.tile([np.inf, -np.inf, *[0.0] * len(sums)], (sum(sizes), 1))
    state[merged["slot"].to_numpy()] = np.column_stack([each.to_numpy() for each in merged.columns[1:]])
    blocks = np.split(state, np.cumsum(sizes)[:-1])
    counts = [
        Counts.from_tables(each, block[:, 2:], block[:, 0], block[:, 1])
        for each, block in zip(list(bins) * n_parts, blocks, strict=True)
    ]
    return [counts[start : start + len(bins)] for start in range(0, len(counts), len(bins))]


def _sum_names(n_classes: int) -> list[str]:
    """A name for each column of `Counts.tables`."""
    return [f"{table}{label}" for table in ("weights", "rows", "squares") for label in range(n_classes)]


def _count_partition(
    bins: Sequence[Bins],
    n_parts: int,
    n_classes: int,
    weight_is_count: bool,
    batches: Iterator[pa.RecordBatch],
) -> Iterator[pa.RecordBatch]:
    totals: dict[tuple[int, int], Counts] = {}
    for batch in batches:
        parts, labels = np.divmod(batch["group"].to_numpy(), n_classes)
        weights = batch["weight"].to_numpy() if "weight" in batch.schema.names else np.ones(len(batch))
        members = [np.flatnonzero(parts == part) for part in range(n_parts)]
        outcomes = [(labels[rows], weights[rows]) for rows in members]
        for position, each in enumerate(bins):
            values = each.feature.encode(batch[f"c{position}"].to_pandas(strings_to_categorical=True))
            for part, rows in enumerate(members):
                label, weight = outcomes[part]
                counts = Counts.of(
                    each, values[rows], label, weight, n_classes, weight if weight_is_count else None
                )
                totals[part, position] = (
                    totals[part, position] + counts if (part, position) in totals else counts
                )
    if totals:
        ordered = [totals[place] for place in sorted(totals)]
        state = np.vstack([np.column_stack([each.lowest, each.highest, each.tables]) for each in ordered])
        names = ["slot", "lowest", "highest", *_sum_names(n_classes)]
        yield pa.record_batch([np.arange(len(state)), *state.T], names=names)

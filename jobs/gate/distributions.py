"""The distribution of each column that the gate watches: in a drop, on a published date, and in training."""

import logging
from collections.abc import Mapping, Sequence
from datetime import date

import numpy as np
import pandas as pd
import pyarrow as pa

from credit_models.features import Feature
from credit_models.integrity.distribution import Distribution
from credit_models.training_set import TrainingSet
from scorehouse.jobs.config.portfolio import Config
from scorehouse.jobs.config.schema import Schema, schema_for
from scorehouse.jobs.engines.dataset import Dataset, Total
from scorehouse.jobs.engines.engine import Engine
from scorehouse.jobs.errors import ScorehouseError
from scorehouse.jobs.gate.watched import columns_of
from scorehouse.jobs.ingest.hashing import draw
from scorehouse.jobs.ingest.names import CAUSE, KEY
from scorehouse.jobs.ingest.reader import is_accepted, open_rows
from scorehouse.jobs.ingest.source import Source
from scorehouse.jobs.storage.files import parquet_schema
from scorehouse.jobs.warehouse.interface import ModelVersion, Run, Warehouse
from scorehouse.jobs.warehouse.manifest import Manifest
from scorehouse.jobs.warehouse.tables import input_column

log = logging.getLogger(__name__)
# Enough to fix a share to half a point, and to miss a flag that one account in a thousand has.
_SAMPLE_ROWS = 20_000
Distributions = dict[str, Distribution]


def watched_columns(version: ModelVersion) -> Sequence[Feature]:
    return columns_of(version.manifest, version.scorer.model.features_)


def as_table(distributions: Mapping[str, Distribution]) -> pd.DataFrame:
    return pd.concat(each.to_frame().assign(column_name=name) for name, each in distributions.items())


def _from_table(table: pd.DataFrame) -> Distributions:
    return {name: Distribution.from_frame(rows) for name, rows in table.groupby("column_name")}


def of_training_rows(data: TrainingSet, weights: np.ndarray) -> Distributions:
    distributions = {}
    for feature, column in zip(data.features, data.values.T, strict=True):
        values = pd.Series(column)
        if feature.categorical:
            values = values.map(dict(enumerate(feature.categories)))
        distributions[feature.name] = Distribution.of(feature, values, weights)
    return distributions


def of_other_columns(
    history: Dataset, config: Config, manifest: Manifest, candidates: Sequence[Feature]
) -> Distributions:
    """The watched columns that were no candidates for the model, as far as the history has them."""
    names = [each.name for each in candidates]
    others = [each for each in columns_of(manifest, ()) if each.name not in names]
    read = schema_for(config, names, {}).types
    held, unread = ([each for each in others if (each.name in read) == side] for side in (True, False))
    found = sampled(history, manifest.rows["train"] + manifest.rows["holdout"], held) if held else {}
    try:
        return found | (_read_again(history, config, manifest.inputs, unread) if unread else {})
    except ScorehouseError as error:
        listed = ", ".join(each.name for each in unread)
        log.warning("The first drop cannot be compared with the history in %s. %s", listed, error)
        return found


def sampled(rows: Dataset, count: int, columns: Sequence[Feature]) -> Distributions:
    chosen = rows.select([KEY, *(each.name for each in columns)])
    return of_sample(chosen.total(sample_of(count, columns)), columns)


def _read_again(
    history: Dataset, config: Config, schema: Schema, columns: Sequence[Feature]
) -> Distributions:
    """Training did not need these, so no fault in them may stop it. Rows go by position, since keys may repeat."""
    schema = schema.model_copy(update={"key": None, "lenient": list(schema.read)})
    file, scratch = (config.history.path, config.history.csv), history.scratch
    source = Source.open(history.engine, *file, schema, scratch)
    if not (columns := [each for each in columns if _can_give(source, schema.only([each.name]))]):
        return {}
    rows = open_rows(history.engine, *file, schema.only(each.name for each in columns), scratch)
    return sampled(rows.all, rows.count, columns)


def _can_give(source: Source, schema: Schema) -> bool:
    try:
        source.typings(schema)
    except ScorehouseError:
        return False
    return not schema.windows


def bad_weight_of(version: ModelVersion) -> float:
    """What brings the training rows' bads to their rate in the population. A recalibration has no part in it."""
    return float(np.exp(version.scorer.policy.log_odds_shift - version.manifest.recalibration))


def in_history(warehouse: Warehouse, version: ModelVersion) -> list[Distributions]:
    """Its training rows, and then any holdout of later loans. A version of format 1 has only its features' bins."""
    if len(stored := warehouse.read_runs("model_distributions", version.manifest.run_id)):
        return [_from_table(rows) for _, rows in stored.groupby(stored["part"] == "holdout")]
    bad_weight, rows = bad_weight_of(version), version.manifest.rows["train"]
    of_bins = {
        counts.bins.feature.name: Distribution.of_bins(counts, counts.goods + bad_weight * counts.bads, rows)
        for counts in version.scorer.baseline
    }
    return [of_bins]


def sample_of(count: int, columns: Sequence[Feature], others: Sequence[str] = ()) -> Total[list[pa.Table]]:
    """Of about `count` rows, accepted ones drawn by hash of the key, which are the same from night to night."""
    share, names = (
        _SAMPLE_ROWS / max(count, 1),
        list(dict.fromkeys([KEY, *(each.name for each in columns), *others])),
    )

    def drawn(batch: pa.Table) -> list[pa.Table]:
        chosen = batch.take(np.flatnonzero(draw(batch[KEY], "gate") < share))
        return [
            (chosen.filter(is_accepted(chosen)) if CAUSE in chosen.column_names else chosen).select(names)
        ]

    return Total(drawn)


def of_sample(drawn: list[pa.Table], columns: Sequence[Feature]) -> Distributions:
    """Nothing if it has no rows."""
    sample = pa.concat_tables(drawn).select([each.name for each in columns]).to_pandas()
    return {
        each.name: Distribution.of(each, sample[each.name])
        for each in columns
        if len(sample) and (sample[each.name].dtype == object) == each.categorical
    }


def on_date(
    engine: Engine, warehouse: Warehouse, run: Run, as_of: date, columns: Sequence[Feature]
) -> Distributions:
    """A date of format 1 has only its inputs, while those are kept."""
    if len(stored := warehouse.read_dated("distributions", [as_of])):
        return _from_table(stored)
    published = warehouse.published(as_of)
    if not published.files["inputs"]:
        return {}
    had = parquet_schema(published.files["inputs"][0]).names
    kept = [each for each in columns if input_column(each.name) in had]
    names = {"account_id": KEY} | {input_column(each.name): each.name for each in kept}
    inputs = Dataset(engine, published.files["inputs"], run.scratch).renamed(names)
    return of_sample(inputs.total(sample_of(published.accounts, kept)), kept)

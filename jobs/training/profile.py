"""WOE, IV, KS and AUC of every feature, over all rows."""

import logging
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property, partial, reduce
from operator import add

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from credit_models.binning.bins import Bins
from credit_models.binning.counts import Counts
from credit_models.binning.evidence import rescaled
from credit_models.binning.grid import counting_grid
from credit_models.binning.prebins import fine_classing
from credit_models.features import MAX_CATEGORIES, Feature
from credit_models.profiling import FeatureProfile, profile_tables
from credit_models.validation.observations import Observations
from scorehouse.jobs.config.modelling import SampleLimits
from scorehouse.jobs.config.portfolio import Config
from scorehouse.jobs.engines.engine import Engine
from scorehouse.jobs.ingest.names import HOLDOUT, LABEL, WEIGHT
from scorehouse.jobs.ingest.values import encoded_column
from scorehouse.jobs.training.estimators import binning_rules
from scorehouse.jobs.training.history import PARTS, History, load_history
from scorehouse.jobs.training.sampling import HASH, lowest_hash_rows, row_limit
from scorehouse.jobs.training.stored_counts import store_counts
from scorehouse.jobs.warehouse.interface import Run, Warehouse

log = logging.getLogger(__name__)
_PREBIN_SAMPLE = SampleLimits(rows=250_000, megabytes=200)


@dataclass(frozen=True)
class Profile:
    """`on_grid` has each feature's counts in both parts on finer pre-bins, from which `bins` answers."""

    by_feature: dict[str, FeatureProfile]
    states: tuple[str, ...]
    on_grid: dict[str, list[Counts]] = field(default_factory=dict)

    @property
    def features(self) -> list[Feature]:
        """The features, with their vocabularies."""
        return [each.train.bins.feature for each in self.by_feature.values()]

    @cached_property
    def tables(self) -> dict[str, pd.DataFrame]:
        """The rows of `profile` and `profile_bins`."""
        summaries, by_bin = profile_tables(self.by_feature.values(), self.states)
        return {"profile": summaries, "profile_bins": by_bin}

    def write(self, run: Run) -> None:
        for table, rows in self.tables.items():
            run.write(table, rows)


def profile_history(history: History, config: Config, given: Mapping[str, Bins] | None = None) -> Profile:
    """One scan fetches the lowest-hash training rows, which fix the pre-bins. The other counts all rows in them.

    Features with `given` bins are measured on those.
    """
    log.info("Profiling %d features", len(history.features))
    rules, given = binning_rules(config), given or {}
    share = row_limit(history.features, _PREBIN_SAMPLE) / history.sizes[0].sum()
    sample = lowest_hash_rows(history, "train", list(rules), np.full(len(history.states), share), "cells")
    weights, unit = sample[WEIGHT].to_numpy(np.float64), 1.0
    if not history.weight_is_count:
        weights, unit = rescaled(weights, len(weights)), float(weights.mean())
    prebins, grids, found = [], [], _all_categories(history) if share < 1 else {}
    for declared in history.features:
        met = found.get(declared.name, sample[declared.name])
        # An imported model brings categories of its own.
        feature = declared.with_vocabulary(
            pd.Series([*met.unique(), *declared.categories], dtype=object) if declared.categories else met
        )
        rule = rules[feature.name]
        if (fixed := given.get(feature.name)) is not None:
            feature, rule = fixed.feature, replace(rule, bins=fixed.cuts)
        values = feature.encode(sample[feature.name])
        prebins.append(fine_classing(feature, values, weights, rule))
        grids.append(counting_grid(prebins[-1], values, len(rules)))
    rows = history.rows.select([HOLDOUT, LABEL, WEIGHT, *rules])
    parts = rows.map(partial(_count, grids, len(history.states), unit, history.weight_is_count))
    loans = weights if history.weight_is_count else np.sign(weights)
    observations = Observations.of(loans, sample[HASH].to_numpy())
    design_effect = observations.design_effect(sample[LABEL].to_numpy() > 0, weights)
    counts, by_feature, on_grid = reduce(_added, parts), {}, {}
    for name, own, *both in zip(rules, prebins, counts[:: len(PARTS)], counts[1 :: len(PARTS)], strict=True):
        seen, held = (each.regroup(own).discounted(design_effect) for each in both)
        by_feature[name] = FeatureProfile(seen, held, rules[name], given.get(name))
        on_grid[name] = [each.discounted(design_effect) for each in both]
    return Profile(by_feature, history.states, on_grid)


def _all_categories(history: History) -> dict[str, pd.Series]:
    """Those of every training row, since a sample misses the rare ones."""
    features = [each for each in history.features if each.categorical]

    def distinct(batches: Iterator[pa.Table]) -> list[set[str]]:
        found: list[set[str]] = [set() for _ in features]
        for batch in (each.filter(pc.invert(each[HOLDOUT])) for each in batches):
            for feature, values in zip(features, found, strict=True):
                # Far past the limit there is no need to go on, as the vocabulary will be refused.
                if len(values) < 10 * MAX_CATEGORIES:
                    values.update(batch[feature.name].unique().to_pylist())
        return found

    parts = (
        history.rows.select([HOLDOUT, *(each.name for each in features)]).map(distinct) if features else []
    )
    return {
        each.name: pd.Series(list(set().union(*own)), dtype=object)
        for each, *own in zip(features, *parts, strict=True)
    }


def _count(
    prebins: Sequence[Bins], n_classes: int, unit: float, weight_is_count: bool, batches: Iterator[pa.Table]
) -> list[Counts]:
    """For each feature in turn, the counts of each part."""

    def of_batch(batch: pa.Table) -> list[Counts]:
        held, labels, weights = (
            batch[HOLDOUT].to_numpy(),
            batch[LABEL].to_numpy(),
            batch[WEIGHT].to_numpy() / unit,
        )
        parts = [(rows, labels[rows], weights[rows]) for rows in map(np.flatnonzero, (~held, held))]
        return [
            Counts.of(each, values[rows], label, weight, n_classes, weight if weight_is_count else None)
            for each in prebins
            for values in [encoded_column(each.feature, batch[each.feature.name])]
            for rows, label, weight in parts
        ]

    return reduce(_added, map(of_batch, batches))


def _added(first: list[Counts], second: list[Counts]) -> list[Counts]:
    return list(map(add, first, second))


def profile_portfolio(engine: Engine, warehouse: Warehouse, config: Config) -> tuple[Profile, str]:
    """The profile, and the run under which its tables are stored."""
    with warehouse.run("profile") as run:
        history = load_history(engine, config, run)
        profile = profile_history(history, config)
        profile.write(run)
        store_counts(run, config, history.files, profile.by_feature, profile.on_grid)
        return profile, run.id

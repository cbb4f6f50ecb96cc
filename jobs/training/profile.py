"""WOE, IV, KS and AUC of every index, over all rows, in two scans."""

import logging
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import numpy as np
import pandas as pd
from pyspark.sql import SparkSession

from credit_models.binning.cells import fine_cells
from credit_models.binning.evidence import rescaled
from credit_models.features import Feature
from credit_models.profiling import IndexProfile
from jobs.config.modelling import SampleLimits
from jobs.config.portfolio import Config
from jobs.reports.studies import profile_page
from jobs.spark.counting import count_bins
from jobs.ingest.names import HOLDOUT, LABEL, WEIGHT
from jobs.training.estimators import binning_rules
from jobs.training.history import PARTS, History, load_history
from jobs.training.sampling import lowest_hash_rows, row_limit
from jobs.warehouse.interface import Run
from jobs.warehouse.interface import Warehouse

log = logging.getLogger(__name__)
_CELL_SAMPLE = SampleLimits(rows=250_000, megabytes=200)


@dataclass(frozen=True)
class Profile:
    indices: dict[str, IndexProfile]
    states: tuple[str, ...]

    @property
    def features(self) -> list[Feature]:
        """The features, with their vocabularies."""
        return [index.train.bins.feature for index in self.indices.values()]

    @cached_property
    def tables(self) -> dict[str, pd.DataFrame]:
        """The rows of `profile` and `profile_bins`."""
        summaries, by_bin = zip(*(index.tables(self.states) for index in self.indices.values()), strict=True)
        return {
            "profile": pd.concat(summaries, ignore_index=True),
            "profile_bins": pd.concat(by_bin, ignore_index=True),
        }

    def write(self, run: Run) -> None:
        for table, rows in self.tables.items():
            run.write(table, rows)


def profile_history(history: History, config: Config) -> Profile:
    """One scan fetches the lowest-hash training rows, which fix the cells. The other counts all rows in them."""
    log.info("Profiling %d features", len(history.features))
    rules = binning_rules(config)
    share = row_limit(history.features, _CELL_SAMPLE) / history.sizes[0].sum()
    sample = lowest_hash_rows(history, "train", list(rules), np.full(len(history.states), share), "cells")
    weights, unit = sample[WEIGHT].to_numpy(np.float64), 1.0
    if not history.weight_is_count:
        weights, unit = rescaled(weights, len(weights)), float(weights.mean())
    cells = []
    for declared in history.features:
        feature = declared.with_vocabulary(sample[declared.name])
        values = feature.encode(sample[feature.name])
        cells.append(fine_cells(feature, values, weights, rules[feature.name]))
    train, holdout = count_bins(
        history.rows,
        cells,
        part=HOLDOUT,
        n_parts=len(PARTS),
        label=LABEL,
        n_classes=len(history.states),
        weight=f"{WEIGHT} / {unit!r}D" if config.history.weight else None,
        weight_is_count=history.weight_is_count,
    )
    indices = {
        name: IndexProfile(seen, held, rules[name])
        for name, seen, held in zip(rules, train, holdout, strict=True)
    }
    return Profile(indices, history.states)


def profile_portfolio(spark: SparkSession, config: Config) -> tuple[Profile, Path | None]:
    """The profile, and its report if that could be drawn."""
    with Warehouse(config.warehouse).run("profile") as run:
        profile = profile_history(load_history(spark, config, run), config)
        profile.write(run)
        return profile, profile_page(run, profile, config)

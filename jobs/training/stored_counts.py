"""Keep each feature's counts, so that other bins can be tried without reading the history again."""

import hashlib
import json
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from credit_models.binning.bins import MISSING_BIN, Bins, number_label
from credit_models.binning.counts import Counts
from credit_models.binning.grid import counts_of_prebins, cuts_within
from credit_models.binning.manual import manual_cuts
from credit_models.binning.rules import BinningRule
from credit_models.profiling import FeatureProfile
from scorehouse.jobs.config.portfolio import Config
from scorehouse.jobs.ingest.arrival import is_there
from scorehouse.jobs.ingest.formats.files import InputFiles
from scorehouse.jobs.ingest.inputs import files_at
from scorehouse.jobs.storage.location import Location
from scorehouse.jobs.warehouse.interface import Run, Warehouse, run_record

_PARTS = ("train", "holdout")
_TABLES = ("weight", "rows", "squares")
# Which rows are in use, and what values they hold, turns on these. Every column counts, as any can reject a row.
_SETTINGS = {"history", "key", "target", "holdout", "missing_values", "protected", "age_column", "age_rule"}
_OF_COLUMNS = {"type", "expression", "of", "over", "take", "special_codes", "strip", "unreadable"}


class NotCounted(Exception):
    """Why the stored counts cannot give what training would."""


class Counted(NamedTuple):
    """`history_found` is false if the history is gone, or is a catalog's table, so that it could not be checked."""

    profile: FeatureProfile
    run_id: str
    history_found: bool = True


def store_counts(
    run: Run,
    config: Config,
    files: InputFiles,
    by_feature: Mapping[str, FeatureProfile],
    on_grid: Mapping[str, Sequence[Counts]],
) -> None:
    """`on_grid` has each feature's counts in training and in the holdout."""
    tables = [
        _prebins(counts, config.target.states).assign(feature=name, part=part)
        for name, both in on_grid.items()
        for part, counts in zip(_PARTS, both, strict=True)
    ]
    run.write("profile_counts", pd.concat(tables, ignore_index=True))
    prebins = [
        json.dumps({**bins.to_dict(), "even_cuts": bins.even_cuts, "shaped_by": _shaped_by(each.rule)})
        for each in by_feature.values()
        for bins in [each.train.bins]
    ]
    # Written last, so that counts are found only once they are whole.
    sources = pd.DataFrame({"feature": list(by_feature), "cells": prebins})
    run.write("profile_sources", sources.assign(settings=_settings(config), source=files.stamp))


def stored_profile(warehouse: Warehouse, config: Config, name: str, rule: BinningRule) -> Counted:
    """What training would count for this feature under this rule, from the latest run that can tell."""
    sources = warehouse.read_runs("profile_sources")
    if sources.empty:
        raise NotCounted("No run has stored the history's counts yet")
    sources = sources[(sources["feature"] == name) & (sources["settings"] == _settings(config))]
    refusals = []
    path = config.history.path
    files = files_at(path) if isinstance(path, Location) and is_there(path) else None
    for each in sources[::-1].itertuples():
        if files and not _counted_from(files, each.source, run_record(warehouse, each.run_id)):
            continue
        try:
            profile = _profile(warehouse, each.run_id, json.loads(each.cells), config, name, rule)
            return Counted(profile, each.run_id, files is not None)
        except NotCounted as refusal:
            refusals.append(refusal)
    changed = "history" if len(sources) else "config's data, target or holdout"
    raise refusals[0] if refusals else NotCounted(f"The {changed} has changed since counts were last stored")


def _profile(
    warehouse: Warehouse, run_id: str, saved: dict[str, Any], config: Config, name: str, rule: BinningRule
) -> FeatureProfile:
    prebins = replace(Bins.from_dict(saved), even_cuts=tuple(saved["even_cuts"]))
    prebins = replace(prebins, feature=replace(prebins.feature, missing=config.columns[name].missing))
    if not prebins.feature.categorical:
        if rule.bins is not None:
            prebins = replace(prebins, cuts=manual_cuts(prebins.feature, rule))
        elif saved["shaped_by"] != _shaped_by(rule):
            raise NotCounted(f"The counts of {name} were stored under other binning")
    rows = warehouse.read_runs("profile_counts", run_id)
    rows, states, parts = rows[rows["feature"] == name], config.target.states, []
    if rows.empty:
        raise NotCounted(f"The counts of run {run_id} have been removed")
    if within := cuts_within(prebins, rows["lowest"].to_numpy(), rows["highest"].to_numpy()):
        raise NotCounted(f"The stored counts are not fine enough for a cut at {number_label(within[0])}")
    for own in (rows[rows["part"] == part] for part in _PARTS):
        of_state = own["state"].to_numpy()[:, None] == np.array(states)
        tables = np.hstack([own[[each]].to_numpy() * of_state for each in _TABLES])
        parts.append(counts_of_prebins(prebins, tables, own["lowest"].to_numpy(), own["highest"].to_numpy()))
    return FeatureProfile(parts[0], parts[1], rule)


def _prebins(counts: Counts, states: Sequence[str]) -> pd.DataFrame:
    prebin, state = np.nonzero(counts.rows)
    ends = {
        name: np.where(prebin == MISSING_BIN, np.nan, getattr(counts, name)[prebin])
        for name in ("lowest", "highest")
    }
    amounts = (table[prebin, state] for table in np.hsplit(counts.tables, len(_TABLES)))
    return pd.DataFrame(
        {**ends, "state": np.array(states)[state], **dict(zip(_TABLES, amounts, strict=True))}
    )


def _shaped_by(rule: BinningRule) -> str:
    """The part of a rule that a numeric feature's pre-bins depend on."""
    return repr((rule.bins, rule.method == "equal_width" and rule.max_bins))


def _settings(config: Config) -> str:
    settings = config.model_dump(mode="json", include=_SETTINGS)
    del settings["history"]["path"]
    columns = {name: column.model_dump(include=_OF_COLUMNS) for name, column in config.columns.items()}
    suite = config.suite.is_file() and config.suite.read_bytes()
    return _hash(settings, columns, config.feature_names, "missing_values" in config.model_fields_set, suite)


def _counted_from(files: InputFiles, stamp: str, run: Mapping[str, Any]) -> bool:
    """Where their sizes and times are the same, the files need not be read to know that they are."""
    return stamp == files.stamp or run.get("input_fingerprint") == files.fingerprint


def _hash(*parts: object) -> str:
    return hashlib.sha256(repr(parts).encode()).hexdigest()

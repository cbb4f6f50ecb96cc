"""The figures of a feature's bins, which are those that training with the same config gives."""

from contextlib import suppress
from dataclasses import dataclass

import numpy as np
import pandas as pd

from credit_models.binning.bins import Bins
from credit_models.binning.counts import Counts
from credit_models.errors import DataError
from credit_models.features import UNSEEN, category_key
from credit_models.profiling import FeatureProfile
from credit_models.scorecard.card import Term
from scorehouse.jobs.config.portfolio import Config
from scorehouse.jobs.errors import UsageError
from scorehouse.jobs.training.estimators import binning_rules, build_estimator
from scorehouse.jobs.training.stored_counts import Counted, NotCounted, stored_profile
from scorehouse.jobs.warehouse.interface import Warehouse


@dataclass(frozen=True)
class BinPreview:
    """`rows` are as in `profile_bins`, with `loans`; `figures` as in `profile`, by part. Both are for any default."""

    counted: Counted
    bins: Bins
    rows: pd.DataFrame
    figures: pd.DataFrame


@dataclass(frozen=True)
class InVersion:
    """What the latest version made of a feature. `points` has the least and most that it gives in each bin."""

    version: str
    role: str
    why: str
    points: list[tuple[float, float]] | None


def preview_bins(warehouse: Warehouse, config: Config, name: str) -> BinPreview:
    """Raises `NotCounted` if the history must be read first."""
    try:
        counted = stored_profile(warehouse, config, name, binning_rules(config)[name])
        profile, bins = counted.profile, counted.profile.binned.bins
    except DataError as error:
        raise UsageError(str(error)) from error
    figures, rows = (each[each["outcome"] == "bad"] for each in profile.tables(config.target.states))
    parts = {"train": profile.train, "holdout": profile.holdout}
    loans = np.concatenate([counts.regroup(bins).rows.sum(axis=1) for counts in parts.values()])
    rows = rows[rows["part"].isin(list(parts))].assign(loans=loans)
    return BinPreview(counted, bins, rows, figures.set_index("part"))


def preview_if_counted(warehouse: Warehouse, config: Config, name: str) -> BinPreview | None:
    with suppress(NotCounted, UsageError):
        return preview_bins(warehouse, config, name)
    return None


def iv_floor(config: Config, name: str) -> float:
    """The IV under which the config's scorecard would drop this feature."""
    if config.model != "scorecard" or config.columns[name].force or len(config.target.states) > 2:
        return 0.0
    options = build_estimator(config, "scorecard").get_params()
    return float(options.get("min_iv", options.get("model__min_iv")))


def in_latest_version(warehouse: Warehouse, profile: FeatureProfile) -> InVersion | None:
    name = profile.train.bins.feature.name
    for version in map(warehouse.models.load, warehouse.models.versions()[-1:]):
        roles = warehouse.read_runs("model_features", version.manifest.run_id)
        for role in roles[roles["feature"] == name].itertuples():
            card = version.scorer.card if version.manifest.kind == "scorecard" else None
            term = next((each for each in card.terms if each.name == name), None) if card else None
            return InVersion(
                version.manifest.version, role.role, role.why, _points(term, profile.binned) if term else None
            )
    return None


def _points(term: Term, counts: Counts) -> list[tuple[float, float]] | None:
    bins, (theirs,) = counts.bins, term.bins
    if bins.feature.categorical != theirs.feature.categorical:
        return None
    if bins.feature.categorical:
        codes = [theirs.feature.code_of(category_key(each)) for each in bins.feature.categories]
        places = [theirs.assign(np.array([codes[code] for code in group], float)) for group in bins.groups]
        places.append(theirs.assign(np.array([float(UNSEEN)])))
    else:
        ends = np.array([-np.inf, *bins.cuts, np.inf])
        first = np.searchsorted(theirs.cuts, ends[:-1], side="right")
        last = np.searchsorted(theirs.cuts, ends[1:], side="left")
        places = [
            theirs.ordinary.start + np.arange(low, high + 1) for low, high in zip(first, last, strict=True)
        ]
        places.append(np.array([theirs.unseen]))
    coded = theirs.assign(np.array([np.nan, *bins.feature.special_codes]))[:, None]
    return [(term.points[each].min(), term.points[each].max()) for each in [*coded, *places]]

"""Measure a champion and its challengers on the same rows, which none of them was fitted on."""

from collections.abc import Sequence
from functools import reduce

import numpy as np
import pandas as pd
import pyarrow.compute as pc

from credit_models.comparison.paired import auc_gain
from credit_models.features import encode_columns
from credit_models.metrics import ranking_metrics
from credit_models.validation.observations import Observations
from scorehouse.jobs.config.portfolio import Config
from scorehouse.jobs.config.schema import schema_for
from scorehouse.jobs.engines.dataset import Dataset, assigned
from scorehouse.jobs.engines.engine import Engine
from scorehouse.jobs.errors import DataRefused
from scorehouse.jobs.ingest.hashing import draw, xxhash64
from scorehouse.jobs.ingest.names import DATE, HOLDOUT, KEY, LABEL, WEIGHT
from scorehouse.jobs.ingest.reader import read_rows
from scorehouse.jobs.ingest.snapshots.history import read_snapshots
from scorehouse.jobs.training.history import History
from scorehouse.jobs.training.sampling import row_limit
from scorehouse.jobs.training.unseen import unseen_by
from scorehouse.jobs.warehouse.interface import ModelVersion, Run

_BATCH = 65_536
_ACCOUNT = "__account"


class NotComparable(Exception):
    """The message says why."""


def compare_on_unseen_rows(
    engine: Engine, config: Config, run: Run, history: History, versions: Sequence[ModelVersion]
) -> pd.DataFrame:
    """A row of figures for each version. The first is the champion; the others were fitted on `history`."""
    champion = versions[0].manifest
    conditions = unseen_by(champion, history, config)
    if not conditions:
        raise NotComparable(
            f"the history or its holdout has changed, and nothing tells which rows {champion.version} was fitted on. "
            "Name a `key` or a `history.date`, or only ever add rows at the end"
        )
    fair = history.rows.where(lambda batch: batch[HOLDOUT]).where(
        lambda batch: reduce(pc.or_kleene, (each(batch) for each in conditions.values()))
    )
    frame = _collect(fair, _as_champion_reads(engine, config, run, versions[0]), history, config, versions)
    bad = frame[LABEL].to_numpy() > 0
    if min(bad.sum(), (~bad).sum()) < 2:
        raise NotComparable(
            f"only {(~bad).sum()} goods and {bad.sum()} bads belong to accounts that no model was fitted on"
        )

    counted = frame[WEIGHT].to_numpy(np.float64)
    loans = counted if history.weight_is_count else np.ones(len(frame))
    observations = Observations.of(loans, frame[_ACCOUNT].to_numpy())
    weights = counted * np.exp(versions[-1].scorer.policy.log_odds_shift * bad)
    risks, approvals = zip(
        *(_predict(version, frame, "new" if place else "old") for place, version in enumerate(versions)),
        strict=True,
    )
    figures = []
    for place, (risk, approved) in enumerate(zip(risks, approvals, strict=True)):
        gain, error = auc_gain(bad, risk, risks[0], weights, observations) if place else (np.nan, np.nan)
        own = {
            "approval_rate": np.average(approved, weights=weights),
            "auc_gain": gain,
            "auc_gain_error": error,
        }
        ranking = ranking_metrics(bad, risk, weights)
        figures.append({name: ranking[name] for name in ("auc", "ks", "brier", "mean_pd", "bad_rate")} | own)
    basis = {
        "compared_on": f"holdout rows {' or '.join(conditions)}"
        + f", though the imported {champion.version} may have seen any" * ("imported" in champion.settings),
        "rows": round(loans.sum()),
        "bads": round(loans[bad].sum()),
    }
    return pd.DataFrame([basis | each for each in figures])


def _as_champion_reads(engine: Engine, config: Config, run: Run, champion: ModelVersion) -> Dataset:
    """The history under the types and derived columns that the champion froze, which today's config may not share."""
    source = config.history
    frozen, dating = champion.manifest.inputs, schema_for(config, filter(None, [source.date]), {})
    schema = frozen.merged(dating).model_copy(update={"key": config.key})
    try:
        if frozen.windows:
            rows = read_snapshots(engine, source.path, source.csv, schema, run.scratch)[0].accepted
        else:
            rows = read_rows(engine, source.path, source.csv, schema, run.scratch, date=source.date).accepted
    except DataRefused as error:
        raise NotComparable(f"{champion.manifest.version} cannot read today's history: {error}") from error
    names = {each.name: f"old {each.name}" for each in champion.scorer.model.features_}
    return rows.renamed({KEY: KEY, **({source.date: DATE} if source.date else {}), **names})


def _collect(
    fair: Dataset, old: Dataset, history: History, config: Config, versions: Sequence[ModelVersion]
) -> pd.DataFrame:
    """Both readings of the fair rows, thinned by hash to the config's `sample` limits."""
    new = {each.name: each for version in versions[1:] for each in version.scorer.model.features_}
    limit = row_limit([*versions[0].scorer.model.features_, *new.values()], config.sample)
    if history.sizes[1].sum() > limit:
        share = limit / max(fair.count(), 1)
        fair = fair.where(lambda batch: draw(batch[KEY], "comparison") < share)
    narrow = fair.renamed(
        {name: name for name in (KEY, DATE, LABEL, WEIGHT)} | {name: f"new {name}" for name in new}
    )
    identity = [KEY, DATE] if config.history.date else [KEY]
    table = narrow.query(f"select * from t join old using ({', '.join(identity)})", old=old)
    table = table.sort_by([(name, "ascending") for name in identity])
    history.files.require_unchanged()
    table = assigned(table, {_ACCOUNT: xxhash64(table[KEY]).view(np.int64)})
    return table.drop_columns(identity).to_pandas(strings_to_categorical=True)


def _predict(version: ModelVersion, frame: pd.DataFrame, reading: str) -> tuple[np.ndarray, np.ndarray]:
    """Each row's PD, and whether it is approved."""
    features = version.scorer.model.features_
    values = encode_columns(features, [frame[f"{reading} {each.name}"] for each in features], len(frame))
    batches = [
        version.scorer.outcomes(values[start : start + _BATCH]) for start in range(0, len(frame), _BATCH)
    ]
    return np.concatenate([each.pd for each in batches]), np.concatenate(
        [each.decision == 0 for each in batches]
    )

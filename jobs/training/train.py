"""Fit a model on the history, measure it on the holdout, and register it."""

import logging
import math
from collections.abc import Mapping
from dataclasses import dataclass
from datetime import UTC, datetime
from typing import Any

import pandas as pd

from credit_models.binning.counts import Counts
from credit_models.errors import DataError
from credit_models.estimator import CreditModel
from credit_models.scorecard.model import Scorecard
from credit_models.scoring.scorer import Outcomes, Scorer
from credit_models.validation.disclosure import rare_codes
from scorehouse.jobs.config.expressions import quoted
from scorehouse.jobs.config.letter_case import in_any_case
from scorehouse.jobs.config.modelling import ExpectedLoss
from scorehouse.jobs.config.portfolio import Config
from scorehouse.jobs.config.schema import Schema, schema_for
from scorehouse.jobs.engines.engine import Engine
from scorehouse.jobs.errors import DataRefused, UsageError
from scorehouse.jobs.training.data import TrainingData, load_training_data
from scorehouse.jobs.training.estimators import build_estimator, build_policy
from scorehouse.jobs.training.evaluation import measure, outcomes_on, score_baseline
from scorehouse.jobs.training.idle_rules import warn_of_idle_rules
from scorehouse.jobs.training.model_tables import model_tables
from scorehouse.jobs.training.reasons import phrases_for
from scorehouse.jobs.training.rules import with_rules
from scorehouse.jobs.warehouse.interface import ModelVersion, Run, Warehouse
from scorehouse.jobs.warehouse.manifest import Manifest

log = logging.getLogger(__name__)
_TRAINING_SETTINGS = {
    *("key", "target", "columns", "features", "exclude", "protected", "allow_outcome", "holdout", "sample"),
    *("binning", "preparation", "population_bad_rate"),
}


@dataclass(frozen=True)
class TrainingRun:
    """`tables` are the version's `model_*` tables."""

    version: ModelVersion
    data: TrainingData
    tables: dict[str, pd.DataFrame]


def train_model(
    engine: Engine, warehouse: Warehouse, config: Config, kind: str | None = None, *, promote: bool = False
) -> TrainingRun:
    kind = kind or config.model
    estimator = build_estimator(config, kind, warehouse.models)
    _scoring_inputs(config, [])  # A mistake in `expected_loss` should not wait for the fit.
    with warehouse.run("train") as run:
        data = load_training_data(engine, config, run)
        training = fit_and_register(warehouse, config, run, data, kind, estimator)
        if promote:
            warehouse.models.promote(training.version.manifest.version, config.schedule.today)
        return training


def fit_and_register(
    warehouse: Warehouse, config: Config, run: Run, data: TrainingData, kind: str, estimator: CreditModel
) -> TrainingRun:
    log.info("Fitting %s on %s rows", kind, f"{len(data.train.data):,}")
    try:
        model = estimator.fit_encoded(data.train.data)
    except DataError:
        raise
    except ValueError as error:
        raise UsageError(f"{kind}: {error} Check `models.{kind}` and `preparation` in the config.") from error
    if not model.features_:
        raise DataRefused(
            "No column predicts the target well enough to be used. `scorehouse profile` shows each."
        )
    baseline = baseline_of(model, data)
    scorer = Scorer(model, build_policy(config, baseline[0].weights.sum(axis=0)), baseline)
    return register_measured(warehouse, config, run, data, kind, scorer)


def baseline_of(model: CreditModel, data: TrainingData) -> tuple[Counts, ...]:
    if isinstance(model, Scorecard):
        # Drift is then measured on the bins that earn the points. With `preparation`, those count other values.
        return tuple(model.counts_)
    return tuple(data.profile.by_feature[feature.name].binned for feature in model.features_)


def register_measured(
    warehouse: Warehouse,
    config: Config,
    run: Run,
    data: TrainingData,
    kind: str,
    scorer: Scorer,
    settings: Mapping[str, Any] | None = None,
) -> TrainingRun:
    """`settings` are recorded beside the config's."""
    if cut_short := scorer.policy.limits_off_scale():
        log.warning(
            "Scores stop at 0 and 999, where this scale cuts short %s: applicants past an end get a worse "
            "outcome than their PD earns. Choose a `scaling` with more room, and train again.",
            " and ".join(cut_short),
        )
    log.info("Measuring %s", kind)
    outcomes = {part: outcomes_on(scorer, sample.data) for part, sample in data.parts.items()}
    manifest = with_rules(_manifest(config, run, data, kind, scorer, outcomes), config)
    manifest.settings.update(settings or {})
    tables = model_tables(config, data, manifest, scorer, outcomes)
    version = warehouse.models.register(manifest, scorer, run.scratch)
    run.facts.update(model_version=version.manifest.version)
    for name, rows in tables.items():
        run.write(name, rows.assign(model_version=version.manifest.version))
    warn_of_idle_rules(warehouse, config, version)
    return TrainingRun(version, data, tables)


def _require_sound_constants(settings: ExpectedLoss) -> None:
    limits = {
        "lgd": (1, "a share from 0 to 1, such as 0.45 for 45%"),
        "exposure": (math.inf, "an amount of 0 or more"),
    }
    for name, term in settings:
        try:
            constant = float(term)
        except ValueError:
            continue
        highest, wanted = limits[name]
        if not (0 <= constant <= highest and math.isfinite(constant)):
            raise UsageError(f"expected_loss.{name}: {term} is not {wanted}.")


def _scoring_inputs(config: Config, features: list[str]) -> tuple[Schema, str | None]:
    """What scoring must read, and the expression for the loss if an account defaults."""
    if config.expected_loss:
        _require_sound_constants(config.expected_loss)
    terms = {
        f"expected_loss.{name}": quoted(term) if term in config.columns else term
        for name, term in (config.expected_loss or ())
    }
    schema = schema_for(config, features, terms)
    product = " * ".join(f"({in_any_case(schema.types, term, setting)})" for setting, term in terms.items())
    return schema, product or None


def _manifest(
    config: Config, run: Run, data: TrainingData, kind: str, scorer: Scorer, outcomes: dict[str, Outcomes]
) -> Manifest:
    names = [feature.name for feature in scorer.model.features_]
    inputs, loss_if_default = _scoring_inputs(config, names)
    history = data.history
    answers = {name: words for name, words in history.answers.items() if name in inputs.types}
    parts = {name: sample.data for name, sample in data.parts.items()}
    smallest = config.reports.smallest_group
    rare = {name: rare_codes(data.profile.by_feature[name].train, smallest) for name in names}
    phrases = phrases_for(config, scorer, parts["train"], rare)
    return Manifest(
        kind=kind,
        created_at=datetime.now(UTC),
        run_id=run.id,
        states=history.states,
        inputs=inputs.model_copy(update={"meaningful": answers, "snapshots": history.snapshots}),
        reasons={name: each.text for name, each in phrases.items()},
        phrases=phrases,
        loss_if_default=loss_if_default,
        allow_protected=config.allow_protected,
        data_fingerprint=history.fingerprint,
        rows={"train": history.sizes[0].sum(), "holdout": history.sizes[1].sum(), **history.left_out},
        rows_noted=history.noted,
        training_dates=history.training_dates,
        holdout_rule=history.holdout_rule,
        metrics={name: measure(scorer, rows, outcomes[name]) for name, rows in parts.items()},
        score_baseline=score_baseline(scorer, parts["train"], outcomes["train"]),
        rare_categories={name: codes for name, codes in rare.items() if codes},
        settings=config.model_dump(mode="json", include=_TRAINING_SETTINGS, exclude_defaults=True)
        | {"history": config.history.model_dump(mode="json", exclude={"path", "csv"}, exclude_none=True)},
    )

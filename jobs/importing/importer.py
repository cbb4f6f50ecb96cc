"""Read a model's file, measure the model on the history, and register it."""

import hashlib
import logging
import re
from dataclasses import replace
from pathlib import Path

import numpy as np
from scipy.special import logit

from credit_models.binning.bins import Bins
from credit_models.metrics import ranking_metrics
from credit_models.scorecard.card import Card
from credit_models.scoring.names import spelled_out
from credit_models.scoring.phrases import for_missing
from credit_models.scoring.scorer import Scorer
from credit_models.training_set import TrainingSet
from scorehouse.jobs.config.portfolio import Config
from scorehouse.jobs.config.reasons import Reason, require_one_code_a_text
from scorehouse.jobs.config.schema import schema_for
from scorehouse.jobs.engines.engine import Engine
from scorehouse.jobs.errors import DataRefused, UsageError
from scorehouse.jobs.importing.audit import concerns
from scorehouse.jobs.importing.graphs import is_onnx, read_graph
from scorehouse.jobs.importing.outside import Options, Outside
from scorehouse.jobs.importing.points_table import read_points
from scorehouse.jobs.training.data import TrainingData, load_training_data
from scorehouse.jobs.training.estimators import build_policy
from scorehouse.jobs.training.evaluation import observations_in, outcomes_on
from scorehouse.jobs.training.profile import profile_history
from scorehouse.jobs.training.roles import why_barred
from scorehouse.jobs.training.train import TrainingRun, baseline_of, register_measured
from scorehouse.jobs.warehouse.interface import Warehouse

log = logging.getLogger(__name__)
_TO_ONNX = "Convert it to ONNX, with skl2onnx or onnxmltools."


def import_model(
    engine: Engine,
    warehouse: Warehouse,
    config: Config,
    path: Path,
    options: Options,
    *,
    promote: bool = False,
) -> tuple[TrainingRun, Config]:
    """The run, and the config as the model sees it: with its own columns as the features."""
    if len(config.target.states) > 2:
        raise UsageError("An imported model gives one PD, and the config's target has three states.")
    if not path.is_file():
        raise UsageError(f"There is no file {path}.")
    content = path.read_bytes()
    try:
        outside = _read(path, content, config, options)
    except UsageError as error:
        raise UsageError(f"{path.name}: {error}") from error
    own = _config_for(config, outside)
    with warehouse.run("train") as run:
        data = _in_population(load_training_data(engine, own, run, outside.known), config)
        # What these two settings ask of a fit, the model was not asked.
        features = tuple(replace(each, is_age=False, missing=None) for each in data.train.data.features)
        training = replace(data.train.data, features=features)
        log.info("Reading the model")
        try:
            model = outside.bind(training, np.concatenate([each.data.values for each in data.parts.values()]))
        except UsageError as error:
            raise UsageError(f"{path.name}: {error}") from error
        # The original's PDs are not shifted to the population.
        policy = replace(build_policy(own, np.ones(2), outside.scaling), log_odds_shift=0.0)
        scorer = Scorer(model, policy, baseline_of(model, data))
        _require_right_way_round(scorer, training)
        if scorer.card:
            data = replace(data, profile=profile_history(data.history, own, _bins_of(scorer.card)))
        data.profile.write(run)
        origin = {
            "file": path.name,
            "sha256": hashlib.sha256(content).hexdigest(),
            "notes": list(dict.fromkeys(outside.notes)),
            "concerns": list(concerns(config, scorer, training)),
        }
        own = own.model_copy(update={"allow_outcome": config.allow_outcome})
        imported = register_measured(warehouse, own, run, data, outside.kind, scorer, {"imported": origin})
        if promote:
            warehouse.models.promote(imported.version.manifest.version, config.schedule.today)
        return imported, own


def _read(path: Path, content: bytes, config: Config, options: Options) -> Outside:
    """By what the file holds, whatever its name."""
    start = content.removeprefix(b"\xef\xbb\xbf").lstrip()
    if content.startswith(b"\x80") or path.suffix.lower() in (".pkl", ".pickle", ".joblib"):
        raise UsageError(
            "It is a pickle, which can run any code when loaded, so it is never opened. "
            f"Save an XGBoost model with `save_model('model.json')`. For any other: {_TO_ONNX}"
        )
    if re.match(rb"tree\s+version=", start) or (start[:1] == b"{" and b'"tree_structure"' in content):
        raise UsageError(f"It is in LightGBM's own format. {_TO_ONNX}")
    if re.match(rb'\[\s*\{\s*"nodeid"|booster\[0\]', start):
        raise UsageError(
            "It is a dump of XGBoost's trees, which lacks their base score. Save it with `save_model`."
        )
    if start[:1] == b"{":
        from scorehouse.jobs.importing.boosters import read_booster

        return read_booster(start, config, options)
    return (
        read_graph(content, config, options)
        if is_onnx(content)
        else read_points(path, content, config, options)
    )


def _config_for(config: Config, outside: Outside) -> Config:
    names = list(outside.known)
    read = set(schema_for(config, names, {}).types)
    if config.target.column in read:
        raise UsageError(f"The model reads {config.target.column!r}, which is the target.")
    columns = dict(config.columns)
    for name, theirs in outside.reasons.items():
        # Our own words for a blank, taken as the table's, would stand for its special codes too.
        usual = for_missing(spelled_out(name), derived=columns[name].is_computed)
        given = theirs.model_dump(exclude_none=True, exclude={"missing"} if theirs.missing == usual else None)
        worded = given | config.reasons[name].model_dump(exclude_none=True)
        columns[name] = columns[name].model_copy(update={"reason": Reason(**worded), "missing_reason": None})
    own = config.model_copy(
        update={
            "columns": columns,
            "features": names,
            "exclude": [name for name in config.exclude if name not in names],
            "allow_protected": sorted({*config.allow_protected, *(read & set(config.protected))}),
            "allow_outcome": names,
        }
    )
    if barred := [name for name in names if name not in own.feature_names]:
        raise UsageError(
            f"The model reads {barred[0]!r}, which cannot be a feature ({why_barred(own, barred[0])}). "
            "Derive a number or a category from it under `columns`."
        )
    try:
        require_one_code_a_text(own.reasons)
    except ValueError as error:
        raise UsageError(f"With the table's reasons, {error}") from error
    return own


def _bins_of(card: Card) -> dict[str, Bins]:
    """A feature that has points only in pairs is measured on its bins in the first of them."""
    found: dict[str, Bins] = {}
    for term in sorted(card.terms, key=lambda term: not term.points.any()):
        for bins in term.bins:
            found.setdefault(bins.feature.name, bins)
    return found


def _in_population(data: TrainingData, config: Config) -> TrainingData:
    """With the bads weighted down to `population_bad_rate`, so that the model is judged on its own population."""
    if not config.population_bad_rate:
        return data
    rows = data.train.data
    odds = np.exp(logit(config.population_bad_rate) - logit(np.average(rows.bad, weights=rows.weights)))
    parts = {
        name: replace(
            each, data=replace(each.data, weights=each.data.weights * np.where(each.data.bad, odds, 1))
        )
        for name, each in data.parts.items()
    }
    return replace(data, train=parts["train"], holdout=parts.get("holdout", data.holdout))


def _require_right_way_round(scorer: Scorer, rows: TrainingSet) -> None:
    figures = ranking_metrics(rows.bad, outcomes_on(scorer, rows).pd, rows.weights, observations_in(rows))
    if figures["auc"] + 2 * figures["auc_error"] < 0.5:
        raise DataRefused(
            f"On the history the model's AUC is {figures['auc']:.3f}: it gives the goods the higher PDs. If its "
            "class 1 is the good one, say so with --bad-class 0. Otherwise check the config's `target`."
        )

"""New versions that keep their parent's fitted model."""

import logging
from dataclasses import replace
from datetime import UTC, date, datetime
from typing import Any

import pandas as pd

from credit_models.scoring.harm import Harm
from credit_models.scoring.names import readable_name
from credit_models.scoring.phrases import Phrases
from credit_models.scoring.policy import Policy
from credit_models.scoring.scorer import Scorer
from credit_models.validation.recalibration import calibration_slope, level_shift
from scorehouse.jobs.config.portfolio import Config
from scorehouse.jobs.engines.engine import Engine
from scorehouse.jobs.errors import DataRefused, UsageError
from scorehouse.jobs.training.differences import differences, policy_under, reworded
from scorehouse.jobs.training.idle_rules import warn_of_idle_rules
from scorehouse.jobs.training.reasons import reason_table
from scorehouse.jobs.training.remeasuring import remeasured
from scorehouse.jobs.training.rules import try_rules, with_rules
from scorehouse.jobs.warehouse.interface import ModelVersion, Run, Warehouse
from scorehouse.jobs.warehouse.manifest import Manifest
from scorehouse.jobs.warehouse.wording import wording_of

log = logging.getLogger(__name__)
# With fewer, the bad rate itself is uncertain by nearly half.
_FEWEST_OF_A_CLASS = 20
# A slope is worth a warning when it is this far from 1, and by this many errors.
_SLOPE_GAP, _SLOPE_ERRORS = 0.1, 2.58


def revise_version(engine: Engine, warehouse: Warehouse, config: Config, name: str) -> ModelVersion:
    """Under the config's present decision, rules, grades and wording."""
    parent = warehouse.models.load(name)
    manifest, changed, policy = parent.manifest, differences(config, parent), policy_under(config, parent)
    _require_fit(config, parent, policy, changed)
    if {"decision", "grades"} & set(changed):
        policy = replace(policy, by_score=True)
    with warehouse.run("revise") as run:
        try_rules(engine, config, run.scratch)
        warn_of_idle_rules(warehouse, config, parent)
        inputs = manifest.inputs
        own = inputs.only([*manifest.reasons, *inputs.sources(manifest.loss_if_default or "0")])
        manifest = with_rules(manifest.model_copy(update={"inputs": own, **_wording(config, parent)}), config)
        # A column that the earlier rules read too keeps the answers that the history showed it to have.
        answers = {name: words for name, words in inputs.meaningful.items() if name in manifest.inputs.types}
        manifest = manifest.model_copy(
            update={"inputs": manifest.inputs.model_copy(update={"meaningful": answers})}
        )
        note = f"Revised: {', '.join(changed) or 'nothing differed'}."
        return _register(warehouse, run, parent, manifest, replace(parent.scorer, policy=policy), note)


def _require_fit(config: Config, parent: ModelVersion, policy: Policy, changed: list[str]) -> None:
    name, states, frozen = parent.manifest.version, parent.manifest.states, parent.scorer.policy
    if len(policy.costs[0]) != len(states):
        raise UsageError(f"decision.costs: {name} needs a cost for each of {', '.join(states)}.")
    by_score = policy.cutoff not in (None, frozen.cutoff) or (
        "grades" in changed and 0 in (config.grades or {}).values()
    )
    if by_score and config.scaling.model_dump() != (scale := frozen.scaling.settings):
        raise UsageError(
            f"The config's cut-off or grades are scores on another scale than that of {name}, which a revision "
            f"keeps. Set `scaling` to {scale} and give them on that, or train again."
        )


def _wording(config: Config, parent: ModelVersion) -> dict[str, Any]:
    """The manifest's fields that change with it."""
    manifest = parent.manifest
    if not (changes := reworded(config, manifest)):
        return {}
    phrases, columns = {}, dict(manifest.settings.get("columns", {}))
    for feature in parent.scorer.model.features_:
        name, derived = feature.name, feature.name in manifest.inputs.computed
        phrases[name] = old = manifest.phrases.get(name) or Phrases.around(
            feature, readable_name(name), manifest.reasons[name], manifest.missing_reasons.get(name), derived
        )
        if name not in changes:
            continue
        before, now = changes[name]
        may_name = name not in manifest.rare_categories
        new = Phrases.of(feature, Harm(), now.text, now.missing, derived=derived, may_name=may_name)
        new = replace(new, code=now.code, missing_code=now.missing_code or now.code, safest=old.safest)
        # Which way a value hurts was learned from the training rows, which are not read again.
        learned = not (before.text or now.text)
        phrases[name] = replace(new, text=old.text, above=old.above, pivot=old.pivot) if learned else new
        columns[name] = columns.get(name, {}) | {
            "reason": now.model_dump(exclude_none=True),
            "missing_reason": None,
        }
    reasons = {name: each.text for name, each in phrases.items()}
    return {"phrases": phrases, "reasons": reasons, "settings": manifest.settings | {"columns": columns}}


def recalibrate_version(
    warehouse: Warehouse, run: Run, parent: ModelVersion, as_of: date, outcomes: pd.DataFrame
) -> ModelVersion:
    """`outcomes` are rows like those of `backtest_pds`, for the parent's PDs."""
    # No shift moves an account that was in default already.
    outcomes = outcomes[outcomes["mean_pd"] < 1]
    groups = [outcomes[name].to_numpy(float) for name in ("mean_pd", "accounts", "defaults")]
    predicted, accounts, defaults = groups[0] @ groups[1], groups[1].sum(), groups[2].sum()
    if min(defaults, accounts - defaults) < _FEWEST_OF_A_CLASS:
        raise DataRefused(
            f"The back-test of {as_of} has {defaults:,.0f} defaults among {accounts:,.0f} accounts. "
            f"Refitting PDs takes at least {_FEWEST_OF_A_CLASS} goods and as many bads."
        )
    slope, error = calibration_slope(*groups)
    if abs(slope - 1) > max(_SLOPE_GAP, _SLOPE_ERRORS * error):
        log.warning(
            "The calibration slope is %.2f, not 1. A recalibration corrects only the intercept, so the best and "
            "worst grades stay off. `scorehouse retrain` corrects both.",
            slope,
        )
    frozen = parent.scorer.policy
    policy = replace(frozen, log_odds_shift=frozen.log_odds_shift + level_shift(*groups))
    scorer = replace(parent.scorer, policy=policy)
    # A card of whole points has rounded the shift.
    shift = scorer.policy.log_odds_shift - frozen.log_odds_shift
    found = (
        f"{accounts:,.0f} accounts had a mean PD of {predicted / accounts:.2%} and a bad rate of "
        f"{defaults / accounts:.2%}"
    )
    if not shift:
        raise UsageError(f"{parent.manifest.version} needs no recalibration: on {as_of}, {found}.")
    note = f"Recalibrated to {as_of}, when {found}: {_moved(-shift * policy.scaling.factor)}."
    manifest = parent.manifest.model_copy(update={"recalibration": parent.manifest.recalibration + shift})
    return _register(warehouse, run, parent, manifest, scorer, note)


def _moved(points: float) -> str:
    if not (size := abs(round(points, 1))):
        return "the scores stay as they are"
    return f"every score {'rises' if points > 0 else 'falls'} by {size:g} point{'s' * (size != 1)}"


def _register(
    warehouse: Warehouse, run: Run, parent: ModelVersion, manifest: Manifest, scorer: Scorer, note: str
) -> ModelVersion:
    lineage = {"parent": parent.manifest.version, "revision": note, "created_at": datetime.now(UTC)}
    figures = remeasured(warehouse, parent, scorer.policy, manifest.recalibration)
    version = warehouse.models.register(manifest.model_copy(update=lineage | figures), scorer, run.scratch)
    name = version.manifest.version
    run.facts.update(model_version=name, message=f"From {parent.manifest.version}. {note}")
    run.write("model_reasons", reason_table(wording_of(version)).assign(model_version=name))
    return version

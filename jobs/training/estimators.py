"""Build an unfitted model, and a policy, from the config."""

import inspect
from typing import Any

import numpy as np
from pydantic import TypeAdapter, ValidationError
from scipy.special import logit

from credit_models.binning.rules import BinningRule, rule_for
from credit_models.estimator import CreditModel
from credit_models.kinds import KINDS, model_class
from credit_models.scoring.policy import DECISIONS, Policy, Scaling, cost_matrix, lowest_scores, master_scale
from scorehouse.jobs.config.portfolio import Config
from scorehouse.jobs.config.problems import problems_in
from scorehouse.jobs.config.section import nearest
from scorehouse.jobs.errors import UsageError
from scorehouse.jobs.training.ages import require_age_rule_holds
from scorehouse.jobs.warehouse.interface import Registry


def _feature_binning(config: Config) -> dict[str, dict[str, Any]]:
    by_feature = {}
    for name in config.feature_names:
        own = config.columns[name].model_dump(
            include={"method", "max_bins", "trend", "bins", "place", "labels"}, exclude_none=True
        )
        if own:
            by_feature[name] = own
    return by_feature


def binning_rules(config: Config) -> dict[str, BinningRule]:
    shared, by_feature = config.binning.model_dump(exclude_none=True), _feature_binning(config)
    return {name: rule_for(name, shared, by_feature) for name in config.feature_names}


def build_estimator(config: Config, kind: str, models: Registry | None = None) -> CreditModel:
    """The kind with its options from `models`, and with those settings of the columns that it takes."""
    if unknown := [name for name in [kind, *config.models] if name not in KINDS]:
        hint = nearest(unknown[0], KINDS)
        raise UsageError(f"There is no model kind {unknown[0]!r}.{hint} The kinds are {', '.join(KINDS)}.")
    if kind == "scorecard" and len(config.target.states) > 2:
        raise UsageError("The scorecard takes two states, and the target has three. Try `--model xgboost`.")
    require_age_rule_holds(config)
    estimator = model_class(kind)
    from_columns = {
        "binning": config.binning.model_dump(exclude_none=True),
        "feature_binning": _feature_binning(config),
        "force": [name for name, column in config.columns.items() if column.force],
    }
    if kind == "scorecard":
        from_columns["scaling"] = config.scaling.model_dump()
        _require_no_fill_of_placed_values(config)
    taken = inspect.signature(estimator).parameters
    # What these four say about a library user's columns, the features and their binning carry here.
    free = sorted(set(taken) - {"bins", "special_codes", "missing", "age_column", *from_columns})
    options = config.models.get(kind, {})
    checked: dict[str, Any] = {}
    if kind == "scorecard" and _relies_on_the_scale(config):
        checked["calibrate"] = models is not None and _has_curved_champion(config, models)
    for option, value in options.items():
        if option not in free:
            hint = nearest(option, free) or f" The options are {', '.join(free)}."
            raise UsageError(f"models.{kind}: unknown key {option!r}.{hint}")
        try:
            checked[option] = TypeAdapter(taken[option].annotation).validate_python(value)
        except ValidationError as error:
            raise UsageError(f"models.{kind}.{option}: {problems_in(error)}") from error
    model = estimator(**{name: value for name, value in from_columns.items() if name in taken}, **checked)
    if preparation := config.preparation.model_dump(mode="json", exclude_none=True):
        from credit_models.preparation.model import Prepared

        return Prepared(model, **preparation)
    return model


def _relies_on_the_scale(config: Config) -> bool:
    """These scores would mean other PDs if the scale were bent, or straightened."""
    by_score = config.decision.cutoff is not None or 0 in (config.grades or {}).values()
    return by_score or bool(config.scaling.model_fields_set)


def _has_curved_champion(config: Config, models: Registry) -> bool:
    return bool(models.versions() and models.champion_on(config.schedule.today).scorer.policy.scaling.curve)


def _require_no_fill_of_placed_values(config: Config) -> None:
    filled = config.preparation.impute and (config.preparation.impute_columns or config.feature_names)
    for name in set(filled or ()) & set(config.feature_names):
        if "missing" in (config.columns[name].place or {}):
            raise UsageError(
                f"columns.{name}.place puts missing values into a bin, but `preparation` fills them first. "
                "Remove one, or list only the other columns under `preparation.impute_columns`."
            )


def build_policy(config: Config, class_weights: np.ndarray, scaling: Scaling | None = None) -> Policy:
    """`class_weights` are the training part's, from which an oversampled bad rate is corrected.

    A `scaling` takes the place of the config's.
    """
    decision = config.decision
    simple = cost_matrix(len(class_weights), decision.cost_of_approving_bad, decision.cost_of_refusing_good)
    costs = decision.costs or dict(zip(DECISIONS, simple, strict=True))
    shift = 0.0
    if config.population_bad_rate:
        shift = float(
            logit(config.population_bad_rate) - logit(class_weights[1:].sum() / class_weights.sum())
        )
    scaling = scaling or Scaling(**config.scaling.model_dump())
    return Policy(
        scaling=scaling,
        grades=master_scale(config.grades, scaling),
        costs=list(costs.values()),
        actions=list(costs),
        cutoff=decision.cutoff,
        log_odds_shift=shift,
        lowest_scores=lowest_scores(config.grades),
    )

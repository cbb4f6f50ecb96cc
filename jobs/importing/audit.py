"""What training would have refused or changed in an imported model. It is reported, and never imposed."""

from collections.abc import Iterator

import numpy as np

from credit_models.age import is_elderly, require_ages, reveals_age
from credit_models.errors import DataError
from credit_models.features import ELDERLY_FROM, Feature
from credit_models.leakage import outcome_suspects
from credit_models.safeguards.stand_ins import with_each
from credit_models.scoring.scorer import Scorer
from credit_models.training_set import TrainingSet
from scorehouse.jobs.config.portfolio import Config
from scorehouse.jobs.config.schema import schema_for
from scorehouse.jobs.importing.outside import listed
from scorehouse.jobs.training.ages import age_features

_ELDERLY_ROWS, _YOUNGER_AGES = 1000, 60


def concerns(config: Config, scorer: Scorer, training: TrainingSet) -> Iterator[str]:
    """`config` is the user's own, and `training` has the model's features."""
    names, ages = [feature.name for feature in training.features], age_features(config)
    sources = {name: set(schema_for(config, [name], {}).types) for name in names}
    for position, feature in enumerate(training.features):
        if feature.name in ages:
            yield from _age_rule(scorer, training.values, feature, position)
        elif config.age_rule and any(each in ages or reveals_age(each) for each in sources[feature.name]):
            yield f"{feature.name} seems to give an age, so it may count against those of {ELDERLY_FROM} and over."
    if protected := sorted(config.barred & set().union(*sources.values())):
        yield f"The model reads {listed(protected)}, which is protected and not under `allow_protected`."
    if excluded := [name for name in names if name in config.exclude]:
        yield f"The model reads {listed(excluded)}, which the config excludes."
    for name, evidence in outcome_suspects(training, config.allow_outcome).items():
        yield f"{name} looks as if it records the outcome, which would flatter every figure here: {evidence}"
    if ruled := [name for name in names if config.columns[name].missing]:
        yield f"The config's `missing` rule for {listed(ruled)} is not applied: the model has its own way."
    if config.preparation.model_dump(exclude_none=True):
        yield "The config's `preparation` is not applied."


def _age_rule(scorer: Scorer, values: np.ndarray, feature: Feature, position: int) -> Iterator[str]:
    """Each elderly applicant is scored again at the history's younger ages."""
    column = values[:, position]
    try:
        require_ages(feature, column)
    except DataError:
        yield f"The age rule could not be checked, since {feature.name} holds neither years nor bands of them."
        return
    old = is_elderly(feature, column)
    younger, rows = np.unique(column[feature.is_ordinary(column) & ~old]), values[old][:_ELDERLY_ROWS]
    if not len(rows) or not len(younger):
        return
    younger = younger[np.linspace(0, len(younger) - 1, min(len(younger), _YOUNGER_AGES)).astype(int)]
    best = scorer.outcomes(with_each(rows, position, younger)).score.reshape(-1, len(rows)).max(axis=0)
    if (lost := best - scorer.outcomes(np.asfortranarray(rows)).score).max() > 0:
        yield (
            f"It breaks the age rule: of {len(rows):,} applicants of {ELDERLY_FROM} and over, {np.mean(lost > 0):.0%} "
            f"would score more at a younger {feature.name}, by up to {lost.max()} points."
        )

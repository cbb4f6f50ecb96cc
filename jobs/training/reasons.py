"""The wording that a version freezes, and its table."""

from collections.abc import Collection, Mapping
from dataclasses import replace

import pandas as pd

from credit_models.scorecard.reasons import harm_in
from credit_models.scoring.harm import Harm, harms_in
from credit_models.scoring.phrases import Phrases, may_be_no_time
from credit_models.scoring.scorer import Scorer
from credit_models.scoring.wording import Wording
from credit_models.training_set import TrainingSet
from scorehouse.jobs.config.portfolio import Config


def phrases_for(
    config: Config, scorer: Scorer, training: TrainingSet, rare: Mapping[str, Collection[int]]
) -> dict[str, Phrases]:
    features, reasons = scorer.model.features_, config.reasons
    harms, values = [Harm()] * len(features), training.select(features).values
    if card := scorer.card:
        harms = [harm_in(card, each.name) for each in features]
    elif any(not each.categorical and not reasons[each.name].text for each in features):
        harms = harms_in(scorer.model, values, [each.bins for each in scorer.baseline])
    phrases = {}
    for feature, harm, column in zip(features, harms, values.T, strict=True):
        given, derived = reasons[feature.name], config.columns[feature.name].is_computed
        # A card's bins follow the trend. In other kinds, even a count of 0 may seem to add risk.
        trend = None if card else config.columns[feature.name].trend
        ends = {"ascending": column.min(), "descending": column.max()}
        safest = float(ends[trend]) if trend in ends and feature.is_ordinary(column).all() else None
        worded = Phrases.of(
            feature,
            harm.following(trend),
            given.text,
            given.missing,
            derived=derived,
            may_name=not rare.get(feature.name),
            literal=may_be_no_time(column[feature.is_ordinary(column)]),
        )
        phrases[feature.name] = replace(
            worded, code=given.code, missing_code=given.missing_code or given.code, safest=safest
        )
    return phrases


def reason_table(wording: Wording) -> pd.DataFrame:
    """The rows of `model_reasons`: one for each text, so that joining it to `scores` repeats no account."""
    uses: list[dict[str, list[str]]] = [{} for _ in wording.texts]
    for worded in wording.features:
        for case, text in worded.cases().items():
            uses[text].setdefault(worded.feature.name, []).append(case)
    for name, (held, unknown) in wording.rules.items():
        for text, case in {unknown: "it cannot be checked", held: "it holds"}.items():
            uses[text][f"rule {name}"] = [case]
    given_for = ["; ".join(f"{name}: {', '.join(cases)}" for name, cases in each.items()) for each in uses]
    return pd.DataFrame({"reason": wording.texts, "code": wording.codes, "given_for": given_for})

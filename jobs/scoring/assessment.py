"""One account's published score on a date, feature by feature."""

import logging
import math
from dataclasses import dataclass
from datetime import date
from typing import Any

import numpy as np
import pandas as pd

from credit_models.binning.bins import Bins, number_label
from credit_models.features import Feature, encode_columns
from credit_models.preparation.model import Prepared
from credit_models.scoring.reasons import NO_REASON, REASON_COUNT
from credit_models.scoring.rules import HELD_FLAG, UNKNOWN_FLAG, Rule
from credit_models.scoring.scorer import Scorer
from scorehouse.jobs.warehouse.interface import ModelVersion, Warehouse
from scorehouse.jobs.warehouse.tables import input_column
from scorehouse.jobs.warehouse.wording import wording_of

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Assessment:
    """An account on one date. `published` is its row of `scores`.

    `features` has a row per feature, most adverse first, or is None once the inputs have expired. Its columns
    are `value`, `bin`, `contribution` (log-odds against the average applicant), `reason` and a scorecard's `points`.
    A card's pairs follow, with no `contribution`: theirs is shared between their features.
    `reasons` are distinct and worded for the values held, even where the published ones were not. `codes` has the
    code of each text that has one.
    """

    as_of: date
    version: ModelVersion
    published: dict[str, Any]
    inputs: dict[str, Any] | None
    features: pd.DataFrame | None
    base_points: float | None
    reasons: list[str]

    @property
    def in_default(self) -> bool:
        """No model gives a PD of 1."""
        return bool(self.published["pd"] == 1)

    @property
    def codes(self) -> dict[str, str]:
        wording = wording_of(self.version)
        return {text: code for text, code in zip(wording.texts, wording.codes, strict=True) if code}

    @property
    def rulings(self) -> list[tuple[Rule, bool, dict[str, Any]]]:
        """The rule that could not be checked and the one that held, with which it is and the values that it read."""
        manifest, inputs = self.version.manifest, self.inputs or {}
        return [
            (
                rule,
                held,
                {name: inputs[input_column(name)] for name in manifest.inputs.sources(rule.when) if inputs},
            )
            for rule, held in _flagged_rules(self.version, self.published)
        ]


def published_reasons(published: dict[str, Any]) -> list[str]:
    return list(filter(None, (published[f"reason_{rank}"] for rank in range(1, REASON_COUNT + 1))))


def _flagged_rules(version: ModelVersion, published: dict[str, Any]) -> list[tuple[Rule, bool]]:
    flags = (published["flags"] or "").split(";")
    return [
        (rule, flag == HELD_FLAG)
        for rule in version.manifest.rules
        for flag in (UNKNOWN_FLAG, HELD_FLAG)
        if f"{flag}:{rule.name}" in flags
    ]


def encoded_inputs(scorer: Scorer, inputs: dict[str, Any]) -> np.ndarray:
    features = scorer.model.features_
    columns = [pd.Series([inputs[input_column(each.name)]], dtype=object) for each in features]
    return encode_columns(features, columns, 1)


def assess(
    warehouse: Warehouse, as_of: date, published: dict[str, Any], inputs: dict[str, Any] | None
) -> Assessment:
    version = warehouse.models.load(published["model_version"])
    if inputs is None:
        distinct = list(dict.fromkeys(published_reasons(published)))
        return Assessment(as_of, version, published, None, None, None, distinct)
    scorer = version.scorer
    values, names = encoded_inputs(scorer, inputs), [feature.name for feature in scorer.model.features_]
    wording = wording_of(version)
    outcomes, ranks, _ = scorer.explained_outcomes(values, wording)
    again = outcomes.pd[0]
    if not (math.isclose(again, published["pd"], rel_tol=1e-6) or published["pd"] == 1):
        log.warning(
            "%s now gives these inputs a PD of %.6f, not the %.6f published for %s. Its files may have been edited.",
            *(version.manifest.version, again, published["pd"], as_of),
        )
    table = _feature_table(scorer, inputs, values).join(
        pd.Series(wording.texts_for(values[0]), names, name="reason")
    )
    base_points = scorer.card.base if scorer.card else None
    table = table.sort_values("contribution", ascending=False, kind="stable")
    reasons = [wording.texts[each] for each in ranks[0] if each != NO_REASON]
    of_rules = {
        wording.texts[wording.rules[rule.name][not held]] for rule, held in _flagged_rules(version, published)
    }
    if published["reason_1"] in of_rules:
        reasons = list(dict.fromkeys([published["reason_1"], *reasons]))[:REASON_COUNT]
    return Assessment(as_of, version, published, inputs, table, base_points, reasons)


def _feature_table(scorer: Scorer, inputs: dict[str, Any], values: np.ndarray) -> pd.DataFrame:
    model, card, used = scorer.model, scorer.card, values[0].copy()
    if isinstance(model, Prepared):
        used[: len(model.model_.features_)] = model.model_inputs(values)[0]
    in_pairs = [bins for term in (card.pairs if card else ()) for bins in term.bins]
    # Other kinds have no bins of their own to show, so theirs are those that drift is measured on.
    rows = {
        feature.name: {
            "value": _shown(feature, inputs[input_column(feature.name)], value, [counts.bins, *in_pairs]),
            "bin": counts.bins.labels[counts.bins.assign(np.array([value]))[0]],
            **({"points": 0.0} if card else {}),
            "contribution": float(contribution),
        }
        for feature, value, counts, contribution in zip(
            model.features_, used, scorer.baseline, model.risk_contributions(values)[0], strict=True
        )
    }
    for term, (cell,) in zip(card.terms, card.cells(used[None, :]), strict=True) if card else ():
        value = " & ".join(str(rows[feature.name]["value"]) for feature in term.features)
        rows.setdefault(term.name, {}).update(value=value, bin=term.labels[cell], points=term.points[cell])
    return pd.DataFrame.from_dict(rows, orient="index").rename_axis("feature")


def _shown(feature: Feature, value: Any, used: float, bins: list[Bins]) -> str:
    if value is not None:
        return (
            str(value)
            if feature.categorical
            else _shortened(value, [each for each in bins if each.feature.name == feature.name])
        )
    if np.isnan(used):
        return "(missing)"
    return f"(missing; filled with {feature.categories[int(used)] if feature.categorical else number_label(used)})"


def _shortened(number: float, bins: list[Bins]) -> str:
    """To six digits, or to the unit, unless the shorter number lies in another bin."""
    short = float(f"{number:.0f}" if abs(number) >= 1e5 else f"{number:.6g}")
    places = (each.assign(np.array([number, short])) for each in bins)
    return number_label(short if all(own == other for own, other in places) else number)

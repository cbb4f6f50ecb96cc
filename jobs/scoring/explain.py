"""One account's score on a date, feature by feature, and what changed since the date before."""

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
from scorehouse.jobs.config.expressions import name_key
from scorehouse.jobs.errors import UsageError
from scorehouse.jobs.warehouse.interface import ModelVersion, Warehouse, run_record
from scorehouse.jobs.warehouse.tables import input_column
from scorehouse.jobs.warehouse.wording import wording_of

log = logging.getLogger(__name__)
_STAND_IN_KEYS = {"unnamed": "its file's unnamed first column", "position": "a row's position in its file"}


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
        return _is_in_default(self.version, self.published)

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


@dataclass(frozen=True)
class Change:
    """`features` has the rows that differ, largest move first, with `_before` and `_now` columns and `change`.

    Across a change of model, `points_from_model` is the part of the move that the model made, if it is known.
    """

    before: Assessment
    features: pd.DataFrame | None
    points_from_model: int | None


@dataclass(frozen=True)
class Explanation:
    """A rejected account has `rejects` and no `now`. Without a `change`, `note` says why."""

    account_id: str
    as_of: date
    now: Assessment | None
    rejects: list[dict[str, Any]]
    change: Change | None = None
    note: str = ""


def explain_account(warehouse: Warehouse, account_id: str, as_of: date) -> Explanation:
    rows = warehouse.account_rows(as_of, account_id)
    if rows.score is None:
        if not rows.rejects:
            raise UsageError(
                f"There is no account {account_id!r} on {as_of}, scored or rejected. "
                "Ids are text, so letter case and leading zeros count."
            )
        return Explanation(account_id, as_of, None, rows.rejects)
    now = _assess(warehouse, as_of, rows.score, rows.inputs)
    change = _change(warehouse, account_id, now)
    if isinstance(change, str):
        return Explanation(account_id, as_of, now, [], note=change)
    return Explanation(account_id, as_of, now, [], change)


def published_reasons(published: dict[str, Any]) -> list[str]:
    return list(filter(None, (published[f"reason_{rank}"] for rank in range(1, REASON_COUNT + 1))))


def _is_in_default(version: ModelVersion, published: dict[str, Any]) -> bool:
    """No model gives a PD of 1."""
    return published["pd"] == 1 and any(rule.in_default for rule in version.manifest.rules)


def _flagged_rules(version: ModelVersion, published: dict[str, Any]) -> list[tuple[Rule, bool]]:
    flags = (published["flags"] or "").split(";")
    return [
        (rule, flag == HELD_FLAG)
        for rule in version.manifest.rules
        for flag in (UNKNOWN_FLAG, HELD_FLAG)
        if f"{flag}:{rule.name}" in flags
    ]


def _encoded(scorer: Scorer, inputs: dict[str, Any]) -> np.ndarray:
    features = scorer.model.features_
    columns = [pd.Series([inputs[input_column(each.name)]], dtype=object) for each in features]
    return encode_columns(features, columns, 1)


def _assess(
    warehouse: Warehouse, as_of: date, published: dict[str, Any], inputs: dict[str, Any] | None
) -> Assessment:
    version = warehouse.models.load(published["model_version"])
    if inputs is None:
        distinct = list(dict.fromkeys(published_reasons(published)))
        return Assessment(as_of, version, published, None, None, None, distinct)
    scorer = version.scorer
    values, names = _encoded(scorer, inputs), [feature.name for feature in scorer.model.features_]
    wording = wording_of(version)
    outcomes, ranks, _ = scorer.explained_outcomes(values, wording)
    again = outcomes.pd[0]
    if not (math.isclose(again, published["pd"], rel_tol=1e-6) or _is_in_default(version, published)):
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


def _change(warehouse: Warehouse, account_id: str, now: Assessment) -> Change | str:
    """The change since the nearest earlier date, or why there is none to give."""
    earlier = max((each for each in warehouse.dates() if each < now.as_of), default=None)
    if earlier is None:
        return "No earlier date is published."
    rows = warehouse.account_rows(earlier, account_id)
    for as_of, run_id in ((now.as_of, now.published["run_id"]), (earlier, rows.run_id)):
        kind = run_record(warehouse, run_id).get("key_kind")
        if kind in _STAND_IN_KEYS:
            return (
                f"No comparison with {earlier}: on {as_of}, account_id is {_STAND_IN_KEYS[kind]}, which does not "
                "identify a person across dates. Set `key` in the config and train again."
            )
    if rows.score is None:
        fate = f"was rejected ({rows.rejects[0]['cause']})" if rows.rejects else "was not in the portfolio"
        return f"On {earlier}, the nearest earlier date, this account {fate}."
    before = _assess(warehouse, earlier, rows.score, rows.inputs)
    old_key, new_key = (each.version.manifest.inputs.key for each in (before, now))
    if not old_key or not new_key or name_key(old_key) != name_key(new_key):
        return (
            f"No comparison with {earlier}: its key was {old_key or 'unnamed'} and this date's is "
            f"{new_key or 'unnamed'}, so one id may be two people."
        )
    return Change(before, _differences(before, now), _points_from_model(before, now))


def _differences(before: Assessment, now: Assessment) -> pd.DataFrame | None:
    if before.features is None or now.features is None:
        return None
    columns = ["value", "contribution"]
    both = before.features[columns].join(
        now.features[columns], how="outer", lsuffix="_before", rsuffix="_now"
    )
    both["change"] = both["contribution_now"].fillna(0) - both["contribution_before"].fillna(0)
    if before.version == now.version and "points" in now.features:
        both["points"] = now.features["points"] - before.features["points"]
    moved = both[(both["value_before"] != both["value_now"]) | (both["change"].abs() > 1e-9)]
    if "points" in moved:
        # A pair's values are its features', so it is news only if its points moved.
        moved = moved[moved["contribution_now"].notna() | (moved["points"] != 0)]
    return moved.sort_values(
        "points" if "points" in moved else "change", key=abs, ascending=False, kind="stable"
    )


def _points_from_model(before: Assessment, now: Assessment) -> int | None:
    """Both models' scores for the same inputs, where either date kept all that the other's model reads."""
    if before.version == now.version or before.in_default or now.in_default:
        return None
    for known, other, sign in ((now, before, 1), (before, now, -1)):
        scorer, own, needed = (
            other.version.scorer,
            known.version.manifest.inputs,
            other.version.manifest.inputs,
        )
        kept = {feature.name for feature in known.version.scorer.model.features_}
        names = [feature.name for feature in scorer.model.features_]
        alike = all(
            name in kept
            and (own.types[name], own.definitions.get(name))
            == (needed.types[name], needed.definitions.get(name))
            for name in names
        )
        if known.inputs is not None and alike and own.missing_values == needed.missing_values:
            return sign * (
                known.published["score"] - int(scorer.outcomes(_encoded(scorer, known.inputs)).score[0])
            )
    return None

"""A scorecard's points, for people."""

from itertools import product
from typing import Any, Literal

import numpy as np
import pandas as pd

from credit_models.binning.bins import Bins
from credit_models.binning.labels import end_under
from credit_models.scorecard.card import Card, Term
from credit_models.scoring.curves import CURVE_HEADING, curve_text
from credit_models.scoring.policy import PD_FLOOR, Policy
from credit_models.scoring.wording import Wording
from scorehouse.jobs.export.card import AppliedCard
from scorehouse.jobs.export.spreadsheets import csv_text, xlsx_bytes
from scorehouse.jobs.warehouse.interface import ModelVersion
from scorehouse.jobs.warehouse.wording import wording_of

_ENDS = ("low", "low_included", "high", "high_included")
_BY_SCALE = "1 / (1 + base_odds * 2 ^ ((points - base_score) / pdo)),"
_BY_CURVE = (
    "1 / (1 + odds), with the odds of the sheet Curve. Their logarithm runs straight between its scores, and past its "
    "ends pdo points double them. It is"
)
_RULED = (
    " But the first rule that holds decides instead. Where a rule that would not approve cannot be checked, for want"
    " of a value, an approval becomes refer."
)


def points_csv(version: ModelVersion) -> str:
    return csv_text(_points(version))


def points_xlsx(version: ModelVersion) -> bytes:
    """What it takes to score by hand comes first in the sheet of points; the evidence follows."""
    applied, points = AppliedCard.of(version), _points(version)
    first = ["feature", "bin", "points", "reason_code", "reason", "note"]
    # Beside a bin that can never count against anyone, a reason would mislead.
    paired = {feature.name for term in applied.card.pairs for feature in term.features}
    averages = {term.name: term.mean_points for term in applied.card.terms if term.name not in paired}
    harmless = points["points"].astype(float) >= points["feature"].map(averages)
    points.loc[harmless, ["reason", "reason_code"]] = None
    points = points[[*first, *points.columns.drop(first)]].join(_bounds(applied.card))
    if points["reason_code"].isna().all():
        points = points.drop(columns="reason_code")
    sheets, policy = {"Points": points, "Grades": _grades(applied.scorer.policy)}, applied.scorer.policy
    if policy.score_ranges("decision"):
        sheets["Decisions"] = _ranges(policy, "decision")
    if rules := version.manifest.rules:
        sheets["Rules"] = pd.DataFrame(map(vars, rules)).drop(columns="in_default").dropna(axis=1, how="all")
    if policy.scaling.curve:
        curve = pd.DataFrame(policy.scaling.curve, columns=["score", "odds"])
        sheets["Curve"] = curve.assign(pd=1 / (1 + curve["odds"]))
    if applied.card.whole:
        sheets["Scores"] = _scores(applied)
    return xlsx_bytes(sheets | {"About": _about(version, applied)}, sections="feature")


def _points(version: ModelVersion) -> pd.DataFrame:
    applied, wording = AppliedCard.of(version), wording_of(version)
    card = applied.card
    places = [
        at
        for term, own in zip(card.terms, card.positions, strict=True)
        for at in reasons_by_cell(term, own, wording)
    ]
    table = applied.points_table().assign(
        reason=[None, *(wording.texts[at] for at in places)],
        reason_code=[None, *(wording.codes[at] for at in places)],
    )
    if card.scaling.curve:
        table.loc[0, "definition"] = f"{CURVE_HEADING}: {curve_text(card.scaling)}"
    # Later columns go last, for those who read the file by position.
    table = table[[*table.columns.drop(["definition", "reason_code"]), "definition", "reason_code"]]
    # No number is unseen, and a row for it would only puzzle.
    return table[np.concatenate([[True], *map(_reachable, card.terms)])]


def _bounds(card: Card) -> pd.DataFrame:
    """For each row of the card's table, the ends of its range as numbers. A pair's second feature has its own."""
    rows: list[dict[str, Any]] = [{}]
    for term in card.terms:
        for sides in product(*map(_ends, term.bins)):
            marked = zip(("", "_2"), sides, strict=False)
            rows.append({f"{name}{mark}": value for mark, side in marked for name, value in side.items()})
    names = [f"{name}{mark}" for mark in ("", "_2")[: 1 + bool(card.pairs)] for name in _ENDS]
    return pd.DataFrame(rows, columns=names)


def _ends(bins: Bins) -> list[dict[str, Any]]:
    if bins.feature.categorical:
        return [{}] * len(bins)
    lows, highs = [dict[str, Any]()], []
    for cut in bins.cuts:
        end, held = (cut, True) if (under := end_under(cut)) is None else (under, False)
        highs.append({"high": end, "high_included": held})
        lows.append({"low": end, "low_included": not held})
    codes = [dict(zip(_ENDS, (code, True, code, True), strict=True)) for code in bins.feature.special_codes]
    return [{}, *codes, *(low | high for low, high in zip(lows, [*highs, {}], strict=True)), {}]


def _reachable(term: Term) -> np.ndarray:
    sides = [(np.arange(len(bins)) != bins.unseen) | bins.feature.categorical for bins in term.bins]
    return np.all(np.meshgrid(*sides, indexing="ij"), axis=0).ravel()


def reasons_by_cell(term: Term, positions: list[int], wording: Wording) -> list[int]:
    """Each cell's place in the texts. In a pair, it is that of the feature which bears more of the shortfall."""
    sides = np.meshgrid(*map(wording.by_bin, positions, term.bins), indexing="ij")
    return np.choose(np.argmax(term.shortfalls, axis=0), [side.ravel() for side in sides]).tolist()


def _scores(applied: AppliedCard) -> pd.DataFrame:
    """What each total that the card can give stands for, highest first."""
    policy, (low, high) = applied.scorer.policy, applied.card.extremes
    points = np.arange(int(high), int(low) - 1, -1)
    score, default = (
        points.clip(*applied.score_limits),
        policy.scaling.pd(points).clip(PD_FLOOR, 1 - PD_FLOOR),
    )
    decision = policy.decide(np.column_stack([1 - default, default]), score)
    return pd.DataFrame(
        {
            "points": points,
            "score": score,
            "pd": default,
            "grade": np.array(list(policy.grades))[policy.grade(default, score)],
            "decision": np.array(policy.actions)[decision],
        }
    )


def _ranges(policy: Policy, of: Literal["grade", "decision"]) -> pd.DataFrame:
    rows = [(name, *ends) for name, ends in policy.score_ranges(of).items()]
    return pd.DataFrame(rows, columns=[of, "lowest_score", "highest_score"])


def _grades(policy: Policy) -> pd.DataFrame:
    grades = pd.DataFrame(list(policy.grades.items()), columns=["grade", "highest_pd"])
    if policy.by_score:
        return grades.merge(_ranges(policy, "grade"), how="left")
    # These grades go by the unrounded PD, so the score on a limit belongs to both its neighbours.
    ends = policy.scaling.score(np.clip([0, *policy.grades.values()], PD_FLOOR, 1 - PD_FLOOR))
    return grades.assign(lowest_score=ends[1:], highest_score=ends[:-1])


def _about(version: ModelVersion, applied: AppliedCard) -> pd.DataFrame:
    manifest, policy, scaling = version.manifest, version.scorer.policy, version.scorer.policy.scaling
    cutoff = policy.lowest_approved()
    kept = "kept from {} to {}".format(*applied.score_limits)
    facts = {
        "version": manifest.version,
        "trained": f"{manifest.created_at:%Y-%m-%d %H:%M} UTC",
        "points": "The base points, plus the points of one bin for each feature"
        + (", and of one row for each pair of features." if applied.card.pairs else "."),
        "bins": "The columns low to high_included give a range's ends. A special code goes before any range. "
        "A percentage is a fraction: 83.7% is 0.837.",
        "categories": "They match in any letter case. One that is in no bin is unseen.",
        "pd": f"{_BY_CURVE if scaling.curve else _BY_SCALE} kept {PD_FLOOR:f} from 0 and 1.",
        "score": f"The points, {kept}."
        if applied.card.whole
        else f"The points, rounded with halves up, and {kept}.",
        "grade": "That of the score."
        if version.scorer.policy.by_score
        else "That of the unrounded pd, so the score at the end of a range can have either grade.",
        "cut-off": "No one score settles who is approved." if cutoff is None else cutoff,
        "decision": "That of the score, which is approved from the cut-off up."
        + (_RULED if manifest.rules else ""),
        **{
            f"rule: {rule.name}": "Wherever it holds, the pd is 1, the score 0 and the grade the worst."
            for rule in manifest.rules
            if rule.in_default
        },
        **scaling.settings,
        **{f"derived: {name}": expression for name, expression in manifest.formulas.items()},
    }
    return pd.DataFrame(list(facts.items()), columns=["item", "value"])

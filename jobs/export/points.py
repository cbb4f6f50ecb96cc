"""A scorecard's points, for people."""

from typing import Literal

import numpy as np
import pandas as pd

from credit_models.scorecard.card import Term
from credit_models.scoring.policy import PD_FLOOR, Policy
from credit_models.scoring.wording import Wording
from scorehouse.jobs.export.card import AppliedCard
from scorehouse.jobs.export.spreadsheets import csv_text, xlsx_bytes
from scorehouse.jobs.warehouse.interface import ModelVersion
from scorehouse.jobs.warehouse.wording import wording_of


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
    points = points[[*first, *points.columns.drop(first)]]
    if points["reason_code"].isna().all():
        points = points.drop(columns="reason_code")
    sheets, policy = {"Points": points, "Grades": _grades(applied.scorer.policy)}, applied.scorer.policy
    if policy.score_ranges("decision"):
        sheets["Decisions"] = _ranges(policy, "decision")
    if applied.card.whole:
        sheets["Scores"] = _scores(applied)
    return xlsx_bytes(sheets | {"About": _about(version, applied)}, sections="feature")


def _points(version: ModelVersion) -> pd.DataFrame:
    applied, wording = AppliedCard.of(version), wording_of(version)
    card = applied.card
    places = [
        at
        for term, own in zip(card.terms, card.positions, strict=True)
        for at in _reasons(term, own, wording)
    ]
    table = applied.points_table().assign(
        reason=[None, *(wording.texts[at] for at in places)],
        reason_code=[None, *(wording.codes[at] for at in places)],
    )
    # Later columns go last, for those who read the file by position.
    table = table[[*table.columns.drop(["definition", "reason_code"]), "definition", "reason_code"]]
    # No number is unseen, and a row for it would only puzzle.
    return table[np.concatenate([[True], *map(_reachable, card.terms)])]


def _reachable(term: Term) -> np.ndarray:
    sides = [(np.arange(len(bins)) != bins.unseen) | bins.feature.categorical for bins in term.bins]
    return np.all(np.meshgrid(*sides, indexing="ij"), axis=0).ravel()


def _reasons(term: Term, positions: list[int], wording: Wording) -> list[int]:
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
    manifest, scaling = version.manifest, version.scorer.policy.scaling
    kept = "kept from {} to {}".format(*applied.score_limits)
    facts = {
        "version": manifest.version,
        "trained": f"{manifest.created_at:%Y-%m-%d %H:%M} UTC",
        "points": "The base points, plus the points of one bin for each feature"
        + (", and of one row for each pair of features." if applied.card.pairs else "."),
        "bins": "A range holds its upper end, and a fraction between two ranges goes to the higher.",
        "categories": "They match in any letter case. One that is in no bin is unseen.",
        "pd": f"1 / (1 + base_odds * 2 ^ ((points - base_score) / pdo)), kept {PD_FLOOR:f} from 0 and 1.",
        "score": f"The points, {kept}."
        if applied.card.whole
        else f"The points, rounded with halves up, and {kept}.",
        "grade": "That of the score."
        if version.scorer.policy.by_score
        else "That of the unrounded pd, so the score at the end of a range can have either grade.",
        **vars(scaling),
        **{f"derived: {name}": expression for name, expression in manifest.inputs.derived.items()},
    }
    return pd.DataFrame(list(facts.items()), columns=["item", "value"])

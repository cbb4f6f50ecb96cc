"""A scorecard's points, for people."""

from typing import Literal

import numpy as np
import pandas as pd

from credit_models.binning.bins import MISSING_BIN
from credit_models.scoring.policy import PD_FLOOR, Policy
from scorehouse.jobs.export.card import Card
from scorehouse.jobs.export.spreadsheets import csv_text, xlsx_bytes
from scorehouse.jobs.warehouse.interface import ModelVersion
from scorehouse.jobs.warehouse.wording import wording_of


def points_csv(version: ModelVersion) -> str:
    return csv_text(_points(version))


def points_xlsx(version: ModelVersion) -> bytes:
    policy = version.scorer.policy
    sheets = {"Points": _points(version), "Grades": _grades(policy)}
    if policy.score_ranges("decision"):
        sheets["Decisions"] = _ranges(policy, "decision")
    return xlsx_bytes(sheets | {"About": _about(version)})


def _points(version: ModelVersion) -> pd.DataFrame:
    card, wording = Card.of(version), wording_of(version)
    reasons: list[str | None] = [None]
    for each, worded in zip(card.characteristics, wording.features, strict=False):
        by_bin = [worded.stand_in] * len(each.bins)
        by_bin[MISSING_BIN] = worded.missing
        by_bin[each.bins.ordinary] = [worded.ordinary] * len(by_bin[each.bins.ordinary])
        reasons += (wording.texts[text] for text in by_bin)
    return card.points_table().assign(reason=reasons)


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


def _about(version: ModelVersion) -> pd.DataFrame:
    manifest, scaling = version.manifest, version.scorer.policy.scaling
    facts = {
        "version": manifest.version,
        "trained": f"{manifest.created_at:%Y-%m-%d %H:%M} UTC",
        "points": "The base points, plus the points of one bin for each feature.",
        "bins": "(low, high] holds its upper end. Categories match in any letter case.",
        "pd": f"1 / (1 + base_odds * 2 ^ ((points - base_score) / pdo)), kept {PD_FLOOR:f} from 0 and 1.",
        "score": "The points of that pd, rounded with halves up, and kept from 0 to 999.",
        "grade": "That of the score."
        if version.scorer.policy.by_score
        else "That of the unrounded pd, so the score at the end of a range can have either grade.",
        **vars(scaling),
        **{f"derived: {name}": expression for name, expression in manifest.inputs.derived.items()},
    }
    return pd.DataFrame(list(facts.items()), columns=["item", "value"])

"""A scorecard's points, for people."""

import pandas as pd

from credit_models.scoring.policy import PD_FLOOR
from jobs.export.card import Card
from jobs.export.spreadsheets import csv_text, xlsx_bytes
from jobs.warehouse.registry import ModelVersion


def points_csv(version: ModelVersion) -> str:
    return csv_text(_points(version))


def points_xlsx(version: ModelVersion) -> bytes:
    grades = pd.DataFrame(list(version.scorer.policy.grades.items()), columns=["grade", "highest_pd"])
    return xlsx_bytes({"Points": _points(version), "Grades": grades, "About": _about(version)})


def _points(version: ModelVersion) -> pd.DataFrame:
    table = Card.of(version).points_table()
    return table.assign(reason=table["feature"].map(version.manifest.reasons))


def _about(version: ModelVersion) -> pd.DataFrame:
    manifest, scaling = version.manifest, version.scorer.policy.scaling
    facts = {
        "version": manifest.version,
        "trained": f"{manifest.created_at:%Y-%m-%d %H:%M} UTC",
        "points": "The base points, plus the points of one bin for each feature.",
        "bins": "(low, high] holds its upper end. Categories match in any letter case.",
        "pd": f"1 / (1 + base_odds * 2 ^ ((points - base_score) / pdo)), kept {PD_FLOOR:f} from 0 and 1.",
        "score": "The points of that pd, rounded with halves up, and kept from 0 to 999.",
        **vars(scaling),
        **{f"derived: {name}": expression for name, expression in manifest.inputs.derived.items()},
    }
    return pd.DataFrame(list(facts.items()), columns=["item", "value"])

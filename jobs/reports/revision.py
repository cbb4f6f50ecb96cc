"""The page of a version that keeps its parent's fitted model."""

from itertools import pairwise
from typing import Any

import pandas as pd

from scorehouse.jobs.config.portfolio import Config
from scorehouse.jobs.reports.card import CardSheet, rule_table, score_bands
from scorehouse.jobs.reports.changes import changes_between
from scorehouse.jobs.reports.page import publish_page
from scorehouse.jobs.storage.location import Location
from scorehouse.jobs.training.reasons import reason_table
from scorehouse.jobs.warehouse.interface import ModelVersion, Warehouse
from scorehouse.jobs.warehouse.wording import wording_of


def revision_page(warehouse: Warehouse, config: Config, version: ModelVersion) -> Location | None:
    """All that decides under this version. The evidence for the fit is on the page of the one that was fitted."""
    manifest, policy = version.manifest, version.scorer.policy

    def content() -> dict[str, Any]:
        lineage = [version]
        while parent := lineage[0].manifest.parent:
            lineage.insert(0, warehouse.models.load(parent))
        grades = pd.DataFrame({"highest_pd": policy.grades, "weight": manifest.score_baseline.grades})
        grades = grades.loc[list(policy.grades)].assign(share=grades["weight"] / grades["weight"].sum())
        return {
            "manifest": manifest,
            "fitted": lineage[0].manifest,
            "steps": [(each.manifest, changes_between(parent, each)) for parent, each in pairwise(lineage)],
            "policy": policy,
            "figures": pd.DataFrame(manifest.metrics, dtype=float).T.reset_index(names="part"),
            "grades": grades.reset_index(names="grade"),
            "rules": rule_table(manifest.rules),
            "card": CardSheet.of(version.scorer, manifest.rare_categories),
            "bands": score_bands(policy),
            "reasons": reason_table(wording_of(version)),
            "smallest": config.reports.smallest_group,
            "tests": (),
        }

    return publish_page(warehouse, f"model-{manifest.version}", "revision", content)

"""The page that sets two versions against each other on one date."""

from collections.abc import Mapping, Sequence
from typing import Any

import pandas as pd

from scorehouse.jobs.config.portfolio import Config
from scorehouse.jobs.reports.page import publish_page
from scorehouse.jobs.reports.swap_tables import without_small_groups
from scorehouse.jobs.storage.location import Location
from scorehouse.jobs.warehouse.interface import Warehouse
from scorehouse.jobs.warehouse.manifest import Manifest


def grade_matrix(moves: pd.DataFrame, versions: Sequence[Manifest]) -> pd.DataFrame:
    """Accounts by the first version's grade and the second's."""
    a, b = (list(each.score_baseline.grades) for each in versions)
    counts = moves.pivot(index="grade_a", columns="grade_b", values="accounts")
    return counts.reindex(index=a, columns=b).fillna(0)


def swaps_page(
    warehouse: Warehouse,
    config: Config,
    run_id: str,
    versions: Sequence[Manifest],
    tables: Mapping[str, pd.DataFrame],
) -> Location | None:
    (a, b), as_of = versions, tables["swap_summary"]["as_of_date"][0]

    def content() -> dict[str, Any]:
        summary, sets, decisions = without_small_groups(tables, config.reports.smallest_group)
        return {
            "config": config,
            "run_id": run_id,
            "as_of": as_of,
            "a": a,
            "b": b,
            "summary": summary,
            "sets": sets,
            "decisions": decisions,
            "moves": grade_matrix(tables["swap_grades"], versions),
        }

    return publish_page(warehouse, f"compare-{a.version}-{b.version}-{as_of}", "swaps", content)

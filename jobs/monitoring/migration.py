"""How accounts moved between grades since the nearest earlier date."""

from datetime import date
from typing import Any

import pandas as pd

from scorehouse.jobs.engines.engine import Engine
from scorehouse.jobs.monitoring.identity import why_not_joinable
from scorehouse.jobs.storage.location import Location
from scorehouse.jobs.warehouse.interface import PublishedRun, Warehouse

# An opened or closed account has no grade on one side.
_MOVES = """
    select was.grade as from_grade, now.grade as to_grade, count(*) as accounts
    from was full join now on was.account_id = now.account_id group by 1, 2 order by 1, 2
"""


def migration_tables(
    engine: Engine, warehouse: Warehouse, before: PublishedRun | None, after: PublishedRun, scratch: Location
) -> dict[str, pd.DataFrame]:
    """The rows of `migration` and `migration_summary`. The earliest date has none."""
    if before is None:
        return {"migration": pd.DataFrame(), "migration_summary": pd.DataFrame()}
    link: dict[str, date | str | bool] = {
        "from_date": before.as_of,
        "from_run_id": before.run_id,
        "stale": False,
    }
    for side in (after, before):
        if reason := why_not_joinable(warehouse, side):
            return {
                "migration": pd.DataFrame(),
                "migration_summary": pd.DataFrame([{**link, "note": reason}]),
            }
    moves = engine.query(
        _MOVES, {"was": before.files["scores"], "now": after.files["scores"]}, scratch
    ).to_pandas()
    summary = summarise_moves(moves, warehouse, before.model_version, after.model_version)
    return {"migration": moves.assign(**link), "migration_summary": pd.DataFrame([{**link, **summary}])}


def summarise_moves(moves: pd.DataFrame, warehouse: Warehouse, old: str, new: str) -> dict[str, Any]:
    """The counts in `migration_summary`. `old` and `new` are the two dates' versions."""
    accounts, opened, closed = moves["accounts"], moves["from_grade"].isna(), moves["to_grade"].isna()
    summary = {
        "matched": accounts[~opened & ~closed].sum(),
        "opened": accounts[opened].sum(),
        "closed": accounts[closed].sum(),
    }
    if old != new:
        scales = [warehouse.models.load(version).scorer.policy.grades for version in (old, new)]
        if scales[0] != scales[1]:
            return summary | {
                "note": f"{old} and {new} have different grades, so no move counts as up or down."
            }
        summary["note"] = f"The model changed from {old} to {new}, which moves accounts by itself."
    rank = {
        grade: place for place, grade in enumerate(warehouse.models.load(new).manifest.score_baseline.grades)
    }
    steps = moves["to_grade"].map(rank) - moves["from_grade"].map(rank)
    return summary | {
        "upgraded": accounts[steps < 0].sum(),
        "unchanged": accounts[steps == 0].sum(),
        "downgraded": accounts[steps > 0].sum(),
    }

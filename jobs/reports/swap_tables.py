"""What may be shown of two versions' swap sets, on a page or a terminal."""

from collections.abc import Mapping

import pandas as pd

from scorehouse.jobs.reports.formats import withheld


def without_small_groups(tables: Mapping[str, pd.DataFrame], smallest: int) -> list[pd.DataFrame]:
    """The summary, the sets and the decisions, with no outcomes of under `smallest` accounts."""
    sets, decisions = (
        withheld(tables[name], tables[name]["matched"], ["defaults", "bad_rate"], smallest)
        for name in ("swap_sets", "swap_decisions")
    )
    matched = sets.set_index("swap_set")["matched"]
    approved = matched["approved by both"] + matched[["swapped out", "swapped in"]]
    return [
        withheld(tables["swap_summary"], approved, ["approved_bad_rate", "auc"], smallest),
        sets,
        decisions,
    ]

"""Two versions on the same accounts: who is swapped in and out, and how grades move."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from scorehouse.jobs.engines.dataset import Dataset
from scorehouse.jobs.ingest.names import KEY
from scorehouse.jobs.monitoring.outcomes import IS_BAD
from scorehouse.jobs.monitoring.segments import auc_of
from scorehouse.jobs.warehouse.manifest import Manifest

# By whether the first version approves, then the second.
_SETS = np.array([["approved by neither", "swapped in"], ["swapped out", "approved by both"]])
_ORDER = ["approved by both", "swapped in", "swapped out", "approved by neither"]
_BOTH = "t as a join b on a.account_id = b.account_id"
_IN_DEFAULT = "a.pd = 1 and b.pd = 1"


def _of_both(*names: str) -> str:
    return ", ".join(f"{side}.{name} as {name}_{side}" for name in names for side in "ab")


def swap_tables(
    a: Dataset, b: Dataset, known: Dataset | None, versions: Sequence[Manifest]
) -> dict[str, pd.DataFrame]:
    """The rows of `swap_sets`, `swap_grades` and `swap_summary`, for performing accounts that both scored."""
    outcomes = f"left join known on a.account_id = {KEY}" if known else ""
    sql = f"""
        select {_of_both("decision", "grade", "score")}, {IS_BAD if known else "cast(null as int)"} as bad,
            count(*) as accounts, sum(a.pd) as pd_a, sum(b.pd) as pd_b
        from {_BOTH} {outcomes} where not ({_IN_DEFAULT}) group by 1, 2, 3, 4, 5, 6, 7 order by 1, 2, 3, 4, 5, 6, 7
    """
    cells = a.query(sql, b=b, **({"known": known} if known else {})).to_pandas()
    cells = cells.assign(
        matched=cells["accounts"] * cells["bad"].notna(), defaults=cells["accounts"] * (cells["bad"] == 1)
    )
    approved = [(cells[f"decision_{side}"] == "approve").to_numpy() for side in "ab"]
    cells["swap_set"] = pd.Categorical(_SETS[approved[0].astype(int), approved[1].astype(int)], _ORDER)
    summary = []
    for side, manifest, own in zip("ab", versions, approved, strict=True):
        cells[f"grade_{side}"] = pd.Categorical(cells[f"grade_{side}"], list(manifest.score_baseline.grades))
        judged = cells[cells["bad"].notna()].assign(step=-cells[f"score_{side}"])
        sums = cells[own][["accounts", f"pd_{side}", "matched", "defaults"]].sum().astype(float)
        figures = {
            "model_version": manifest.version,
            "accounts": cells["accounts"].sum(),
            "mean_pd": cells[f"pd_{side}"].sum() / cells["accounts"].sum(),
            "approval_rate": sums["accounts"] / cells["accounts"].sum(),
            "approved_mean_pd": sums[f"pd_{side}"] / (sums["accounts"] or np.nan),
            "approved_bad_rate": sums["defaults"] / (sums["matched"] or np.nan),
            "auc": auc_of(judged)[0] if judged["bad"].nunique() == 2 else np.nan,
        }
        summary.append(figures)
    return {
        "swap_summary": pd.DataFrame(summary),
        "swap_sets": _rates(cells, ["swap_set"], every=True),
        "swap_decisions": _rates(cells, ["decision_a", "decision_b"]),
        "swap_grades": _rates(cells, ["grade_a", "grade_b"]),
    }


def _rates(cells: pd.DataFrame, by: list[str], *, every: bool = False) -> pd.DataFrame:
    sums = cells.groupby(by, observed=not every)[["accounts", "pd_a", "pd_b", "matched", "defaults"]].sum()
    rates = sums.assign(
        share=sums["accounts"] / sums["accounts"].sum(),
        mean_pd_a=sums["pd_a"] / sums["accounts"],
        mean_pd_b=sums["pd_b"] / sums["accounts"],
        bad_rate=sums["defaults"] / sums["matched"],
    )
    return rates.reset_index().astype(dict.fromkeys(by, str))


def accounts_in_default(a: Dataset, b: Dataset) -> int:
    return int(a.query(f"select count(*) from {_BOTH} where {_IN_DEFAULT}", b=b)[0][0].as_py())


def changed_accounts(a: Dataset, b: Dataset) -> pd.DataFrame:
    """Those whose decision differs."""
    columns = _of_both("decision", "score", "grade", "pd")
    return a.query(
        f"select a.account_id, {columns} from {_BOTH} where a.decision <> b.decision order by 1", b=b
    ).to_pandas()

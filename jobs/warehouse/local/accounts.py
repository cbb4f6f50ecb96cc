"""Look up one account on one date, without Spark."""

from dataclasses import dataclass
from datetime import date
from typing import Any

import pyarrow.dataset as ds

from jobs.errors import ScorehouseError
from jobs.warehouse.local.layout import Layout, run_in


@dataclass(frozen=True)
class AccountRows:
    """`score` is None for an account that was not scored, and `inputs` also once they have expired."""

    run_id: str
    score: dict[str, Any] | None
    inputs: dict[str, Any] | None
    rejects: list[dict[str, Any]]


def account_rows(layout: Layout, as_of: date, run_id: str, account_id: str) -> AccountRows:
    """The account's rows from this run. It takes no lock, so a reader needs no right to write."""
    found: dict[str, list[dict[str, Any]]] = {}
    for table in ("scores", "inputs", "rejects"):
        folder = layout.partition(table, as_of)
        files = [str(path) for path in sorted(folder.glob("*.parquet"))]
        wanted = ds.field("account_id") == account_id
        found[table] = ds.dataset(files).to_table(filter=wanted).to_pylist() if files else []
        if run_in(folder) not in (run_id, None):
            raise ScorehouseError(f"{as_of} is being published again at this moment. Try once more.")
    score, inputs = (next(iter(found[table]), None) for table in ("scores", "inputs"))
    return AccountRows(run_id, score, inputs, found["rejects"])

"""The version that retraining has put in shadow."""

from scorehouse.jobs.warehouse.interface import Warehouse


def latest_challenger(warehouse: Warehouse) -> list[str]:
    """The best of the last retraining, unless that promoted one."""
    if (table := warehouse.read_runs("challenges")).empty:
        return []
    newest = table["model_version"].str[1:].astype(int).idxmax()
    table = table[(table["run_id"] == table["run_id"][newest]) & (table["role"] == "challenger")]
    best = table.sort_values("auc", ascending=False, kind="stable")["model_version"][:1]
    return [] if table["promoted"].any() else best.tolist()

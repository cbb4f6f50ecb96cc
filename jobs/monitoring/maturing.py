"""Which published dates are due a back-test from the snapshots that followed them."""

from datetime import date

from credit_models.behaviour.calendar import Calendar, Period
from scorehouse.jobs.monitoring.outcomes import target_of
from scorehouse.jobs.monitoring.staleness import current_backtests
from scorehouse.jobs.warehouse.interface import Warehouse


def dates_due(warehouse: Warehouse) -> list[date]:
    """Those whose outcome period has run out by the last published date, and that have no test of what now stands."""
    published = warehouse.published_runs(warehouse.dates())
    runs = {run["run_id"]: run for run in warehouse.run_records()}
    scored = {day: runs[run_id] for day, run_id in published.items() if run_id in runs}
    tested = set(current_backtests(warehouse)["as_of_date"])
    manifests = {
        name: warehouse.models.load(name).manifest
        for name in {run["model_version"] for run in scored.values()}
    }

    def is_due(as_of: date) -> bool:
        manifest = manifests[scored[as_of]["model_version"]]
        if not (manifest.inputs.snapshots and (within := target_of(manifest).within)):
            return False
        calendar = Calendar.of(manifest.inputs.snapshots.every)
        return as_of not in tested and bool(calendar.has_matured(as_of, Period.of(within), max(published)))

    return list(filter(is_due, scored))

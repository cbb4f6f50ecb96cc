"""Run the gate alone, on the history or on a drop."""

from datetime import date

from scorehouse.expectations.verdict import Verdict
from scorehouse.jobs.config.portfolio import Config
from scorehouse.jobs.engines.engine import Engine
from scorehouse.jobs.scoring.admission import Drop, admit_drop
from scorehouse.jobs.storage.location import Location
from scorehouse.jobs.training.history import admit_history
from scorehouse.jobs.warehouse.interface import Warehouse


def validate_data(
    engine: Engine, warehouse: Warehouse, config: Config, as_of: date | None, path: Location | None
) -> Verdict:
    """With neither a date nor a path, the history. A path with no date is taken as today's drop."""
    with warehouse.run("validate", as_of) as run:
        if as_of is None and path is None:
            return admit_history(engine, config, run)[1]
        drop = Drop(as_of or config.schedule.today, path)
        return admit_drop(engine, warehouse, config, run, warehouse.models.champion_on(drop.as_of), drop)[1]

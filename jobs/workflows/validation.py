"""Run the gate alone, on the history or on a drop."""

from datetime import date
from pathlib import Path

from expectations.verdict import Verdict
from jobs.config.portfolio import Config
from jobs.engines.engine import Engine
from jobs.scoring.admission import Drop, admit_drop
from jobs.training.history import admit_history
from jobs.warehouse.interface import Warehouse


def validate_data(
    engine: Engine, warehouse: Warehouse, config: Config, as_of: date | None, path: Path | None
) -> Verdict:
    """With neither a date nor a path, the history. A path with no date is taken as today's drop."""
    with warehouse.run("validate", as_of) as run:
        if as_of is None and path is None:
            return admit_history(engine, config, run)[1]
        drop = Drop(as_of or date.today(), path)
        return admit_drop(engine, warehouse, config, run, warehouse.models.champion_on(drop.as_of), drop)[1]

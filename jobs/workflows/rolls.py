"""Measure roll rates and vintages, and put them on the monitoring page."""

from scorehouse.jobs.config.portfolio import Config
from scorehouse.jobs.engines.engine import Engine
from scorehouse.jobs.monitoring.roll_columns import RollOptions
from scorehouse.jobs.monitoring.rolls import measure_rolls
from scorehouse.jobs.reports.rolls import Rolls, Vintages
from scorehouse.jobs.storage.location import Location
from scorehouse.jobs.warehouse.interface import Warehouse
from scorehouse.jobs.workflows.monitoring import refresh_monitoring


def measure_rolls_and_draw(
    engine: Engine, warehouse: Warehouse, config: Config, options: RollOptions
) -> tuple[Rolls, Vintages, Location | None]:
    run_id = measure_rolls(engine, warehouse, config, options)
    (summary,) = warehouse.read_runs("roll_summary", run_id).to_dict("records")
    page = refresh_monitoring(warehouse, config)
    return Rolls.read(warehouse, config, summary), Vintages.read(warehouse, config, summary), page

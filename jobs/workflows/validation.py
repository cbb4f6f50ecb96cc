"""Run the gate alone, on the history or on a drop."""

from datetime import date
from pathlib import Path

from pyspark.sql import SparkSession

from expectations.verdict import Verdict
from jobs.config.portfolio import Config
from jobs.scoring.admission import admit_drop
from jobs.training.history import admit_history
from jobs.warehouse.interface import Warehouse


def validate_data(spark: SparkSession, config: Config, as_of: date | None, path: Path | None) -> Verdict:
    """With neither a date nor a path, the history. A path with no date is taken as today's drop."""
    warehouse = Warehouse(config.warehouse)
    with warehouse.run("validate", as_of) as run:
        if as_of is None and path is None:
            return admit_history(spark, config, run)[1]
        as_of = as_of or date.today()
        return admit_drop(spark, config, run, warehouse.models.champion_on(as_of), as_of, path).verdict

"""What a command opens before its job. It is imported late, so that `--help` answers at once."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from scorehouse.jobs.cli.terminal import progress
from scorehouse.jobs.config.loading import load_config
from scorehouse.jobs.config.portfolio import Config
from scorehouse.jobs.engines.choice import on_cluster, open_engine
from scorehouse.jobs.engines.engine import Engine
from scorehouse.jobs.warehouse.interface import Warehouse, WholeWarehouse
from scorehouse.jobs.warehouse.opening import engine_folders, open_warehouse


def open_portfolio(config_file: Path) -> tuple[WholeWarehouse, Config]:
    config = load_config(config_file)
    return open_warehouse(config.warehouse), config


@contextmanager
def working_on(config_file: Path) -> Iterator[tuple[Engine, Warehouse, Config]]:
    """What a job is handed, with a display of its progress."""
    config = load_config(config_file)
    warehouse = open_warehouse(config.warehouse, on_cluster=on_cluster(config.engine, config.spark))
    with progress(), open_engine(config.engine, config.spark, *engine_folders(config.warehouse)) as engine:
        yield engine, warehouse, config

"""Open the warehouse that a config names."""

from pathlib import Path

from scorehouse.jobs.warehouse.interface import Warehouse
from scorehouse.jobs.warehouse.local.access import write_privately
from scorehouse.jobs.warehouse.local.layout import Layout
from scorehouse.jobs.warehouse.local.store import LocalWarehouse


def open_warehouse(root: Path) -> Warehouse:
    """Once for each command. It settles what a crash left unfinished, and migrates what an earlier format lacks."""
    warehouse = LocalWarehouse(root)
    write_privately(warehouse.layout)
    warehouse.recover()
    return warehouse


def engine_folders(root: Path) -> tuple[Path, Path]:
    """The folder that an engine's tasks write in, and the one for its logs."""
    return Layout(root).work, Layout(root).logs

"""Open the warehouse that a config names."""

import os
from pathlib import Path

from scorehouse.jobs.errors import UsageError
from scorehouse.jobs.storage.location import Location, Url
from scorehouse.jobs.warehouse.copying import UNFINISHED
from scorehouse.jobs.warehouse.interface import WholeWarehouse
from scorehouse.jobs.warehouse.local.access import write_privately
from scorehouse.jobs.warehouse.local.layout import Layout
from scorehouse.jobs.warehouse.local.store import LocalWarehouse
from scorehouse.jobs.warehouse.versions import read_if_there


def open_warehouse(root: Location, *, on_cluster: bool = False) -> WholeWarehouse:
    """Once for each command. It settles what a crash left unfinished, and migrates what an earlier format lacks."""
    warehouse = warehouse_at(root, on_cluster=on_cluster)
    if (source := read_if_there(root / UNFINISHED)) is not None:
        raise UsageError(
            f"{root} is an unfinished copy of {source.decode()}. Run `scorehouse copy` there again."
        )
    warehouse.recover()
    return warehouse


def warehouse_at(root: Location, *, on_cluster: bool = False) -> WholeWarehouse:
    """As it lies, with nothing settled."""
    # What is staged on this machine for an object store is private too.
    write_privately(Layout(root) if isinstance(root, Path) else None)
    if isinstance(root, Path):
        return LocalWarehouse(root)
    # A missing extra, key or bucket is found here, and reported for the warehouse and not some file in it.
    root.is_dir()
    from scorehouse.jobs.warehouse.delta.store import DeltaWarehouse

    return DeltaWarehouse(root, engine_folders(root)[1], on_cluster=on_cluster)


def engine_folders(root: Location) -> tuple[Location, Path]:
    """The folder that an engine's tasks write in, and the one on this machine for its logs."""
    if isinstance(root, Url):
        state = Path(os.environ.get("XDG_STATE_HOME") or Path.home() / ".local/state")
        return root / "_work", state / "scorehouse" / str(root.resolve()).replace("://", "/") / "logs"
    return Layout(root).work, Layout(root).logs

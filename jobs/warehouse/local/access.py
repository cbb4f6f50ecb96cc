"""Keep a warehouse from the machine's other users. What the group may do follows the umask."""

import os
import stat
from contextlib import suppress

from scorehouse.jobs.warehouse.local.layout import Layout


def create_private(layout: Layout) -> None:
    """Make the warehouse's folder, or close the one that was made for it. One in use stays as its owner has it."""
    if layout.work.exists():
        return
    layout.root.mkdir(0o770, parents=True, exist_ok=True)
    # A mounted volume may be another user's. What is made in it is then private by the umask alone.
    with suppress(PermissionError):
        layout.root.chmod(stat.S_IMODE(layout.root.stat().st_mode) & ~stat.S_IRWXO)
    layout.work.mkdir(0o770, exist_ok=True)


def write_privately(layout: Layout | None) -> None:
    """Close all that this process makes to others, Spark's and DuckDB's scratch too, unless the warehouse is open."""
    if not (layout and layout.work.exists() and layout.work.stat().st_mode & stat.S_IRWXO):
        os.umask(os.umask(0o077) | stat.S_IRWXO)

"""Refuse a warehouse on which a publish could not be made safe."""

import re
from pathlib import Path

from scorehouse.jobs.errors import UsageError
from scorehouse.jobs.warehouse.local import disk
from scorehouse.jobs.warehouse.local.access import create_private
from scorehouse.jobs.warehouse.local.layout import Layout
from scorehouse.jobs.warehouse.tables import DATED_TABLES, RUN_TABLES

_MOUNTS = Path("/proc/self/mounts")
_OBJECT_STORES = re.compile(r"s3fs|gcsfuse|goofys|geesefs|rclone|blobfuse|mountpoint-s3")
_LOCAL_LOCKS = {"nolock", "local_lock=all", "local_lock=flock", "nobrl", "localflock"}


def require_fit(layout: Layout) -> None:
    create_private(layout)
    mounts = _MOUNTS.read_text(errors="replace") if _MOUNTS.exists() else ""
    if fault := mount_fault(layout.root.resolve(), mounts) or _split_fault(layout) or _lock_fault(layout):
        raise UsageError(
            f"{layout.root} cannot be a warehouse: {fault}. "
            "Set `warehouse` to a folder on one local or shared file system, with locks and atomic renames."
        )


def mount_fault(folder: Path, mounts: str) -> str | None:
    """What Linux's table of mounts says against a folder."""
    holders = {}
    for line in mounts.splitlines():
        source, point, kind, options = line.split(" ")[:4]
        place = Path(re.sub(r"\\([0-7]{3})", lambda code: chr(int(code[1], 8)), point))
        if folder.is_relative_to(place):
            holders[len(place.parts)] = source, kind, options
    source, kind, options = holders[max(holders)] if holders else ("", "", "")
    if kind.startswith("fuse") and (store := _OBJECT_STORES.search(f"{kind} {source}")):
        return f"it is an object store mounted with {store[0]}, which renames a folder file by file"
    if local := _LOCAL_LOCKS.intersection(options.split(",")):
        return f"it is mounted with {min(local)}, so other machines would not see its locks"
    return None


def _split_fault(layout: Layout) -> str | None:
    for name in [*DATED_TABLES, *RUN_TABLES, "runs", "models"]:
        folder = layout.root / name
        if folder.exists() and folder.stat().st_dev != layout.work.stat().st_dev:
            return f"{folder} and {layout.work} are on different file systems, so nothing can be renamed between them"
    return None


def _lock_fault(layout: Layout) -> str | None:
    probe = layout.lock("probe")
    probe.parent.mkdir(exist_ok=True)
    probe.touch()
    try:
        with disk.locked(probe), disk.locked(probe, wait=False) as had_twice:
            return "its locks keep nobody out" if had_twice else None
    except OSError as error:
        return f"its files cannot be locked ({error.strerror})"

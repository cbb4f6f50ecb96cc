"""Copy a whole warehouse to an empty place of either kind, and check the copy."""

import hashlib
import logging
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from datetime import date

from scorehouse.jobs.errors import ScorehouseError, UsageError
from scorehouse.jobs.storage.failures import Forbidden
from scorehouse.jobs.storage.files import at_once, copy_file, files_under, remove_tree
from scorehouse.jobs.storage.location import Location
from scorehouse.jobs.warehouse.interface import WholeWarehouse
from scorehouse.jobs.warehouse.names import file_name
from scorehouse.jobs.warehouse.small_files import PER_RUN
from scorehouse.jobs.warehouse.tables import DATED_TABLES
from scorehouse.jobs.warehouse.versions import read_if_there

log = logging.getLogger(__name__)
# It names the source, and stands in the target until the copy is checked.
UNFINISHED = "_work/copying"
_ALIKE = ("models", "reports", *PER_RUN)
_ALL = (*_ALIKE, *DATED_TABLES, "_dates", "_work/replaced", "_work/withdrawn")
_FILES_AT_ONCE = 8


@dataclass(frozen=True)
class Copied:
    """`earlier` counts the replaced and withdrawn versions of dates."""

    versions: int
    dates: int
    earlier: int
    files: int
    size: int


def copy_warehouse(source: WholeWarehouse, target: WholeWarehouse) -> Copied:
    _require_still(source)
    _require_room(source.root, target.root)
    target.require_fit()
    with target.locked("copy"):
        _require_room(source.root, target.root)
        (target.root / UNFINISHED).write_bytes(str(source.root.resolve()).encode())
        at_once(remove_tree, [target.root / folder for folder in _ALL])
        with target.run("copy") as run:
            run.facts.update(input_path=str(source.root))
            log.info("Copying models, runs and reports")
            files = _plain_files(source)
            at_once(lambda name: copy_file(files[name], target.root / name), files, _FILES_AT_ONCE)
            for as_of in source.stored_dates():
                log.info("Copying %s", as_of)
                target.adopt(as_of, source.history(as_of))
            log.info("Checking the copy")
            copied = _check(source, target, f"runs/{file_name(run.id)}")
        (target.root / UNFINISHED).unlink()
    return copied


def _require_still(source: WholeWarehouse) -> None:
    if not (runs := source.run_records()) and not source.models.versions():
        raise UsageError(f"There is no warehouse at {source.root} to copy.")
    if busy := [run for run in runs if run["outcome"] == "running"]:
        raise ScorehouseError(
            f"Run {busy[0]['run_id']} ({busy[0]['job']}) is still at work. Copy once it has ended."
        )


def _require_room(source: Location, target: Location) -> None:
    first, second = (f"{each.resolve()}/" for each in (source, target))
    if first.startswith(second) or second.startswith(first):
        raise UsageError(f"{target} overlaps the warehouse itself. Name a place outside it.")
    _require_outside_others(target)
    if target.is_file():
        raise UsageError(f"{target} is a file. Name an empty folder or prefix.")
    if read_if_there(target / UNFINISHED) == str(source.resolve()).encode():
        return
    if target.exists() and any(each.name != "_work" and _holds_files(each) for each in target.iterdir()):
        raise UsageError(
            f"{target} is not empty, and a copy overwrites nothing. Name an empty folder or prefix."
        )


def _require_outside_others(target: Location) -> None:
    place = target.resolve()
    while place != place.parent:
        place = place.parent
        # The right to list may end at the target.
        with suppress(Forbidden, PermissionError):
            if (place / "_delta_log").is_dir():
                raise UsageError(f"{target} is inside the Delta table {place}. Name a place outside it.")
            if (place / "_work").is_dir() and (place / "runs").is_dir():
                raise UsageError(f"{target} is inside the warehouse {place}. Name a place outside it.")


def _holds_files(place: Location) -> bool:
    return place.is_file() or bool(files_under(place))


def _plain_files(warehouse: WholeWarehouse) -> dict[str, Location]:
    """Those that lie at the same place in any warehouse. A killed training may have left part of a version."""
    found = at_once(files_under, [warehouse.root / folder for folder in _ALIKE])
    files = {str(file).removeprefix(f"{warehouse.root}/"): file for each in found for file in each}
    versions = tuple(f"models/{name}/" for name in warehouse.models.versions())
    return {
        name: file
        for name, file in files.items()
        if not name.startswith("models/v") or name.startswith(versions)
    }


def _dated_files(warehouse: WholeWarehouse, as_of: date) -> Iterator[tuple[str, Location]]:
    """Each under a name that says which run's it is, and where that run stands among the date's."""
    history = warehouse.history(as_of)
    for shelf, versions in (
        ("live", [history.live]),
        ("replaced", history.replaced),
        ("withdrawn", history.withdrawn),
    ):
        for place, kept in enumerate(versions, start=1):
            for table, files in kept.files.items():
                for number, file in enumerate(files, start=1):
                    yield f"file {number} of {table} on {as_of}, run {kept.run_id} ({shelf} {place})", file


def _check(source: WholeWarehouse, target: WholeWarehouse, own_record: str) -> Copied:
    """Both are listed and read afresh, so a source that has changed meanwhile is found too."""
    theirs, ours = (
        _plain_files(each)
        | {name: file for as_of in each.stored_dates() for name, file in _dated_files(each, as_of)}
        for each in (source, target)
    )
    del ours[own_record]
    expected, found = (
        dict(zip(each, at_once(_digest, each.values(), _FILES_AT_ONCE), strict=True))
        for each in (theirs, ours)
    )
    if differing := sorted(name for name in {*expected, *found} if expected.get(name) != found.get(name)):
        raise ScorehouseError(
            f"The copy differs from {source.root} in {differing[0]}. If a command wrote there meanwhile, "
            "pause the schedule. Then copy again."
        )
    histories = list(map(target.history, target.stored_dates()))
    earlier = sum(len(each.replaced) + len(each.withdrawn) for each in histories)
    size = sum(size for size, _ in found.values())
    return Copied(len(target.models.versions()), len(histories), earlier, len(found), size)


def _digest(file: Location) -> tuple[int, bytes]:
    digest = hashlib.sha256()
    with file.open("rb") as content:
        while block := content.read(8 << 20):
            digest.update(block)
        return content.tell(), digest.digest()

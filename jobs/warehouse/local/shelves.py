"""All that a folder keeps of a date, for copying."""

import os
from collections.abc import Callable
from datetime import date, datetime
from functools import partial
from pathlib import Path

from scorehouse.jobs.storage.files import at_once, copy_file
from scorehouse.jobs.storage.location import Location
from scorehouse.jobs.warehouse.interface import DateHistory, Kept
from scorehouse.jobs.warehouse.local import disk
from scorehouse.jobs.warehouse.local.layout import Layout, run_in
from scorehouse.jobs.warehouse.local.publish import JOURNAL, left_at, versions_in
from scorehouse.jobs.warehouse.names import file_name
from scorehouse.jobs.warehouse.tables import DATED_TABLES


def history(layout: Layout, as_of: date) -> DateHistory:
    replaced, withdrawn = (
        [_kept(version.joinpath, left_at(version)) for version in versions_in(shelf)]
        for shelf in (layout.replaced(as_of), layout.withdrawn(as_of))
    )
    return DateHistory(_kept(partial(layout.partition, as_of=as_of)), replaced, withdrawn)


def _kept(folder_of: Callable[[str], Path], left: datetime | None = None) -> Kept:
    files: dict[str, list[Location]] = {
        table: [*sorted(folder_of(table).glob("*.parquet"))] for table in DATED_TABLES
    }
    return Kept(
        run_in(folder_of("scores")) or "", {table: each for table, each in files.items() if each}, left
    )


def adopt(layout: Layout, as_of: date, given: DateHistory) -> None:
    _copy_in(given.live, partial(layout.partition, as_of=as_of))
    for shelf, versions in (
        (layout.replaced(as_of), given.replaced),
        (layout.withdrawn(as_of), given.withdrawn),
    ):
        for number, kept in enumerate(versions, start=1):
            _copy_in(kept, (folder := shelf / f"{number:06d}").joinpath)
            # Only its time is read, until a rollback writes it anew.
            (folder / JOURNAL).write_text("{}")
            if kept.left_at:
                os.utime(folder / JOURNAL, (kept.left_at.timestamp(),) * 2)


def _copy_in(kept: Kept, folder_of: Callable[[str], Path]) -> None:
    sources = {
        folder_of(table) / file_name(kept.run_id, number): file
        for table, files in kept.files.items()
        for number, file in enumerate(files)
    }
    at_once(lambda target: copy_file(sources[target], target), sources, 8)
    disk.sync(*sources, *map(folder_of, kept.files))

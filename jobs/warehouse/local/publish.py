"""Swap a date's tables in, so that no reader and no crash ever leaves a mix of two runs.

The new tables move to the date's pending folder, which serves as the journal. Each is then exchanged with
the live one, `scores` last. Whichever run `scores` holds is the truth, and `settle` aligns the rest to it.
The caller of each function here holds the date's lock.
"""

import json
from datetime import UTC, date, datetime
from pathlib import Path

from scorehouse.jobs.errors import ScorehouseError
from scorehouse.jobs.warehouse.local import disk
from scorehouse.jobs.warehouse.local.layout import Layout, run_in
from scorehouse.jobs.warehouse.published import nothing_kept
from scorehouse.jobs.warehouse.recording import warn_untidy
from scorehouse.jobs.warehouse.tables import DATED_TABLES

JOURNAL = "journal.json"


def publish(layout: Layout, as_of: date, staged: Path) -> None:
    """`staged` holds a folder per table."""
    settle(layout, as_of)
    _swap_in(layout, as_of, staged, rollback=False)


def roll_back(layout: Layout, as_of: date) -> None:
    """Restore the version last replaced. The one that it displaces is kept, but not for another rollback."""
    settle(layout, as_of)
    kept = versions_in(layout.replaced(as_of))
    if not kept:
        raise nothing_kept(as_of)
    _swap_in(layout, as_of, kept[-1], rollback=True)


def versions_in(folder: Path) -> list[Path]:
    """A date's kept versions, oldest first."""
    return sorted(folder.glob("[0-9]*"))


def left_at(version: Path) -> datetime:
    """When a kept version was replaced or withdrawn."""
    journal = version / JOURNAL
    return datetime.fromtimestamp((journal if journal.exists() else version).stat().st_mtime, UTC)


def _swap_in(layout: Layout, as_of: date, tables: Path, *, rollback: bool) -> None:
    incoming = run_in(tables / "scores")
    if incoming is None:
        raise ScorehouseError(f"{tables} holds no scores, so {as_of} stays as it was.")
    (tables / JOURNAL).write_text(json.dumps({"incoming": incoming, "rollback": rollback}))
    disk.sync(*tables.rglob("*"), tables)
    try:
        try:
            disk.move(tables, layout.pending(as_of))
            for table in sorted(DATED_TABLES, key=lambda name: name == "scores"):
                _swap(layout.pending(as_of) / table, layout.partition(table, as_of))
        finally:
            settle(layout, as_of)
    except OSError as error:
        if run_in(layout.partition("scores", as_of)) != incoming:
            raise
        warn_untidy(as_of, error)


def settle(layout: Layout, as_of: date) -> None:
    """Finish a publish that swapped `scores`, or undo one that did not."""
    pending = layout.pending(as_of)
    if not pending.exists():
        return
    for table in DATED_TABLES:
        _finish_renames(pending / table, layout.partition(table, as_of))
    committed = run_in(layout.partition("scores", as_of))
    for table in DATED_TABLES:
        live, spare = layout.partition(table, as_of), pending / table
        foreign = run_in(live) not in (None, committed)
        if foreign or (committed and run_in(spare) == committed):
            _swap(spare, live)

    journal = json.loads((pending / JOURNAL).read_text())
    done = committed == journal["incoming"]
    if not (pending / "scores").exists() or not (done or journal["rollback"]):
        disk.discard(pending, layout.trash)
        return
    shelf = layout.withdrawn(as_of) if done and journal["rollback"] else layout.replaced(as_of)
    number = 1 + max((int(kept.name) for kept in versions_in(shelf)), default=0)
    disk.move(pending, shelf / f"{number:06d}")


def _swap(spare: Path, live: Path) -> None:
    if spare.exists() and live.exists():
        if not disk.exchange(spare, live):
            disk.move(live, spare.with_suffix(".out"))
            _finish_renames(spare, live)
    elif spare.exists():
        disk.move(spare, live)
    elif live.exists():
        disk.move(live, spare)


def _finish_renames(spare: Path, live: Path) -> None:
    """Complete a swap by renames, which began by moving the live folder aside."""
    aside = spare.with_suffix(".out")
    if aside.exists():
        if not live.exists():
            disk.move(spare, live)
        disk.move(aside, spare)

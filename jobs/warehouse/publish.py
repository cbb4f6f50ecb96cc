"""Swap a date's tables in, so that no reader and no crash ever leaves a mix of two runs.

The new tables move to the date's pending folder, which serves as the journal. Each is then exchanged with
the live one, `scores` last. Whichever run `scores` holds is the truth, and `settle` aligns the rest to it.
"""

import shutil
from datetime import date
from pathlib import Path

from jobs.warehouse import disk
from jobs.warehouse.layout import Layout, run_in
from jobs.warehouse.tables import DATED_TABLES

_INCOMING = "incoming"


def publish(layout: Layout, as_of: date, staged: Path) -> None:
    """`staged` holds a folder per table. The caller holds the date's lock."""
    settle(layout, as_of)
    (staged / _INCOMING).write_text(run_in(staged / "scores") or "")
    disk.sync(*staged.rglob("*"), staged)
    disk.move(staged, layout.pending(as_of))
    try:
        for table in sorted(DATED_TABLES, key=lambda name: name == "scores"):
            _swap(layout.pending(as_of) / table, layout.partition(table, as_of))
    finally:
        settle(layout, as_of)


def settle(layout: Layout, as_of: date) -> None:
    """Finish a publish that swapped `scores`, or undo one that did not. The caller holds the date's lock."""
    pending = layout.pending(as_of)
    if not pending.exists():
        return
    for table in DATED_TABLES:
        _finish_renames(pending / table, layout.partition(table, as_of))
    committed = run_in(layout.partition("scores", as_of))
    for table in DATED_TABLES:
        live, spare = layout.partition(table, as_of), pending / table
        if run_in(live) != committed and (live.exists() or run_in(spare) == committed):
            _swap(spare, live)
    if committed == (pending / _INCOMING).read_text() and (pending / "scores").exists():
        number = 1 + max((int(kept.name) for kept in layout.replaced(as_of).glob("*")), default=0)
        disk.move(pending, layout.replaced(as_of) / f"{number:06d}")
    else:
        discarded = layout.work / "discarded" / str(as_of)
        shutil.rmtree(discarded, ignore_errors=True)
        disk.move(pending, discarded)
        shutil.rmtree(discarded)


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

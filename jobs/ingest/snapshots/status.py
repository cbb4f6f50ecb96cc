"""Whether the snapshots that were just read are those that were published, refused or withdrawn."""

import json
from collections.abc import Collection, Iterator, Mapping
from dataclasses import dataclass
from datetime import date
from typing import Any, Self

import pandas as pd

from credit_models.behaviour.calendar import Calendar
from scorehouse.jobs.warehouse.interface import Warehouse

WHOLE_CHECK, ADMITTED_CHECK = "past_is_whole", "past_was_admitted"
Row = Mapping[str, Any]


@dataclass(frozen=True)
class SnapshotStatus:
    """By a snapshot's date. `published` ones passed the gate as they are. `objections` keep others from use."""

    published: set[date]
    objections: dict[date, str]

    @classmethod
    def of(
        cls, warehouse: Warehouse, calendar: Calendar, found: pd.DataFrame, columns: Collection[str]
    ) -> Self:
        """`found` are rows of `snapshots`, of which these columns are needed."""
        now = by_slot(calendar, found)
        runs = [run for run in warehouse.run_records() if run["job"] == "score" and run["input_fingerprint"]]
        runs.sort(key=lambda run: run["started_at"])
        dates, published, objections = warehouse.dates(), set(), {}
        for own in _own_rows(warehouse, [day for day in dates if int(calendar.slot(day)) in now]):
            if (read := now[int(calendar.slot(own["as_of_date"]))])["snapshot_date"] != own["snapshot_date"]:
                continue
            if not differ(own, read):
                published.add(read["snapshot_date"])
            elif how := _how_it_was_corrected(warehouse, own):
                objections[read["snapshot_date"]] = (
                    f"{own['as_of_date']} was {how}, and {read['source_file']} does not hold the snapshot that it "
                    "stands on. Put that back, or score the date again."
                )
        # A run that broke off has not lifted a refusal.
        judged = (run for run in runs if run["outcome"] in ("succeeded", "refused"))
        last = {(int(calendar.slot(run["as_of_date"])), run["input_path"]): run for run in judged}
        for slot, read in now.items():
            run = last.get((slot, read["source_file"]))
            if run is None or read["snapshot_date"] in published:
                continue
            if _was_refused_for(warehouse, run, columns):
                objections[read["snapshot_date"]] = (
                    f"The snapshot of {run['as_of_date']} was refused. Fix it or accept it, and score that date first."
                )
            elif _is_withdrawn_drop(run, dates):
                objections[read["snapshot_date"]] = (
                    f"{run['as_of_date']} was withdrawn. Remove {read['source_file']}, or score that date again."
                )
        return cls(published, objections)


def differ(first: Row, second: Row) -> bool:
    """Two rows of `snapshots`: in their rows, or in a column that both have hashed."""
    if first["rows"] != second["rows"]:
        return True
    one, other = (json.loads(each["hashes"]) for each in (first, second))
    return any(one[name] != other[name] for name in one.keys() & other)


def by_slot(calendar: Calendar, found: pd.DataFrame) -> dict[int, Row]:
    """Those of these rows of `snapshots` that stand for a snapshot with accounts in it."""
    return {int(calendar.slot(row["snapshot_date"])): row for row in found.to_dict("records") if row["rows"]}


def rolled_back_runs(warehouse: Warehouse, published: str | None) -> list[dict[str, Any]]:
    """The later runs for a published run's date. Only a rollback leaves it in place once those have succeeded."""
    runs = [run for run in warehouse.run_records() if run["job"] == "score"]
    return [
        run
        for own in runs
        if own["run_id"] == published
        for run in runs
        if (run["as_of_date"], run["outcome"]) == (own["as_of_date"], "succeeded")
        and run["started_at"] > own["started_at"]
    ]


def _own_rows(warehouse: Warehouse, dates: list[date]) -> Iterator[Row]:
    recorded = warehouse.read_dated("snapshots", dates).sort_values("snapshot_date")
    yield from recorded.groupby("as_of_date").tail(1).to_dict("records")


def _how_it_was_corrected(warehouse: Warehouse, own: Row) -> str | None:
    """In either case its drop is known to be wrong."""
    if rolled_back_runs(warehouse, own["run_id"]):
        return "rolled back"
    is_named = warehouse.read_dated("deliveries", [own["as_of_date"]])["named_input"].any()
    return f"scored from {own['source_file']}" if is_named else None


def _is_withdrawn_drop(run: dict[str, Any], dates: list[date]) -> bool:
    """A withdrawal casts doubt on a file that is named for its date, but not on one of many snapshots."""
    as_of = run["as_of_date"]
    return run["outcome"] == "succeeded" and as_of not in dates and str(as_of) in run["input_path"]


def _was_refused_for(warehouse: Warehouse, run: dict[str, Any], columns: Collection[str]) -> bool:
    """As a whole or for one of these, and not for its own past."""
    if run["outcome"] != "refused":
        return False
    found = warehouse.read_runs("validations", run["run_id"])
    failed = found[
        found["blocking"] & ~found["success"] & ~found["expectation"].isin([WHOLE_CHECK, ADMITTED_CHECK])
    ]
    return bool((failed["column_name"].isna() | failed["column_name"].isin(columns)).any())

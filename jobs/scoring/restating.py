"""Whether a run that nobody forced should score a date. People were told what is published, so little changes it."""

import hashlib
from contextlib import ExitStack
from dataclasses import dataclass
from datetime import date

import pandas as pd

from scorehouse.jobs.config.catalog import CatalogTable, Input
from scorehouse.jobs.config.data import dated
from scorehouse.jobs.config.portfolio import Config
from scorehouse.jobs.engines.engine import Engine
from scorehouse.jobs.errors import DataRefused, ScorehouseError
from scorehouse.jobs.ingest.arrival import is_there, source_of
from scorehouse.jobs.ingest.formats.files import InputFiles
from scorehouse.jobs.ingest.formats.listing import Absent
from scorehouse.jobs.ingest.inputs import files_at, files_of
from scorehouse.jobs.ingest.snapshots.checksums import current_checksums, hashed_columns
from scorehouse.jobs.ingest.snapshots.finder import NoSnapshot, SnapshotFinder
from scorehouse.jobs.ingest.snapshots.staleness import mark_stale_dates
from scorehouse.jobs.ingest.snapshots.status import SnapshotStatus, rolled_back_runs
from scorehouse.jobs.ingest.snapshots.windows import past_schema
from scorehouse.jobs.scoring.attributes import live_schema
from scorehouse.jobs.scoring.delivery import Delivery, published_deliveries, was_read_by
from scorehouse.jobs.scoring.snapshots import dated_inputs
from scorehouse.jobs.storage.failures import StoreError
from scorehouse.jobs.storage.location import Location
from scorehouse.jobs.warehouse.interface import Warehouse


@dataclass(frozen=True)
class RunPlan:
    """`why` is the reason to score or, for a date to leave, what `--force` would change.

    `scored_by` is the version behind what is published. `path` is the file to score, if that is not the date's drop.
    """

    scored_by: str | None
    to_score: bool
    why: str
    path: Location | None = None


def config_fingerprint(config: Config, as_of: date) -> str:
    """A hash of what scoring takes from the live config: the file's dialect, the gate, the scope and the attributes."""
    control = config.portfolio.control_count
    files = [config.suite, *([dated(control, as_of)] if control else [])]
    parts: list[object] = [
        config.portfolio.csv.model_dump(exclude_defaults=True),
        sorted((name, column.type) for name, column in config.columns.items()),
        [file.is_file() and file.read_bytes() for file in files],
    ]
    if config.portfolio.filter or config.attributes:
        parts.append([config.portfolio.filter, config.portfolio.keep, config.segment_columns])
    return hashlib.sha256(repr(parts).encode()).hexdigest()


def plan_run(
    engine: Engine,
    warehouse: Warehouse,
    config: Config,
    as_of: date,
    version: str,
    path: Location | None = None,
    *,
    force: bool = False,
) -> RunPlan:
    """`path` is a file that the operator has named for the date."""
    before = next(iter(published_deliveries(warehouse, config, [as_of])), None)
    if before is None:
        return RunPlan(
            None, True, "it was withdrawn" if as_of in warehouse.stored_dates() else "not published", path
        )
    correction, scored_by = before.named_input, before.run.get("model_version") or "an unknown version"
    recorded = warehouse.read_dated("snapshots", [as_of])
    if len(recorded) and not force:
        return _plan_from_snapshots(engine, warehouse, config, before, recorded, version, path)
    if force:
        if correction and (
            _is_unchanged(warehouse, before, _files(engine, warehouse, correction, as_of)[1])
            or (len(recorded) and _holds_several(recorded, correction))
        ):
            return RunPlan(scored_by, True, f"forced, from {correction}", correction)
        note = f", from its drop, since {correction} is gone or changed" if correction else ""
        return RunPlan(scored_by, True, f"forced{note}")
    source = path or dated(config.portfolio.path, as_of)
    has_come, files = _files(engine, warehouse, source, as_of)
    if _is_unchanged(warehouse, before, files) or not (has_come or path or correction):
        return RunPlan(scored_by, False, _other_differences(config, before, scored_by, version))
    if path is None and correction:
        return RunPlan(scored_by, False, f"it stands on {correction}, which was named with --input")
    undone = rolled_back_runs(warehouse, before.run.get("run_id"))
    if path is None and files and any(was_read_by(run, files) for run in undone):
        return RunPlan(scored_by, False, "its drop was published and then rolled back")
    return RunPlan(scored_by, True, "its drop has changed", path)


def _plan_from_snapshots(
    engine: Engine,
    warehouse: Warehouse,
    config: Config,
    before: Delivery,
    recorded: pd.DataFrame,
    version: str,
    path: Location | None,
) -> RunPlan:
    """By the content of the date's snapshot and its past, since a file of them grows without changing either."""
    as_of, scored_by = before.as_of, before.run["model_version"]
    left = RunPlan(scored_by, False, _other_differences(config, before, scored_by, version))
    schema, live = dated_inputs(config, warehouse.models.load(scored_by).manifest), live_schema(config)
    if schema is None or not (path or before.named_input or is_there(source_of(config, as_of))):
        return left
    schema = schema.merged(live.only(hashed_columns(recorded.iloc[-1]).intersection(live.read)))
    with warehouse.run("snapshots", as_of) as run:
        finder = SnapshotFinder(engine, warehouse, config, schema, run.scratch, as_of)
        try:
            own = finder.on(as_of, path) if path else finder.as_published(as_of)
            found, fingerprint = current_checksums(finder, own, schema)
        except StoreError:
            raise
        except ScorehouseError as error:
            is_gone = isinstance(error, NoSnapshot) and not path
            return left if is_gone else RunPlan(scored_by, True, "its snapshots can no longer be read", path)
    if before.named_input and not path and own.file.path != before.named_input:
        return RunPlan(scored_by, False, f"it stands on {before.named_input}, which was named with --input")
    is_other = not path and fingerprint != before.run["input_fingerprint"]
    undone = rolled_back_runs(warehouse, before.run["run_id"]) if is_other else []
    if any(run["input_fingerprint"] == fingerprint for run in undone):
        return RunPlan(scored_by, False, "its snapshot was published and then rolled back")
    # A past that the gate would object to is no reason to restate.
    objections = SnapshotStatus.of(
        warehouse, finder.calendar, found[:-1], past_schema(schema).read
    ).objections
    mark_stale_dates(warehouse, finder.calendar, found[~found["snapshot_date"].isin(objections)])
    marked, slot = warehouse.read_dated("snapshots", [as_of]), finder.calendar.slot
    changed = {*marked["snapshot_date"][marked["stale"]]}
    changed |= {day for day in found["snapshot_date"] if slot(day) not in slot(list(marked["snapshot_date"]))}
    if not changed and own.day == recorded["snapshot_date"].iloc[-1]:
        return left
    why = f"the snapshot for {finder.calendar.listed(sorted(changed or [own.day]))} has come or changed"
    return RunPlan(scored_by, True, why, path or before.named_input)


def _holds_several(recorded: pd.DataFrame, path: Location) -> bool:
    return is_there(path) and (recorded["source_file"] == str(path)).sum() > 1


def _files(engine: Engine, warehouse: Warehouse, path: Input, as_of: date) -> tuple[bool, InputFiles | None]:
    """Whether it is there, and its files unless they would be refused."""
    with ExitStack() as stack:
        try:
            if not isinstance(path, CatalogTable):
                return True, files_at(path)
            files = files_of(engine, path, stack.enter_context(warehouse.run("table", as_of)).scratch)
            # The copy ends with the run, so it is hashed now.
            return bool(files.fingerprint), files
        except (Absent, DataRefused) as error:
            return not isinstance(error, Absent), None


def _is_unchanged(warehouse: Warehouse, before: Delivery, files: InputFiles | None) -> bool:
    """Objects and Delta files that the run recorded need not be fetched again."""
    if files and files.records and files.stamp and before.run:
        recorded = warehouse.read_runs("run_inputs", before.run["run_id"])
        if list(recorded["stamp"]) == [files.stamp]:
            return True
    return before.came_from(files)


def _other_differences(config: Config, before: Delivery, scored_by: str, version: str) -> str:
    if scored_by != version:
        return f"it stays as {scored_by} scored it; --force restates it with {version}"
    if before.run.get("config_fingerprint") not in (None, config_fingerprint(config, before.as_of)):
        return "the config or the suite has changed since; --force restates it"
    return ""

"""Whether a run that nobody forced should score a date. People were told what is published, so little changes it."""

import hashlib
from dataclasses import dataclass
from datetime import date
from pathlib import Path

from scorehouse.jobs.config.data import dated
from scorehouse.jobs.config.portfolio import Config
from scorehouse.jobs.errors import ScorehouseError
from scorehouse.jobs.ingest.formats.files import InputFiles
from scorehouse.jobs.scoring.delivery import Delivery, published_deliveries, was_read_by
from scorehouse.jobs.warehouse.interface import Warehouse


@dataclass(frozen=True)
class Need:
    """`why` is the reason to score or, for a date to leave, what `--force` would change.

    `scored_by` is the version behind what is published. `path` is the file to score, if that is not the date's drop.
    """

    scored_by: str | None
    to_score: bool
    why: str
    path: Path | None = None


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


def need_of(
    warehouse: Warehouse,
    config: Config,
    as_of: date,
    version: str,
    path: Path | None = None,
    *,
    force: bool = False,
) -> Need:
    """`path` is a file that the operator has named for the date."""
    before = next(iter(published_deliveries(warehouse, config, [as_of])), None)
    if before is None:
        return Need(None, True, "not published", path)
    correction, scored_by = before.named_input, before.run.get("model_version") or "an unknown version"
    if force:
        if correction and before.came_from(_files(correction)):
            return Need(scored_by, True, f"forced, from {correction}", correction)
        note = f", from its drop, since {correction} is gone or changed" if correction else ""
        return Need(scored_by, True, f"forced{note}")
    source = path or dated(config.portfolio.path, as_of)
    files = _files(source)
    if before.came_from(files) or not (source.exists() or path or correction):
        return Need(scored_by, False, _other_differences(config, before, scored_by, version))
    if path is None and correction:
        return Need(scored_by, False, f"it stands on {correction}, which was named with --input")
    if path is None and files and _was_rolled_back(warehouse, before, files):
        return Need(scored_by, False, "its drop was published and then rolled back")
    return Need(scored_by, True, "its drop has changed", path)


def _files(path: Path) -> InputFiles | None:
    """None for what is not there, or would be refused."""
    try:
        return InputFiles.at(path)
    except ScorehouseError:
        return None


def _other_differences(config: Config, before: Delivery, scored_by: str, version: str) -> str:
    if scored_by != version:
        return f"it stays as {scored_by} scored it; --force restates it with {version}"
    if before.run.get("config_fingerprint") not in (None, config_fingerprint(config, before.as_of)):
        return "the config or the suite has changed since; --force restates it"
    return ""


def _was_rolled_back(warehouse: Warehouse, before: Delivery, files: InputFiles) -> bool:
    """Only a rollback leaves a run in place after a later one has published."""
    return any(
        (run["job"], run["as_of_date"], run["outcome"]) == ("score", before.as_of, "succeeded")
        and was_read_by(run, files)
        and run["started_at"] > before.run.get("started_at", run["started_at"])
        for run in warehouse.run_records()
    )

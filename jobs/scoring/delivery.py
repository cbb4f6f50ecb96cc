"""The file behind a published date."""

from dataclasses import dataclass
from datetime import date
from os.path import relpath
from pathlib import Path
from typing import Any

from scorehouse.jobs.config.data import dated
from scorehouse.jobs.config.portfolio import Config
from scorehouse.jobs.ingest.formats.files import InputFiles
from scorehouse.jobs.ingest.formats.text import is_gzipped
from scorehouse.jobs.storage.location import Location, locate
from scorehouse.jobs.warehouse.interface import Warehouse, run_record


@dataclass(frozen=True)
class Delivery:
    """`run` is the scoring run's row of `runs`. `named_input` is the file, if it was named with --input."""

    as_of: date
    run: dict[str, Any]
    named_input: Location | None
    accepted: str | None
    ends_in_line_break: bool | None
    sample_hash: str | None
    key_notation: str | None

    def came_from(self, files: InputFiles | None) -> bool:
        return files is not None and was_read_by(self.run, files)


def was_read_by(run: dict[str, Any], files: InputFiles) -> bool:
    """Runs of format 1 hashed a folder or a gzip file by an older rule."""
    recorded = run.get("input_fingerprint")
    may_differ = (
        isinstance(files.path, Path) and not files.table and (files.path.is_dir() or is_gzipped(files.path))
    )
    return recorded == files.fingerprint or (may_differ and recorded == files.plain_fingerprint)


def read_misdated(run: dict[str, Any], files: InputFiles, as_of: date) -> bool:
    """Whether another date's run was given this date's own file, which is then still new."""
    return run.get("input_path") == str(files.path) and str(as_of) in str(files.path)


def published_deliveries(warehouse: Warehouse, config: Config, dates: list[date]) -> list[Delivery]:
    """For those of the dates that are published, in the same order."""
    deliveries = []
    stored = warehouse.read_dated("deliveries", dates).replace({float("nan"): None}).to_dict("records")
    by_run = {row["run_id"]: row for row in stored}
    published = warehouse.published_runs(dates)
    runs = warehouse.run_records() if len(by_run) < len(published) else []
    histories = {run["input_path"] for run in runs if run["job"] == "train" and run["input_path"]}
    for as_of, run_id in published.items():
        run, row = run_record(warehouse, run_id), by_run.get(run_id, {})
        path = locate(run.get("input_path") or "").absolute()
        named = row["named_input"] if row else not _was_own_drop(config, as_of, path, histories)
        noted = map(row.get, ("accepted", "ends_in_line_break", "sample_hash", "key_notation"))
        deliveries.append(Delivery(as_of, run, path if named else None, *noted))
    return deliveries


def _was_own_drop(config: Config, as_of: date, path: Location, histories: set[str]) -> bool:
    """Format 1 recorded only the path. If the portfolio has moved since, where its history lay shows from where."""
    own = dated(config.portfolio.path, as_of)
    return path.resolve() == own.resolve() or any(
        relpath(str(path), history) == relpath(str(own), str(config.history.path)) for history in histories
    )

"""Versions and promotions on an object store, by conditional writes."""

import secrets
from collections.abc import Callable
from datetime import UTC, date, datetime
from itertools import count
from typing import TYPE_CHECKING, Any

from scorehouse.jobs.storage.conditional import amend, create
from scorehouse.jobs.storage.files import at_once
from scorehouse.jobs.storage.location import Location, Url
from scorehouse.jobs.warehouse.deadline import require_time_left
from scorehouse.jobs.warehouse.manifest import Manifest, Promotion
from scorehouse.jobs.warehouse.promotions import log_bytes
from scorehouse.jobs.warehouse.registry import BaseRegistry, first_promotion, versions_among
from scorehouse.jobs.warehouse.versions import MANIFEST, ModelVersion, read_if_there, version_files

if TYPE_CHECKING:
    from credit_models.scoring.scorer import Scorer


class StoreRegistry(BaseRegistry):
    def __init__(self, root: Url, run_records: Callable[[], list[dict[str, Any]]]) -> None:
        super().__init__(root)
        self._folder, self._names, self._run_records = root / "models", root / "_work/names", run_records
        # It stands from before the first version is stored until the log is, so a log that is lost is noticed.
        self._unlogged = self._names / "unlogged"
        self._known: set[str] = set()
        self._contents: dict[Location, bytes | None] = {}

    def versions(self) -> list[str]:
        self._known = {file.parent.name for file in self._folder.glob(f"*/{MANIFEST}")}
        return versions_among(self._known)

    def load(self, version: str) -> ModelVersion:
        return self._version(version) if version in self._known else super().load(version)

    def _version(self, name: str) -> ModelVersion:
        return ModelVersion(self._folder / name, self._read_once)

    def _read_once(self, file: Location) -> bytes | None:
        if file not in self._contents:
            self._contents[file] = read_if_there(file)
        return self._contents[file]

    def register(self, manifest: Manifest, scorer: "Scorer", scratch: Location) -> ModelVersion:
        """Claim the next name, and write the manifest last: a version is one that has it."""
        require_time_left()
        names, claim = (
            (f"v{number}" for number in count(self._next_number(self._run_records()))),
            secrets.token_bytes(),
        )
        version = next(name for name in names if create(self._names / name, claim))
        files = version_files(manifest.model_copy(update={"version": version}), scorer)
        at_once(
            lambda name: (self._folder / version / name).write_bytes(files[name]), set(files) - {MANIFEST}
        )
        if first := not self.versions():
            self._unlogged.write_bytes(b"")
        require_time_left()
        create(self._folder / version / MANIFEST, files[MANIFEST])
        if first:
            self._extend_log([])
        return self.load(version)

    def _first_is_implied(self) -> bool:
        return self._unlogged.is_file() or super()._first_is_implied()

    def _append(self, version: str, effective: date) -> Promotion:
        require_time_left()
        promotion = Promotion(version=version, effective=effective, recorded_at=datetime.now(UTC))
        self._extend_log([promotion])
        return promotion

    def _extend_log(self, more: list[Promotion]) -> None:
        log, copy = (self._folder / each.name for each in (self._log.path, self._log.copy))
        copied = read_if_there(copy)

        def extended(content: bytes | None) -> bytes:
            logged = self._log.parsed(copied, content)
            if not logged and self._first_is_implied():
                logged = [first_promotion(self.load(self.versions()[0]).manifest)]
            return log_bytes([*logged, *(each for each in more if each not in logged)])

        lines = amend(log, extended) or b""
        amend(copy, lambda content: lines if lines.startswith(content or b"") else None)
        self._unlogged.unlink()

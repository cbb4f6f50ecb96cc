"""Versions and promotions in a folder: each is one rename, under a lock."""

from contextlib import suppress
from datetime import UTC, date, datetime
from pathlib import Path
from typing import TYPE_CHECKING

from scorehouse.jobs.errors import ScorehouseError
from scorehouse.jobs.storage.location import Location
from scorehouse.jobs.warehouse.deadline import require_time_left
from scorehouse.jobs.warehouse.local import disk
from scorehouse.jobs.warehouse.local.layout import Layout
from scorehouse.jobs.warehouse.local.runs import run_records
from scorehouse.jobs.warehouse.manifest import Manifest, Promotion
from scorehouse.jobs.warehouse.promotions import log_bytes
from scorehouse.jobs.warehouse.registry import BaseRegistry, first_promotion, versions_among
from scorehouse.jobs.warehouse.versions import CHECKSUMS, ModelVersion, checksums_of, version_files

if TYPE_CHECKING:
    from credit_models.scoring.scorer import Scorer


class LocalRegistry(BaseRegistry):
    def __init__(self, layout: Layout) -> None:
        super().__init__(layout.root)
        self.layout, self.folder = layout, layout.root / "models"

    def versions(self) -> list[str]:
        return versions_among(path.name for path in self.folder.glob("v*"))

    def _version(self, name: str) -> ModelVersion:
        return ModelVersion(self.folder / name)

    def register(self, manifest: Manifest, scorer: "Scorer", scratch: Location) -> ModelVersion:
        """Store the next version. The first becomes champion."""
        assert isinstance(scratch, Path)
        (staged := scratch / f"model-{manifest.kind}").mkdir()
        with disk.locked(self.layout.lock("models")):
            require_time_left()
            named = manifest.model_copy(update={"version": f"v{self._next_number(run_records(self.layout))}"})
            for name, content in version_files(named, scorer).items():
                (staged / name).write_bytes(content)
            disk.sync(*staged.iterdir(), staged)
            # The log comes first, so that no crash leaves a version without one. One entry alone is such a remnant.
            if not self.versions() and len(self._log.read()) < 2:
                self._write_log([first_promotion(named)])
            disk.move(staged, self.folder / named.version)
        return self.load(named.version)

    def migrate(self) -> None:
        """Give versions of format 1 their hashes, and their first promotion, which was implied, a log."""
        if not (bare := self._without_hashes()):
            return
        with disk.locked(self.layout.lock("models")), suppress(ScorehouseError):
            self._write_log(self.promotions())
            for folder in (self.folder / name for name in bare if self.load(name).is_whole()):
                disk.write_whole(folder / CHECKSUMS, checksums_of(folder), self.layout.work)

    def _append(self, version: str, effective: date) -> Promotion:
        with disk.locked(self.layout.lock("models")):
            require_time_left()
            promotion = Promotion(version=version, effective=effective, recorded_at=datetime.now(UTC))
            self._write_log([*self._log.read(), promotion])
        return promotion

    def _write_log(self, promotions: list[Promotion]) -> None:
        lines, log, copy = (
            log_bytes(promotions),
            self.folder / self._log.path.name,
            self.folder / self._log.copy.name,
        )
        if copy.exists() and not lines.startswith(copy.read_bytes()):
            copy.unlink()
        for path in (log, copy):
            disk.write_whole(path, lines, self.layout.work)

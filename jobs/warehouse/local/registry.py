"""Model versions, which never change, and which of them is champion on a date."""

import json
import re
from contextlib import suppress
from dataclasses import dataclass
from datetime import UTC, date, datetime
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

from pydantic import ValidationError

from scorehouse.jobs.config.problems import problems_in
from scorehouse.jobs.errors import ScorehouseError, UsageError
from scorehouse.jobs.warehouse.deadline import require_time_left
from scorehouse.jobs.warehouse.local import disk
from scorehouse.jobs.warehouse.local.checksums import CHECKSUMS, checksums_of, damaged, read_checked
from scorehouse.jobs.warehouse.local.layout import Layout
from scorehouse.jobs.warehouse.local.promotions import PromotionLog
from scorehouse.jobs.warehouse.local.runs import run_records
from scorehouse.jobs.warehouse.manifest import Manifest, Promotion

if TYPE_CHECKING:
    from credit_models.scoring.scorer import Scorer


@dataclass(frozen=True)
class ModelVersion:
    folder: Path

    @cached_property
    def manifest(self) -> Manifest:
        path = self.folder / "manifest.json"
        saved = self._read(path.name)
        if saved.get("format_version", 1) not in (1, 2):
            raise ScorehouseError(f"{self.folder} was written by a later Scorehouse. Upgrade to read it.")
        try:
            manifest = Manifest.model_validate(saved)
        except ValidationError as error:
            raise damaged(path, f"is not a manifest ({problems_in(error)})") from error
        if manifest.version != self.folder.name:
            raise damaged(path, f"is that of {manifest.version}")
        if manifest.format_version > 1 and not (self.folder / CHECKSUMS).exists():
            raise damaged(self.folder / CHECKSUMS, "is missing")
        return manifest

    @cached_property
    def scorer(self) -> "Scorer":
        from credit_models.scoring.scorer import Scorer

        saved = self._read("model.json")
        state = saved["model"]["state"]
        state |= {name: self._read(name) for name in _own_files(state)}
        return Scorer.from_dict(saved)

    def _read(self, name: str) -> dict[str, Any]:
        try:
            return dict(json.loads(read_checked(self.folder / name)))
        except (ValueError, TypeError) as error:
            raise damaged(self.folder / name, "is cut off or damaged") from error

    def is_whole(self) -> bool:
        try:
            names = _own_files(self._read("model.json")["model"]["state"])
            return bool(self.manifest) and all(self._read(name) is not None for name in names)
        except ScorehouseError:
            return False


def _own_files(state: dict[str, Any]) -> list[str]:
    """The parts of a model's state that are kept as files, such as trees in XGBoost's own format."""
    return [name for name in state if re.fullmatch(r"\w+\.json", name)]


def _first_promotion(first: Manifest) -> Promotion:
    return Promotion(version=first.version, effective=first.created_at.date(), recorded_at=first.created_at)


@dataclass(frozen=True)
class Registry:
    layout: Layout

    @property
    def folder(self) -> Path:
        return self.layout.root / "models"

    @property
    def _log(self) -> PromotionLog:
        return PromotionLog(self.folder, self.layout.work)

    def versions(self) -> list[str]:
        names = (path.name for path in self.folder.glob("v*") if re.fullmatch(r"v\d+", path.name))
        return sorted(names, key=lambda name: int(name[1:]))

    def load(self, version: str) -> ModelVersion:
        known, name = self.versions(), "v" + version.lower().removeprefix("v")
        if name not in known:
            others = f"The versions are {', '.join(known)}." if known else "Run `scorehouse train` first."
            raise UsageError(f"There is no model {version}. {others}")
        return ModelVersion(self.folder / name)

    def register(self, manifest: Manifest, scorer: "Scorer", scratch: Path) -> ModelVersion:
        """Store the next version. The first becomes champion."""
        staged = scratch / f"model-{manifest.kind}"
        staged.mkdir()
        saved = json.loads(json.dumps(scorer.to_dict(), allow_nan=False))
        state = saved["model"]["state"]
        for name in _own_files(state):
            (staged / name).write_text(json.dumps(state[name]))
            state[name] = None
        (staged / "model.json").write_text(json.dumps(saved))
        with disk.locked(self.layout.lock("models")):
            require_time_left()
            version = self._next_name()
            named = manifest.model_copy(update={"version": version})
            (staged / "manifest.json").write_text(named.model_dump_json(indent=2), encoding="utf-8")
            (staged / CHECKSUMS).write_bytes(checksums_of(staged))
            disk.sync(*staged.iterdir(), staged)
            # The log comes first, so that no crash leaves a version without one. One entry alone is such a remnant.
            if not self.versions() and len(self._log.read()) < 2:
                self._log.write([_first_promotion(named)])
            disk.move(staged, self.folder / version)
        return self.load(version)

    def _next_name(self) -> str:
        """Scores bear their version's name, so that of a deleted version is not used again."""
        used = [*self.versions(), *(run["model_version"] or "v0" for run in run_records(self.layout))]
        return f"v{1 + max((int(name[1:]) for name in used), default=0)}"

    def migrate(self) -> None:
        """Give versions of format 1 their hashes, and their first promotion, which was implied, a log."""
        if not (bare := self._without_hashes()):
            return
        with disk.locked(self.layout.lock("models")), suppress(ScorehouseError):
            self._log.write(self.promotions())
            for version in map(self.load, bare):
                if version.is_whole():
                    disk.write_whole(
                        version.folder / CHECKSUMS, checksums_of(version.folder), self.layout.work
                    )

    def _without_hashes(self) -> list[str]:
        return [name for name in self.versions() if not (self.folder / name / CHECKSUMS).exists()]

    def promotions(self) -> list[Promotion]:
        """In the order recorded."""
        if not (versions := self.versions()):
            return []
        if logged := self._log.read():
            return logged
        if self._without_hashes() == versions:
            return [_first_promotion(self.load(versions[0]).manifest)]
        raise ScorehouseError(
            f"{self._log.path} is missing, so the champion is not known. Restore it from a backup, or start a new "
            "log with `scorehouse models promote`: the first version that you name is champion for all earlier dates."
        )

    def promote(self, version: str, effective: date) -> Promotion:
        chosen = self.load(version)
        # A damaged version must be found now, and not in the night.
        name, _ = chosen.manifest.version, chosen.scorer
        with disk.locked(self.layout.lock("models")):
            require_time_left()
            promotion = Promotion(version=name, effective=effective, recorded_at=datetime.now(UTC))
            self._log.write([*self._log.read(), promotion])
        return promotion

    def champion_on(self, as_of: date) -> ModelVersion:
        """The version last made effective on or before the date; failing that, the first champion."""
        promotions = self.promotions()
        if not promotions:
            raise UsageError(f"There is no model in {self.layout.root} yet. Run `scorehouse train` first.")
        first, *later = promotions
        in_effect = sorted(
            (each for each in later if each.effective <= as_of), key=lambda each: each.effective
        )
        return self.load([first, *in_effect][-1].version)

    def choose(self, as_of: date, version: str | None) -> ModelVersion:
        """The version asked for, or else the date's champion."""
        return self.load(version) if version else self.champion_on(as_of)

"""Immutable model versions, and the log of which is champion from when."""

import json
import re
from dataclasses import dataclass
from datetime import UTC, date, datetime
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

from pydantic import BaseModel

from jobs.errors import ScorehouseError, UsageError
from jobs.warehouse import disk
from jobs.warehouse.layout import Layout
from jobs.warehouse.manifest import Manifest

if TYPE_CHECKING:
    from credit_models.scoring.scorer import Scorer


class Promotion(BaseModel, frozen=True):
    version: str
    effective: date
    recorded_at: datetime


@dataclass(frozen=True)
class ModelVersion:
    folder: Path

    @cached_property
    def manifest(self) -> Manifest:
        saved = json.loads((self.folder / "manifest.json").read_bytes())
        if saved["format_version"] not in (1, 2):
            raise ScorehouseError(f"{self.folder} was written by a later Scorehouse. Upgrade to read it.")
        return Manifest.model_validate(saved)

    @cached_property
    def scorer(self) -> "Scorer":
        from credit_models.scoring.scorer import Scorer

        saved = json.loads((self.folder / "model.json").read_bytes())
        state = saved["model"]["state"]
        state |= {name: json.loads((self.folder / name).read_bytes()) for name in _own_files(state)}
        return Scorer.from_dict(saved)


def _own_files(state: dict[str, Any]) -> list[str]:
    """The parts of a model's state that are kept as files, such as trees in XGBoost's own format."""
    return [name for name in state if re.fullmatch(r"\w+\.json", name)]


@dataclass(frozen=True)
class Registry:
    layout: Layout

    @property
    def folder(self) -> Path:
        return self.layout.root / "models"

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
            version = f"v{1 + max((int(name[1:]) for name in self.versions()), default=0)}"
            named = manifest.model_copy(update={"version": version})
            (staged / "manifest.json").write_text(named.model_dump_json(indent=2), encoding="utf-8")
            disk.sync(*staged.iterdir(), staged)
            disk.move(staged, self.folder / version)
        return self.load(version)

    def promotions(self) -> list[Promotion]:
        """In the order recorded. The first version's is implied, so no crash can leave it unpromoted."""
        log = self.folder / "promotions.jsonl"
        if log.exists():
            return [Promotion.model_validate_json(line) for line in log.read_text().splitlines()]
        firsts = [self.load(version).manifest for version in self.versions()[:1]]
        return [
            Promotion(version=first.version, effective=first.created_at.date(), recorded_at=first.created_at)
            for first in firsts
        ]

    def promote(self, version: str, effective: date) -> Promotion:
        name = self.load(version).folder.name
        with disk.locked(self.layout.lock("models")):
            promotion = Promotion(version=name, effective=effective, recorded_at=datetime.now(UTC))
            lines = "".join(each.model_dump_json() + "\n" for each in [*self.promotions(), promotion])
            disk.write_whole(self.folder / "promotions.jsonl", lines.encode(), self.layout.work)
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

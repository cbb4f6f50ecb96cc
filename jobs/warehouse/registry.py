"""Model versions, which never change, and which of them is champion on a date."""

import re
from abc import ABC, abstractmethod
from collections.abc import Iterable
from datetime import date
from typing import Any

from scorehouse.jobs.errors import ScorehouseError, UsageError
from scorehouse.jobs.storage.location import Location
from scorehouse.jobs.warehouse.manifest import Manifest, Promotion
from scorehouse.jobs.warehouse.promotions import PromotionLog
from scorehouse.jobs.warehouse.versions import CHECKSUMS, ModelVersion


def first_promotion(first: Manifest) -> Promotion:
    return Promotion(version=first.version, effective=first.created_at.date(), recorded_at=first.created_at)


def versions_among(names: Iterable[str]) -> list[str]:
    return sorted((name for name in names if re.fullmatch(r"v\d+", name)), key=lambda name: int(name[1:]))


class BaseRegistry(ABC):
    """All but how a version and a promotion are stored safely."""

    def __init__(self, root: Location) -> None:
        self._root, self._log = root, PromotionLog(root / "models")

    @abstractmethod
    def versions(self) -> list[str]: ...

    @abstractmethod
    def _version(self, name: str) -> ModelVersion: ...

    @abstractmethod
    def _append(self, version: str, effective: date) -> Promotion: ...

    def load(self, version: str) -> ModelVersion:
        known, name = self.versions(), "v" + version.lower().removeprefix("v")
        if name not in known:
            others = f"The versions are {', '.join(known)}." if known else "Run `scorehouse train` first."
            raise UsageError(f"There is no model {version}. {others}")
        return self._version(name)

    def _next_number(self, runs: Iterable[dict[str, Any]]) -> int:
        """Scores bear their version's name, so that of a deleted version is not used again."""
        used = [*self.versions(), *(run["model_version"] or "v0" for run in runs)]
        return 1 + max((int(name[1:]) for name in used), default=0)

    def _without_hashes(self) -> list[str]:
        return [name for name in self.versions() if not (self._log.folder / name / CHECKSUMS).exists()]

    def _first_is_implied(self) -> bool:
        """Format 1 logged no promotion of the first version."""
        return self._without_hashes() == self.versions()

    def promotions(self) -> list[Promotion]:
        """In the order recorded."""
        if not (versions := self.versions()):
            return []
        if logged := self._log.read():
            return logged
        if self._first_is_implied():
            return [first_promotion(self.load(versions[0]).manifest)]
        # Another process may have started the log just now.
        if logged := self._log.read():
            return logged
        raise ScorehouseError(
            f"{self._log.path} is missing, so the champion is not known. Restore it from a backup, or start a new "
            "log with `scorehouse models promote`: the first version that you name is champion for all earlier dates."
        )

    def promote(self, version: str, effective: date) -> Promotion:
        chosen = self.load(version)
        # A damaged version must be found now, and not in the night.
        name, _ = chosen.manifest.version, chosen.scorer
        return self._append(name, effective)

    def champion_on(self, as_of: date) -> ModelVersion:
        """The version last made effective on or before the date; failing that, the first champion."""
        promotions = self.promotions()
        if not promotions:
            raise UsageError(f"There is no model in {self._root} yet. Run `scorehouse train` first.")
        first, *later = promotions
        in_effect = sorted(
            (each for each in later if each.effective <= as_of), key=lambda each: each.effective
        )
        return self.load([first, *in_effect][-1].version)

    def choose(self, as_of: date, version: str | None) -> ModelVersion:
        """The version asked for, or else the date's champion."""
        return self.load(version) if version else self.champion_on(as_of)

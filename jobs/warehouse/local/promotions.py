"""The log of which version is champion from when."""

from dataclasses import dataclass
from pathlib import Path

from pydantic import ValidationError

from scorehouse.jobs.errors import ScorehouseError
from scorehouse.jobs.warehouse.local import disk
from scorehouse.jobs.warehouse.manifest import Promotion


@dataclass(frozen=True)
class PromotionLog:
    """The copy is written second, so a log that does not start with it has lost or changed an entry."""

    folder: Path
    scratch: Path

    @property
    def path(self) -> Path:
        return self.folder / "promotions.jsonl"

    @property
    def copy(self) -> Path:
        return self.folder / "promotions.copy.jsonl"

    def read(self) -> list[Promotion]:
        """In the order recorded. Empty if there is no trace of a log."""
        copy, log = (path.read_bytes() if path.exists() else None for path in (self.copy, self.path))
        if copy is None and log is None:
            return []
        try:
            if log and log.startswith(copy or b""):
                return [Promotion.model_validate_json(line) for line in log.splitlines()]
        except ValidationError:
            pass
        source = f"its copy, {self.copy.name}" if copy else "a backup"
        raise ScorehouseError(
            f"{self.path} {'is missing' if log is None else 'was cut or edited'}, so the champion is not known. "
            f"Restore it from {source}."
        )

    def write(self, promotions: list[Promotion]) -> None:
        lines = "".join(each.model_dump_json() + "\n" for each in promotions).encode()
        if self.copy.exists() and not lines.startswith(self.copy.read_bytes()):
            self.copy.unlink()
        for path in (self.path, self.copy):
            disk.write_whole(path, lines, self.scratch)

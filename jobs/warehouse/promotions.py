"""The log of which version is champion from when."""

from dataclasses import dataclass

from pydantic import ValidationError

from scorehouse.jobs.errors import ScorehouseError
from scorehouse.jobs.storage.location import Location
from scorehouse.jobs.warehouse.manifest import Promotion
from scorehouse.jobs.warehouse.versions import read_if_there


@dataclass(frozen=True)
class PromotionLog:
    """The copy is written second, so a log that does not start with it has lost or changed an entry."""

    folder: Location

    @property
    def path(self) -> Location:
        return self.folder / "promotions.jsonl"

    @property
    def copy(self) -> Location:
        return self.folder / "promotions.copy.jsonl"

    def read(self) -> list[Promotion]:
        """In the order recorded. Empty if there is no trace of a log."""
        return self.parsed(read_if_there(self.copy), read_if_there(self.path))

    def parsed(self, copy: bytes | None, log: bytes | None) -> list[Promotion]:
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


def log_bytes(promotions: list[Promotion]) -> bytes:
    return "".join(each.model_dump_json() + "\n" for each in promotions).encode()

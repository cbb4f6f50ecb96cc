"""The files behind a path, and proof that they stay as they were."""

import hashlib
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Self

from jobs.errors import DataRefused, UsageError


@dataclass(frozen=True)
class InputFiles:
    """One file, or a folder's files in order of name, each with its size and times when first seen."""

    path: Path
    stamps: dict[Path, tuple[int, int, int]]

    @classmethod
    def at(cls, path: Path) -> Self:
        path = path.absolute()
        if not path.exists():
            raise UsageError(f"There is no file or folder {path}.")
        stamps = _stamps(path)
        if not any(size for size, _, _ in stamps.values()):
            raise DataRefused(f"{path} is empty.")
        return cls(path, stamps)

    @cached_property
    def fingerprint(self) -> str:
        """A hash of the content."""
        whole = hashlib.sha256()
        for path in self.stamps:
            with path.open("rb") as file:
                whole.update(hashlib.file_digest(file, "sha256").digest())
        return whole.hexdigest()

    def require_unchanged(self) -> None:
        if _stamps(self.path) != self.stamps:
            raise DataRefused(f"{self.path} changed while it was being read. Run again once it is complete.")


def _stamps(path: Path) -> dict[Path, tuple[int, int, int]]:
    # Markers, checksums and spreadsheets' lock files start with these characters.
    inside = (
        each for each in path.rglob("*") if not any(part[0] in "._~" for part in each.relative_to(path).parts)
    )
    files = [each for each in (sorted(inside) if path.is_dir() else [path]) if each.is_file()]
    return {
        each: (stat.st_size, stat.st_mtime_ns, stat.st_ctime_ns) for each in files for stat in [each.stat()]
    }

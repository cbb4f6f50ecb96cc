"""A hash of each file of a model version, in the format of `sha256sum`."""

import hashlib
from pathlib import Path

from scorehouse.jobs.errors import ScorehouseError

CHECKSUMS = "SHA256SUMS"


def _line(name: str, content: bytes) -> bytes:
    return f"{hashlib.sha256(content).hexdigest()}  {name}\n".encode()


def checksums_of(folder: Path) -> bytes:
    return b"".join(_line(path.name, path.read_bytes()) for path in sorted(folder.glob("*.json")))


def read_checked(path: Path) -> bytes:
    """A version's file, if it is as it was stored."""
    if not path.is_file():
        raise damaged(path, "is missing")
    content, stored = path.read_bytes(), path.with_name(CHECKSUMS)
    if stored.exists() and _line(path.name, content) not in stored.read_bytes():
        raise damaged(path, f"does not match its hash in {CHECKSUMS}, so one of them was edited or damaged")
    return content


def damaged(path: Path, fault: str) -> ScorehouseError:
    return ScorehouseError(
        f"{path} {fault}. A version never changes: restore {path.parent.name} from a backup, "
        "or promote another version."
    )

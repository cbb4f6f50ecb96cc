"""A model version's files, each checked against its hash, which is kept in the format of `sha256sum`."""

import hashlib
import json
import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Any

from pydantic import ValidationError

from scorehouse.jobs.config.problems import problems_in
from scorehouse.jobs.errors import ScorehouseError
from scorehouse.jobs.storage.location import Location
from scorehouse.jobs.warehouse.manifest import Manifest

if TYPE_CHECKING:
    from credit_models.scoring.scorer import Scorer

MANIFEST, CHECKSUMS = "manifest.json", "SHA256SUMS"


def read_if_there(file: Location) -> bytes | None:
    try:
        return file.read_bytes()
    except (FileNotFoundError, IsADirectoryError, NotADirectoryError):
        return None


@dataclass(frozen=True)
class ModelVersion:
    folder: Location
    read: Callable[[Location], bytes | None] = read_if_there

    @cached_property
    def manifest(self) -> Manifest:
        path = self.folder / MANIFEST
        saved = self._read(path.name)
        if saved.get("format_version", 1) not in (1, 2):
            raise ScorehouseError(f"{self.folder} was written by a later Scorehouse. Upgrade to read it.")
        try:
            manifest = Manifest.model_validate(saved)
        except ValidationError as error:
            raise damaged(path, f"is not a manifest ({problems_in(error)})") from error
        if manifest.version != self.folder.name:
            raise damaged(path, f"is that of {manifest.version}")
        if manifest.format_version > 1 and self.read(self.folder / CHECKSUMS) is None:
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
        path = self.folder / name
        content, hashes = self.read(path), self.read(self.folder / CHECKSUMS)
        if content is None:
            raise damaged(path, "is missing")
        if hashes is not None and _line(name, content) not in hashes:
            raise damaged(
                path, f"does not match its hash in {CHECKSUMS}, so one of them was edited or damaged"
            )
        try:
            return dict(json.loads(content))
        except (ValueError, TypeError) as error:
            raise damaged(path, "is cut off or damaged") from error

    def is_whole(self) -> bool:
        try:
            names = _own_files(self._read("model.json")["model"]["state"])
            return bool(self.manifest) and all(self._read(name) is not None for name in names)
        except ScorehouseError:
            return False


def _own_files(state: dict[str, Any]) -> list[str]:
    """The parts of a model's state that are kept as files, such as trees in XGBoost's own format."""
    return [name for name in state if re.fullmatch(r"\w+\.json", name)]


def version_files(manifest: Manifest, scorer: "Scorer") -> dict[str, bytes]:
    saved = json.loads(json.dumps(scorer.to_dict(), allow_nan=False))
    state, texts = saved["model"]["state"], {MANIFEST: manifest.model_dump_json(indent=2)}
    for name in _own_files(state):
        texts[name], state[name] = json.dumps(state[name]), None
    files = {name: text.encode() for name, text in {**texts, "model.json": json.dumps(saved)}.items()}
    return {**files, CHECKSUMS: _checksums(files)}


def checksums_of(folder: Location) -> bytes:
    return _checksums({file.name: file.read_bytes() for file in folder.glob("*.json")})


def _checksums(files: Mapping[str, bytes]) -> bytes:
    return b"".join(_line(name, files[name]) for name in sorted(files))


def _line(name: str, content: bytes) -> bytes:
    return f"{hashlib.sha256(content).hexdigest()}  {name}\n".encode()


def damaged(path: Location, fault: str) -> ScorehouseError:
    return ScorehouseError(
        f"{path} {fault}. A version never changes: restore {path.parent.name} from a backup, "
        "or promote another version."
    )

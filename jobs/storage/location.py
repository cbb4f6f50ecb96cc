"""A file or folder: a `Path`, or a `Url` that answers to the same methods."""

import io
import re
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from fnmatch import fnmatchcase
from pathlib import Path, PurePosixPath
from typing import Any, BinaryIO, NamedTuple, Self, cast

from scorehouse.jobs.storage.clients import client_of
from scorehouse.jobs.storage.failures import explained
from scorehouse.jobs.storage.streams import RangeReader, Upload

SCHEMES = ("s3", "s3a", "gs", "az", "abfs", "abfss")
_URL = re.compile(r"([a-zA-Z][a-zA-Z0-9+.-]+):(/+)([^/]*)(.*)", re.DOTALL)
# Azure's container@account is no user's name.
_BUCKET = re.compile(r"[\w.-]+|[a-z0-9-]+@\w+\.(dfs|blob)\.[\w.]+")
_READ_AHEAD = 1 << 20


class Stat(NamedTuple):
    """`tag` changes whenever the object's content does."""

    st_size: int
    st_mtime: float
    tag: str

    @classmethod
    def of(cls, meta: Any) -> Self:
        return cls(meta["size"], meta["last_modified"].timestamp(), (meta["e_tag"] or "").strip('"'))


@dataclass(frozen=True, order=True, repr=False)
class Url:
    """An object, or a prefix of objects. It holds no credentials: each process takes those of its environment.

    `size` saves a request when it is opened. Give it for an object that never changes, or with its `Stat.tag`.
    """

    bucket: str
    key: str = ""
    size: int | None = field(default=None, compare=False)
    tag: str | None = field(default=None, compare=False)

    def __str__(self) -> str:
        return f"{self.bucket}/{self.key}".removesuffix("/")

    def __repr__(self) -> str:
        return f"Url({str(self)!r})"

    def __truediv__(self, more: str | PurePosixPath | Path) -> "Url":
        return Url(
            self.bucket, "/".join(part for part in f"{self.key}/{more}".split("/") if part not in ("", "."))
        )

    @property
    def name(self) -> str:
        return self.key.rpartition("/")[2]

    @property
    def stem(self) -> str:
        return PurePosixPath(self.key).stem

    @property
    def suffix(self) -> str:
        return PurePosixPath(self.key).suffix

    @property
    def parent(self) -> "Url":
        return Url(self.bucket, self.key.rpartition("/")[0])

    def with_name(self, name: str) -> "Url":
        return self.parent / name

    def relative_to(self, folder: "Location") -> PurePosixPath:
        if not self.is_relative_to(folder):
            raise ValueError(f"{self} is not under {folder}")
        return PurePosixPath(str(self).removeprefix(str(folder)).lstrip("/"))

    def is_relative_to(self, folder: "Location") -> bool:
        return f"{self}/".startswith(f"{folder}/")

    def absolute(self) -> Self:
        return self

    def resolve(self) -> "Url":
        """One spelling for one place."""
        return replace(self, bucket=re.sub("^s3a:", "s3:", self.bucket))

    def as_uri(self) -> str:
        from urllib.parse import quote

        return f"{self.resolve().bucket}/{quote(self.key, safe='/=')}".removesuffix("/")

    @property
    def client(self) -> Any:
        return client_of(self.bucket)

    def stat(self) -> Stat:
        with explained(self):
            return Stat.of(self.client.head(self.key))

    def is_file(self) -> bool:
        try:
            return bool(self.key and self.stat())
        except FileNotFoundError:
            return False

    def is_dir(self) -> bool:
        with explained(self):
            return any(self.client.list(self.key or None, chunk_size=1))

    def exists(self) -> bool:
        # A listing that fails says why, and a look at one object does not.
        return self.is_dir() or self.is_file()

    def listing(self) -> dict["Url", Stat]:
        """Every object below, at any depth, in order of name. It takes a request for each thousand."""
        with explained(self):
            found = self.client.list(self.key or None).collect()
        return {
            Url(self.bucket, each["path"]): Stat.of(each)
            for each in sorted(found, key=lambda each: each["path"])
        }

    def iterdir(self) -> Iterator["Url"]:
        with explained(self):
            found = self.client.list_with_delimiter(self.key or None)
        keys = {*found["common_prefixes"], *(each["path"] for each in found["objects"])} - {self.key}
        return (Url(self.bucket, key) for key in sorted(keys))

    def glob(self, pattern: str) -> Iterator["Url"]:
        """Objects only, and no `**`."""
        wanted = pattern.split("/")
        for url in self.listing():
            parts = url.relative_to(self).parts
            if len(parts) == len(wanted) and all(map(fnmatchcase, parts, wanted)):
                yield url

    def read_bytes(self) -> bytes:
        with explained(self):
            return bytes(self.client.get(self.key).bytes())

    def write_bytes(self, content: bytes) -> None:
        """Readers see the old object or the new one."""
        page = {"Content-Type": "text/html; charset=utf-8"} if self.suffix == ".html" else None
        with explained(self):
            self.client.put(self.key, content, attributes=page)

    def open(self, mode: str = "rb") -> BinaryIO:
        """To read by ranges, or to write an object that appears only if its `with` block ends well."""
        if mode not in ("rb", "wb"):
            raise ValueError(f"An object cannot be opened with mode {mode!r}.")
        return cast(
            BinaryIO, Upload(self) if mode == "wb" else io.BufferedReader(RangeReader(self), _READ_AHEAD)
        )

    def mkdir(self, mode: int = 0, parents: bool = False, exist_ok: bool = False) -> None:
        """A store has no folders to make."""

    def unlink(self, missing_ok: bool = True) -> None:
        try:
            with explained(self):
                self.client.delete(self.key)
        except FileNotFoundError:
            if not missing_ok:
                raise


Location = Path | Url


def locate(text: str | Location) -> Location:
    """What a user wrote. The ValueError for a bad URL does not repeat it, since it may hold a secret."""
    if isinstance(text, Url):
        return text
    if not (found := _URL.fullmatch(str(text).strip())):
        return Path(text)
    scheme, slashes, bucket, key = found[1].lower(), *found.groups()[1:]
    if scheme not in SCHEMES:
        raise ValueError(
            f"{scheme}:// is not supported. Give a plain path, or a URL with s3://, gs://, az:// or abfss://."
        )
    named = _BUCKET.fullmatch(bucket) and ("@" not in bucket or scheme.startswith("a"))
    if "?" in bucket + key or (not named and "@" in bucket + key):
        raise ValueError("a URL must not hold credentials or a query. Put credentials in the environment.")
    # `Path` makes one slash of two.
    if not named or len(slashes) > 2:
        raise ValueError(f"the URL names no bucket. Write it as {scheme}://bucket/prefix.")
    if ".." in key.split("/") or re.search(r"[\x00-\x1f\x7f]", key):
        raise ValueError("a URL cannot hold `..` or a control character.")
    return Url(f"{scheme}://{bucket}") / key

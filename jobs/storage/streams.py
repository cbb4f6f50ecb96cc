"""Objects as Python's binary files."""

import io
from operator import itemgetter
from typing import Any, Protocol

from scorehouse.jobs.storage.failures import explained

# S3 takes 10,000 parts of 5 MiB or more, so a file can reach 78 GiB. A smaller one than this is a single request.
_PART_BYTES, _PARTS_AT_ONCE = 8 << 20, 4


class _Object(Protocol):
    @property
    def client(self) -> Any: ...

    @property
    def key(self) -> str: ...

    @property
    def size(self) -> int | None: ...

    @property
    def tag(self) -> str | None: ...


class RangeReader(io.RawIOBase):
    """Each read is one request. It raises `Conflict` if the object has been replaced since it was opened."""

    def __init__(self, url: _Object) -> None:
        self._url, self._client, self._at = url, url.client, 0
        size, tag = url.size, url.tag and f'"{url.tag}"'
        if size is None:
            with explained(url):
                size, tag = itemgetter("size", "e_tag")(self._client.head(url.key))
        self.size: int = size or 0
        self._unchanged = {"if_match": tag} if tag else {}

    def readable(self) -> bool:
        return True

    def seekable(self) -> bool:
        return True

    def seek(self, offset: int, whence: int = io.SEEK_SET) -> int:
        self._at = offset + (0, self._at, self.size)[whence]
        return self._at

    def read(self, size: int = -1) -> bytes:
        start, stop = self._at, self.size if size < 0 else min(self._at + size, self.size)
        if stop <= start:
            return b""
        with explained(self._url):
            content = self._client.get(
                self._url.key, options={"range": (start, stop), **self._unchanged}
            ).bytes()
        self._at += len(content)
        return bytes(content)

    def readall(self) -> bytes:
        return self.read()

    def readinto(self, buffer: Any) -> int:
        content = self.read(len(buffer))
        buffer[: len(content)] = content
        return len(content)


class Upload(io.RawIOBase):
    """Parts go up while more is written. Only the good end of its `with` block makes the object."""

    def __init__(self, url: _Object) -> None:
        from obstore import open_writer

        self._url, self._written = url, 0
        self._writer = open_writer(
            url.client, url.key, buffer_size=_PART_BYTES, max_concurrency=_PARTS_AT_ONCE
        )

    def writable(self) -> bool:
        return True

    def tell(self) -> int:
        return self._written

    def write(self, content: Any) -> int:
        with explained(self._url):
            self._writer.write(content := bytes(content))
        self._written += len(content)
        return len(content)

    def __exit__(self, failure: object, *_: object) -> None:
        self.close()
        if not failure:
            with explained(self._url):
                self._writer.close()

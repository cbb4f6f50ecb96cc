"""Objects that say who is at work. A store has no locks that die with their holder, so these must be renewed.

Taking a living holder for dead is safe: it can then publish nothing, as `dates.py` explains.
"""

import os
import secrets
import socket
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from datetime import date
from pathlib import Path

from pydantic import BaseModel, Field

from scorehouse.jobs.errors import ScorehouseError
from scorehouse.jobs.storage.conditional import amend
from scorehouse.jobs.storage.failures import StoreError
from scorehouse.jobs.storage.location import Url
from scorehouse.jobs.warehouse.versions import read_if_there

_RENEWAL_SECONDS, _POLL_SECONDS, LOCK_SECONDS = 15, 0.5, 120
# S3 lets a client's clock be 15 minutes out.
RUN_SECONDS = 20 * 60


def this_machine() -> str:
    """Where a process id means the same process: containers on one host differ in their namespace."""
    marks = [socket.gethostname()]
    with suppress(OSError):
        marks += [
            Path("/proc/sys/kernel/random/boot_id").read_text().strip(),
            str(Path("/proc/self/ns/pid").readlink()),
        ]
    return " ".join(marks)


class Holder(BaseModel, frozen=True):
    token: str = Field(default_factory=lambda: secrets.token_hex(8))
    machine: str = Field(default_factory=this_machine)
    process: int = Field(default_factory=os.getpid)
    renewed: float = Field(default_factory=time.time)
    revoked: bool = False
    as_of: date | None = None
    scratch: Path | None = None

    def is_gone(self, lapse: float) -> bool:
        if self.revoked or time.time() - self.renewed > lapse:
            return True
        try:
            if self.machine == this_machine():
                os.kill(self.process, 0)
        except OSError as error:
            return isinstance(error, ProcessLookupError)
        return False


def _parsed(content: bytes | None) -> Holder | None:
    return Holder.model_validate_json(content) if content else None


def holder_of(url: Url) -> Holder | None:
    return _parsed(read_if_there(url))


class Lease:
    def __init__(self, url: Url, holder: Holder | None = None) -> None:
        self.url, self.holder = url, holder or Holder()
        self._left = threading.Event()
        self._renewer = threading.Thread(target=self._keep_renewing, daemon=True)

    def take(self) -> bool:
        """False if a living process holds it."""

        def taken(content: bytes | None) -> bytes | None:
            other = _parsed(content)
            return self._content() if not other or other.is_gone(LOCK_SECONDS) else None

        if mine := self._is_mine(amend(self.url, taken, absent=True)):
            self._renewer.start()
        return mine

    def require_held(self) -> None:
        if not self._is_mine(read_if_there(self.url)):
            raise ScorehouseError(
                "This run gave no sign of life for so long that it was taken for dead, "
                "and another command closed it. Nothing was published."
            )

    def revoke(self) -> None:
        def revoked(content: bytes | None) -> bytes | None:
            return self._content(revoked=True) if self._is_mine(content) else None

        amend(self.url, revoked)

    def leave(self) -> None:
        """Stop renewing it, so that a later command finishes the work."""
        self._left.set()

    def release(self) -> None:
        self.leave()
        if self._renewer.is_alive():
            self._renewer.join()
        self.url.unlink()

    def _is_mine(self, content: bytes | None) -> bool:
        found = _parsed(content)
        return bool(found and found.token == self.holder.token and not found.revoked)

    def _content(self, *, revoked: bool = False) -> bytes:
        return (
            self.holder.model_copy(update={"renewed": time.time(), "revoked": revoked})
            .model_dump_json()
            .encode()
        )

    def _keep_renewing(self) -> None:
        while not self._left.wait(_RENEWAL_SECONDS):
            with suppress(StoreError):
                amend(self.url, lambda content: self._content() if self._is_mine(content) else None)


@contextmanager
def locked(url: Url) -> Iterator[None]:
    """For work that had better not overlap. No promise about a date or a version rests on it."""
    lease = Lease(url)
    while not lease.take():
        time.sleep(_POLL_SECONDS)
    try:
        yield
    finally:
        lease.leave()
        with suppress(ScorehouseError):
            lease.require_held()
            lease.release()

"""Writes that the store makes only if no other writer has come first."""

import random
import time
from collections.abc import Callable, Iterator
from contextlib import suppress
from typing import Any

from scorehouse.jobs.storage.failures import Conflict, StoreRefusal, explained
from scorehouse.jobs.storage.location import Url

_ATTEMPTS, _FIRST_PAUSE, _LONGEST_PAUSE = 60, 0.02, 2.0


def attempts(url: Url) -> Iterator[int]:
    """A loop for one who may lose a race. It pauses between turns, and raises `Conflict` if it is never left."""
    for attempt in range(_ATTEMPTS):
        yield attempt
        time.sleep(random.uniform(0, min(_FIRST_PAUSE * 2**attempt, _LONGEST_PAUSE)))
    raise Conflict(f"Other writers changed {url} during each of {_ATTEMPTS} attempts. Try again.")


def create(url: Url, content: bytes) -> bool:
    """False if the object is there with other content. A retried request may find its own first attempt."""
    return amend(url, lambda found: content if found is None else found, absent=True) == content


def amend(url: Url, change: Callable[[bytes | None], bytes | None], *, absent: bool = False) -> bytes | None:
    """Replace an object by a function of its content, and give what then stands. None is an absent object.

    The function is called again whenever another writer came first, and may then be handed its own result.
    It gives None or the same content to write nothing. If the object is thought `absent`, a read is saved.
    """
    for attempt in attempts(url):
        found, mode = (None, "create") if absent and not attempt else _read(url)
        if (content := change(found)) in (None, found):
            break
        with suppress(Conflict, FileNotFoundError), explained(url):
            url.client.put(url.key, content, mode=mode, use_multipart=False)
            return content
    return found


def _read(url: Url) -> tuple[bytes | None, Any]:
    """The content, and the condition that it is still so."""
    try:
        with explained(url):
            answer = url.client.get(url.key)
            condition = {name: answer.meta[name] for name in ("e_tag", "version") if answer.meta[name]}
            return bytes(answer.bytes()), condition
    except FileNotFoundError:
        return None, "create"


def require_conditions(probe: Url) -> None:
    """Some stores that speak S3 ignore the conditions, and overwrite. `probe` is a name that nothing else uses."""
    probe.write_bytes(b"first")
    stale = _read(probe)[1]
    probe.write_bytes(b"second")
    try:
        for mode in ("create", stale):
            with suppress(Conflict):
                with explained(probe):
                    probe.client.put(probe.key, b"third", mode=mode)
                raise StoreRefusal(
                    f"{probe.bucket} cannot hold a warehouse: it ignores the conditions on writes "
                    "(If-None-Match and If-Match), so two runs could overwrite each other."
                )
    finally:
        probe.unlink()

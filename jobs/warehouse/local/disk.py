"""File operations that survive a crash."""

import ctypes
import errno
import fcntl
import os
import shutil
import sys
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

_CURRENT_FOLDER = -100
_EXCHANGE = 2


@contextmanager
def locked(path: Path, *, wait: bool = True) -> Iterator[bool]:
    """Hold a lock, and say whether it was had. The kernel frees it when its holder dies."""
    if not path.exists():
        path.parent.mkdir(parents=True, exist_ok=True)
    with path.open("ab", buffering=0) as file:
        try:
            fcntl.flock(file, fcntl.LOCK_EX | (0 if wait else fcntl.LOCK_NB))
            had = True
        except BlockingIOError:
            had = False
        yield had


def sync(*paths: Path) -> None:
    for path in paths:
        descriptor = os.open(path, os.O_RDONLY)
        try:
            os.fsync(descriptor)
        finally:
            os.close(descriptor)


def move(source: Path, target: Path) -> None:
    created = [folder for folder in target.parents if not folder.exists()]
    target.parent.mkdir(parents=True, exist_ok=True)
    source.replace(target)
    sync(source.parent, target.parent, *(folder.parent for folder in created))


def discard(folder: Path, trash: Path) -> None:
    """Remove a folder so that it is never seen half-emptied. `trash` is on the same file system."""
    doomed = trash / uuid.uuid4().hex
    move(folder, doomed)
    shutil.rmtree(doomed, ignore_errors=True)


def write_whole(target: Path, content: bytes, scratch: Path) -> None:
    """Readers see the old file or the new one. `scratch` is a folder on the same file system."""
    partial = scratch / f"{uuid.uuid4().hex}.partial"
    try:
        partial.write_bytes(content)
        sync(partial)
        move(partial, target)
    finally:
        partial.unlink(missing_ok=True)


def exchange(first: Path, second: Path) -> bool:
    """Swap two folders in one step. False where the file system cannot, as on NFS."""
    libc = ctypes.CDLL(None, use_errno=True)
    if sys.platform == "darwin":
        failed = libc.renamex_np(bytes(first), bytes(second), _EXCHANGE)
    else:
        failed = libc.renameat2(_CURRENT_FOLDER, bytes(first), _CURRENT_FOLDER, bytes(second), _EXCHANGE)
    if not failed:
        sync(first.parent, second.parent)
        return True
    code = ctypes.get_errno()
    if code in (errno.EINVAL, errno.ENOSYS, errno.ENOTSUP):
        return False
    raise OSError(code, os.strerror(code), str(first), None, str(second))

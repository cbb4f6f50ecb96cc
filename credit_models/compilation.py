"""Compile a kernel once and keep it on disk, wherever the package is installed."""

import os
import stat
import tempfile
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numba


def compiled(function: Callable[..., Any]) -> Callable[..., Any]:
    """`numba.njit` with a cache, even for a worker that can write neither beside the code nor at home."""
    try:
        return numba.njit(function, cache=True, nogil=True)
    except RuntimeError:
        folder = _private_folder()
    if folder is None:
        return numba.njit(function, nogil=True)
    settings = vars(numba.config)
    usual, settings["CACHE_DIR"] = settings["CACHE_DIR"], str(folder)
    try:
        return numba.njit(function, cache=True, nogil=True)
    finally:
        settings["CACHE_DIR"] = usual


def _private_folder() -> Path | None:
    """This user's folder for kernels. A cache holds code, so one that others could write to is refused."""
    folder = Path(tempfile.gettempdir()) / f"scorehouse-kernels-{os.getuid()}"
    folder.mkdir(mode=0o700, exist_ok=True)
    status = folder.lstat()
    private = stat.S_ISDIR(status.st_mode) and status.st_uid == os.getuid() and not status.st_mode & 0o022
    return folder if private else None

"""Import the slow libraries while Python would otherwise only wait for the JVM."""

import gc
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from importlib import import_module

_SLOW = ("expectations.runner", "credit_models.scoring.scorer")


@contextmanager
def preloading() -> Iterator[None]:
    """Waits on leaving, so that no job meets a module half loaded. A failure shows when a job imports it."""
    with ThreadPoolExecutor(1) as pool:
        for module in _SLOW:
            pool.submit(import_module, module)
        yield
    # Modules live to the end, so the collector need not walk them again, least of all at exit.
    gc.freeze()

"""A scheduler's time limit. The DAGs set it, so this imports nothing heavy."""

import os
import time

from scorehouse.jobs.errors import ScorehouseError

# In seconds since the epoch.
DEADLINE_VARIABLE = "SCOREHOUSE_DEADLINE"


def require_time_left() -> None:
    """Called under the lock, just before a commit: a process may outlive the task that was to end it."""
    if time.time() >= float(os.environ.get(DEADLINE_VARIABLE, "inf")):
        raise ScorehouseError("The task's time limit has passed, so nothing was published or promoted.")

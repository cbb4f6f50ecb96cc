"""Real processes that are killed with SIGKILL at a chosen step of their work, or `killed_after` some seconds.

`python -m tests.jobs.warehouse.crashes` loads the code once and forks a process per request, which keeps hundreds of
crashes quick. A step is any call that writes, renames or removes; a full disk may also fail a flush.
"""

import errno
import json
import os
import signal
import subprocess
import sys
import time
import traceback
from contextlib import contextmanager
from datetime import date
from pathlib import Path

import pandas as pd

from credit_models.scoring.scorer import Scorer  # noqa: F401
from scorehouse.jobs.storage.location import locate
from scorehouse.jobs.warehouse.local import disk
from scorehouse.jobs.warehouse.opening import open_warehouse
from scorehouse.jobs.warehouse.small_files import parquet_bytes
from scorehouse.jobs.warehouse.tables import DATED_TABLES

DAY = date(2026, 1, 31)
FILES, ROWS = 3, 10


def stage_night(run, label, tables=("scores", "rejects", "inputs")):
    """Three files a table, whose accounts are named for the label."""
    write, parts = run.part_writer({table: DATED_TABLES[table] for table in tables}), []
    for number in range(FILES):
        given = {
            "account_id": [f"{label} {number} {row}" for row in range(ROWS)],
            **{"model_version": "v1", "cause": "x is not a number", "raw": '{"__row":1,"x":"y"}'},
        }
        parts.append(write([{table: dict.fromkeys(DATED_TABLES[table].names) | given for table in tables}]))
    run.stage_parts(parts)


def whole_night(accounts):
    """The label of the one night that these accounts are the whole of."""
    if not len(accounts):
        return None
    label = accounts[0].split()[0]
    assert sorted(accounts) == [f"{label} {number} {row}" for number in range(FILES) for row in range(ROWS)]
    return label


def opened(root):
    return open_warehouse(locate(root))


def publish(root, label="new", as_of=DAY):
    warehouse, as_of = opened(root), date.fromisoformat(str(as_of))
    with warehouse.run("score", as_of) as run:
        stage_night(run, label)
        warehouse.publish(run, as_of)
    return run.id


def publish_with_drift(root, label, as_of=DAY):
    run_id = publish(root, label, as_of)
    opened(root).attach(as_of, run_id, "drift", pd.DataFrame({"feature": [label]}))
    return run_id


def roll_back(root):
    opened(root).roll_back(DAY)


def recover(root):
    opened(root)


def register(root, like=None):
    """Another v1, of this warehouse or of the one `like`."""
    warehouse, first = opened(root), opened(like or root).models.load("v1")
    with warehouse.run("train") as run:
        warehouse.models.register(
            first.manifest.model_copy(update={"run_id": run.id}), first.scorer, run.scratch
        )


def promote(root, version="v2"):
    opened(root).models.promote(version, DAY)


def _fail_at(step, fault):
    """From the step on, die, or find the disk full. Gives a list that holds the number of steps begun."""
    taken = [0]

    def take_step():
        taken[0] += 1
        if taken[0] >= step and fault == "kill":
            os.kill(os.getpid(), signal.SIGKILL)
        if taken[0] >= step:
            raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))

    def audit(event, arguments):
        writes = event == "open" and arguments[1] in ("w", "wb")
        removes = event == "shutil.rmtree" and fault == "kill"
        if writes or removes or event == "os.rename":
            take_step()

    def stepping(function):
        return lambda *arguments: (take_step(), function(*arguments))[1]

    sys.addaudithook(audit)
    disk.exchange = stepping(disk.exchange)
    if fault == "full":
        disk.sync = stepping(disk.sync)
    return taken


def _work(action, root, step=10**9, fault="kill", exchange=True, environment=(), **options):
    os.environ.update(environment)
    if not exchange:
        disk.exchange = lambda *_: False
    taken = _fail_at(step, fault)
    try:
        globals()[action](root, **options)
        if fault == "kill" and taken[0] + 1 == step:
            os.kill(os.getpid(), signal.SIGKILL)
    except OSError as error:
        return 28 if error.errno == errno.ENOSPC else 1
    return 0 if taken[0] < step else 10


def _serve():
    # Libraries import more on first use, which each child would do again.
    parquet_bytes(pd.DataFrame({"account_id": ["a"]}), DATED_TABLES["scores"], "a")
    import credit_models.scorecard.model  # noqa: F401
    import scorehouse.jobs.warehouse.delta.store  # noqa: F401

    for line in sys.stdin:
        children = []
        for request in json.loads(line):
            seconds = request.pop("killed_after", None)
            if not (child := os.fork()):
                try:
                    os._exit(_work(**request))
                finally:
                    traceback.print_exc()
                    os._exit(1)
            children.append(child)
            if seconds is not None:
                time.sleep(seconds)
                os.kill(child, signal.SIGKILL)
        print(
            json.dumps([os.waitstatus_to_exitcode(os.waitpid(each, 0)[1]) for each in children]), flush=True
        )


@contextmanager
def process_starter():
    """Gives a function that runs each request in a process of its own, all at once, and says how each ended."""
    endings = {0: "untouched", 10: "survived", 28: "disk full", -signal.SIGKILL: "killed"}
    command, pipe = [sys.executable, "-m", "tests.jobs.warehouse.crashes"], subprocess.PIPE
    with subprocess.Popen(
        command, stdin=pipe, stdout=pipe, text=True, cwd=Path(__file__).parents[3]
    ) as server:

        def start(*requests):
            keys = {
                name: value for name, value in os.environ.items() if name.startswith(("AWS_", "SCOREHOUSE_"))
            }
            print(
                json.dumps([{"environment": keys, **each} for each in requests], default=str),
                file=server.stdin,
                flush=True,
            )
            return [endings[status] for status in json.loads(server.stdout.readline())]

        yield start


if __name__ == "__main__":
    _serve()

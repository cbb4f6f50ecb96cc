"""Real processes that are killed with SIGKILL at a chosen step of their work.

`python -m tests.jobs.warehouse.crashes` loads the code once and forks a process per request, which keeps hundreds of
crashes quick. A step is any call that writes, renames or removes; a full disk may also fail a flush.
"""

import errno
import json
import os
import signal
import subprocess
import sys
import traceback
from contextlib import contextmanager
from datetime import date
from pathlib import Path

import pandas as pd

from credit_models.scoring.scorer import Scorer  # noqa: F401
from scorehouse.jobs.warehouse.local import disk
from scorehouse.jobs.warehouse.local.layout import file_name
from scorehouse.jobs.warehouse.local.runs import parquet_bytes
from scorehouse.jobs.warehouse.opening import open_warehouse
from scorehouse.jobs.warehouse.tables import DATED_TABLES

DAY = date(2026, 1, 31)
FILES, ROWS = 3, 10


def stage_night(run, label, tables=("scores", "rejects", "inputs")):
    """Three files a table, whose accounts are named for the label."""
    for table in tables:
        (run.layout.staged(run.id) / table).mkdir(parents=True)
        for number in range(FILES):
            rows = pd.DataFrame({"account_id": [f"{label} {number} {row}" for row in range(ROWS)]})
            content = parquet_bytes(rows, DATED_TABLES[table], run.id)
            (run.layout.staged(run.id) / table / file_name(run.id, number)).write_bytes(content)


def publish(root, label="new", as_of=DAY):
    warehouse = open_warehouse(Path(root))
    with warehouse.run("score", as_of) as run:
        stage_night(run, label)
        warehouse.publish(run, as_of)
    return run.id


def publish_with_drift(root, label, as_of=DAY):
    run_id = publish(root, label, as_of)
    open_warehouse(Path(root)).attach(as_of, run_id, "drift", pd.DataFrame({"feature": [label]}))
    return run_id


def roll_back(root):
    open_warehouse(Path(root)).roll_back(DAY)


def recover(root):
    open_warehouse(Path(root))


def register(root):
    warehouse = open_warehouse(Path(root))
    first = warehouse.models.load("v1")
    with warehouse.run("train") as run:
        warehouse.models.register(
            first.manifest.model_copy(update={"run_id": run.id}), first.scorer, run.scratch
        )


def promote(root):
    open_warehouse(Path(root)).models.promote("v2", DAY)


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


def _work(action, root, step=10**9, fault="kill", exchange=True):
    if not exchange:
        disk.exchange = lambda *_: False
    taken = _fail_at(step, fault)
    try:
        globals()[action](root)
        if fault == "kill" and taken[0] + 1 == step:
            os.kill(os.getpid(), signal.SIGKILL)
    except OSError as error:
        return 28 if error.errno == errno.ENOSPC else 1
    return 0 if taken[0] < step else 10


def _serve():
    # Libraries import more on first use, which each child would do again.
    parquet_bytes(pd.DataFrame({"account_id": ["a"]}), DATED_TABLES["scores"], "a")
    import credit_models.scorecard.model  # noqa: F401

    for line in sys.stdin:
        children = []
        for request in json.loads(line):
            if not (child := os.fork()):
                try:
                    os._exit(_work(**request))
                finally:
                    traceback.print_exc()
                    os._exit(1)
            children.append(child)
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
            print(json.dumps(requests, default=str), file=server.stdin, flush=True)
            return [endings[status] for status in json.loads(server.stdout.readline())]

        yield start


if __name__ == "__main__":
    _serve()

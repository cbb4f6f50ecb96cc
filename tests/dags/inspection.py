"""Load the DAGs as Airflow does, exercise them, and write what is seen to $AIRFLOW_HOME/seen.json."""

import json
import os
import sys
from pathlib import Path
from types import SimpleNamespace

import pendulum
from airflow.sdk.exceptions import AirflowException
from airflow.serialization.serialized_objects import DagSerialization

from scorehouse.dags import scorehouse_dags
from scorehouse.dags.nightly import date_to_score
from scorehouse.dags.portfolios import portfolio_dags
from scorehouse.jobs.config.operations import Schedule

HOME = Path(os.environ["AIRFLOW_HOME"])
UNSET = {"date": None, "model_version": None, "force": False, "accept": None}


def describe(dag):
    tasks = {
        task.task_id: {
            "notifies": print in task.on_failure_callback,
            "retries": task.retries,
            "backoff": task.retry_exponential_backoff,
            "timeout": task.execution_timeout and task.execution_timeout.total_seconds(),
            "submits": hasattr(task, "command"),
            "mode": getattr(task, "mode", None),
        }
        for task in dag.tasks
    }
    return {"description": dag.description, "tags": list(dag.tags), "tasks": tasks}


def backfilled(name):
    """The dates scored for a range as typed on the command line, as the web form sends it, and in local time."""
    dag = DagSerialization.from_dict(DagSerialization.to_dict(getattr(scorehouse_dags, f"{name}_nightly")))
    zone = dag.timetable.serialize()["timezone"]
    ranges = [
        (pendulum.parse(first, tz=tz), pendulum.parse(last, tz=tz))
        for first, last, tz in [
            ("2026-01-10", "2026-01-12", "UTC"),
            ("2026-01-10", "2026-01-12T23:59:59", "UTC"),
            ("2026-01-10", "2026-01-12", zone),
        ]
    ]
    return [
        [
            str(date_to_score(Schedule(timezone=zone), {"params": UNSET, "logical_date": run.logical_date}))
            for run in dag.iter_dagrun_infos_between(*bounds)
        ]
        for bounds in ranges
    ]


def submitted(name="lagged", status=0, task="score", **context):
    os.environ["STATUS"] = str(status)
    run = SimpleNamespace(run_after=pendulum.parse("2026-03-05T03:00"))
    try:
        portfolio_dags()[f"{name}_nightly"].get_task(task).execute(
            {"params": UNSET, "dag_run": run, **context}
        )
    except AirflowException as error:
        return type(error).__name__
    return (HOME / "arguments").read_text().splitlines()


def poked(status):
    os.environ["STATUS"] = str(status)
    try:
        return (
            portfolio_dags()["table_nightly"]
            .get_task("wait_for_drop")
            .poke({"params": UNSET | {"date": "2026-01-31"}})
        )
    except AirflowException as error:
        return type(error).__name__


if __name__ == "__main__":
    os.environ["AIRFLOW_CONN_SPARK_DEFAULT"] = json.dumps({"conn_type": "spark", "host": "local[7]"})
    seen = {
        "modules": list(sys.modules),
        "dags": {name: describe(dag) for name, dag in portfolio_dags().items()},
        "backfills": {name: backfilled(name) for name in ("UTC", "Los_Angeles", "Tokyo")},
        "submissions": {
            "scheduled": submitted(logical_date=pendulum.parse("2026-01-10T16:00")),
            "manual": submitted(
                params=UNSET | {"date": "2025-12-31", "model_version": "v2; {{ x }}", "force": True}
            ),
            "accepted": submitted(params=UNSET | {"accept": "A new product; {{ x }}"}),
            "undated": submitted(),
            "matured": submitted("cards", task="backtest"),
            "by connection": submitted("UTC"),
        },
        "failures": {status: submitted(status=status) for status in (1, 2, 3)},
        "pokes": {status: poked(status) for status in (0, 75, 1, 2)},
        "poked with": (HOME / "arguments").read_text().splitlines(),
    }
    (HOME / "seen.json").write_text(json.dumps(seen))

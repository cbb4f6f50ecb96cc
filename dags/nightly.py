"""Scores the portfolio for one date, and publishes the result whole or not at all.

The date is the run's logical date in the portfolio's time zone, less `schedule.lag_days`.
Trigger a run with `date` to score another. A published date is left as it is, unless its drop has changed or `force`
is set. To publish a drop that the gate blocked, trigger its date with the reason under `accept`.

| If this fails | It means | Do this |
|---|---|---|
| `wait_for_drop` | The drop was not complete in time | Clear the task once it is |
| `score`, with no retry | The data was refused, or the config is wrong | Fix what the log names, and clear the task |
| `score`, after retries | A fault in Spark or the disk | Fix it, and clear the task |
| `monitor` | The scores are published, but drift was not measured | Clear the task |
| `backtest`, for snapshots | A date that has matured was not back-tested | Nothing: the next night tries again |
"""

import logging
from datetime import date, timedelta
from pathlib import Path
from typing import Any

from airflow.sdk import DAG, Asset, Context, Param, get_current_context, task
from airflow.sdk.exceptions import AirflowFailException

from scorehouse.dags.submit import ScorehouseOperator
from scorehouse.dags.table_sensor import TableSensor
from scorehouse.dags.timetable import WholeDaysTimetable
from scorehouse.jobs.config.operations import Schedule
from scorehouse.jobs.config.portfolio import Config
from scorehouse.jobs.ingest.arrival import reason_to_wait

log = logging.getLogger(__name__)
# Each look at a table starts Spark.
_POKE_SECONDS, _TABLE_POKE_SECONDS = 60, 600


def date_to_score(schedule: Schedule, context: Context) -> date:
    if given := context["params"]["date"]:
        return date.fromisoformat(given)
    return schedule.date_scored_at(context.get("logical_date") or context["dag_run"].run_after)


def nightly_dag(name: str, config_file: Path, config: Config, task_defaults: dict[str, Any]) -> DAG:
    schedule = config.schedule
    scores = Asset(name=f"{name}_scores", uri=(config.warehouse / "scores").as_uri())

    def score_command(context: Context) -> list[str]:
        version, force, accept = (context["params"][name] for name in ("model_version", "force", "accept"))
        return [
            *("score", f"--date={date_to_score(schedule, context)}", "--no-monitor"),
            *([f"--model-version={version}"] if version else []),
            *([f"--accept={accept}"] if accept else []),
            *([] if force else ["--skip-unchanged"]),
        ]

    def monitor_command(context: Context) -> list[str]:
        return ["monitor", f"--date={date_to_score(schedule, context)}"]

    def date_to_wait_for(context: Context) -> date:
        is_dated = config.has_snapshots or "{date}" in f"{config.portfolio.path}{schedule.marker}"
        if not (context["params"]["date"] or is_dated):
            own = (
                "portfolio.table has no `date` beside it"
                if config.portfolio.table
                else "portfolio.path has no {date} in it"
            )
            raise AirflowFailException(
                f"{own}, nor has schedule.marker a {{date}}, so an old drop could not be told from tonight's."
            )
        return date_to_score(schedule, context)

    waiting: dict[str, Any] = {"mode": "reschedule", "timeout": 3600 * schedule.wait_hours}

    @task.sensor(poke_interval=_POKE_SECONDS, **waiting)
    def wait_for_drop() -> bool:
        reason = reason_to_wait(config, date_to_wait_for(get_current_context()))
        log.info(reason or "The drop is complete.")
        return reason is None

    def wait_for_table() -> TableSensor:
        return TableSensor(
            task_id="wait_for_drop",
            command=lambda context: ["arrival", f"--date={date_to_wait_for(context)}"],
            config_file=config_file,
            spark=config.spark,
            poke_interval=_TABLE_POKE_SECONDS,
            max_active_tis_per_dag=2,
            **waiting,
        )

    # As the only leaf, this decides the run's state. It needs `score` alone, so drift can neither delay nor fail it.
    @task(outlets=[scores], trigger_rule="one_success")
    def announce() -> None:
        context = get_current_context()
        context["outlet_events"][scores].extra = {"as_of_date": str(date_to_score(schedule, context))}

    with DAG(
        f"{name}_nightly",
        description="Wait for the drop, then gate, score, publish and monitor it.",
        doc_md=__doc__,
        schedule=WholeDaysTimetable(schedule.cron, timezone=schedule.timezone.key) if schedule.cron else None,
        catchup=False,
        default_args={**task_defaults, "execution_timeout": timedelta(hours=schedule.timeout_hours)},
        params={
            "date": Param(None, "By default, the run's own date.", type=["null", "string"], format="date"),
            "model_version": Param(None, "By default, that date's champion.", type=["null", "string"]),
            "force": Param(False, "Restate the date, although its drop is unchanged.", type="boolean"),
            "accept": Param(None, "Why a drop that the gate blocks is right.", type=["null", "string"]),
        },
        tags={"scorehouse", name},
    ) as dag:
        commands = {"score": score_command, "monitor": monitor_command}
        commands |= {"backtest": lambda context: ["backtest"]} if config.target.ever else {}
        score, *after = (
            ScorehouseOperator(
                task_id=task_id,
                command=command,
                config_file=config_file,
                spark=config.spark,
                # Each is a Spark driver on an Airflow worker, and a backfill would start ten. Two back-tests at once
                # would take the same dates.
                max_active_tis_per_dag=1 if task_id == "backtest" else 2,
            )
            for task_id, command in commands.items()
        )
        wait = wait_for_table if config.portfolio.table and not schedule.marker else wait_for_drop
        wait() >> score >> after
        announce().set_upstream([score, *after])
    return dag

"""Validates and profiles the history, trains the challengers, and compares them with the champion.

The comparison uses only rows that no model in it was fitted on. It is in the task's log and in the `challenges` table.
The champion stays unless the config has a rule under `retraining.promote`; to change it by hand, run
`scorehouse models promote VERSION`.
"""

from datetime import timedelta
from pathlib import Path
from typing import Any

from airflow.sdk import DAG, CronTriggerTimetable

from scorehouse.dags.submit import ScorehouseOperator
from scorehouse.jobs.config.portfolio import Config


def retraining_dag(name: str, config_file: Path, config: Config, task_defaults: dict[str, Any]) -> DAG:
    cron = config.retraining.cron
    with DAG(
        f"{name}_retraining",
        description="Train the challengers and compare them with the champion.",
        doc_md=__doc__,
        schedule=CronTriggerTimetable(cron, timezone=config.schedule.timezone.key) if cron else None,
        catchup=False,
        max_active_runs=1,
        default_args={**task_defaults, "execution_timeout": timedelta(hours=config.retraining.timeout_hours)},
        tags={"scorehouse", name},
    ) as dag:
        ScorehouseOperator(
            task_id="retrain", command=lambda _: ["retrain"], config_file=config_file, spark=config.spark
        )
    return dag

"""Find the portfolios' configs, and give each its DAGs."""

import os
import re
from collections import Counter
from contextlib import suppress
from datetime import timedelta
from pathlib import Path
from pkgutil import resolve_name
from typing import Any

from airflow.sdk import DAG, task
from airflow.sdk.exceptions import AirflowFailException

from scorehouse.dags.nightly import nightly_dag
from scorehouse.dags.retraining import retraining_dag
from scorehouse.dags.timetable import WholeDaysTimetable
from scorehouse.jobs.config.loading import load_config
from scorehouse.jobs.config.operations import Schedule
from scorehouse.jobs.config.portfolio import CONFIG_NAME
from scorehouse.jobs.errors import UsageError
from scorehouse.jobs.storage.location import Location


def portfolio_dags() -> dict[str, DAG]:
    """DAGs by id. A portfolio that cannot be run gets a nightly DAG that fails and says why."""
    files = _config_files()
    notifier = os.environ.get("SCOREHOUSE_ON_FAILURE")
    alerts = {"on_failure_callback": resolve_name(notifier)} if notifier else {}
    names, warehouses = Counter(map(_name, files)), Counter[Location]()
    for file in files:
        with suppress(Exception):
            warehouses[load_config(file).warehouse.resolve()] += 1

    dags: list[DAG] = []
    for file in files:
        name = _name(file)
        try:
            config = load_config(file)
            if names[name] > 1:
                raise UsageError(f"Two portfolios are named {name}. Rename {file} or its folder.")
            if warehouses[config.warehouse.resolve()] > 1:
                raise UsageError(f"{file} shares {config.warehouse} with another config. Give each its own.")
            defaults = {**_retries(config.schedule), **alerts}
            own = [build(name, file, config, defaults) for build in (nightly_dag, retraining_dag)]
            for dag in own:
                dag.validate()
        except Exception as error:
            own = [_broken_dag(name, str(error), alerts)]
        dags += own
    return {dag.dag_id: dag for dag in dags}


def _config_files() -> list[Path]:
    given = os.environ.get("SCOREHOUSE_PORTFOLIOS")
    if not given or not Path(given).is_dir():
        raise UsageError(
            f"Set SCOREHOUSE_PORTFOLIOS to the folder of the portfolios' configs, not {given!r}."
        )
    folder = Path(given).absolute()
    found = (file for pattern in ("*.yaml", "*.yml", f"*/{CONFIG_NAME}") for file in folder.glob(pattern))
    return sorted(file for file in found if not file.relative_to(folder).parts[0].startswith("."))


def _name(file: Path) -> str:
    return re.sub(r"[^\w-]+", "_", file.parent.name if file.name == CONFIG_NAME else file.stem)[:100]


def _retries(schedule: Schedule) -> dict[str, Any]:
    return {
        "retries": schedule.retries,
        "retry_delay": timedelta(minutes=schedule.retry_minutes),
        "retry_exponential_backoff": 2.0,
        "max_retry_delay": timedelta(hours=1),
    }


def _broken_dag(name: str, problem: str, alerts: dict[str, Any]) -> DAG:
    """It keeps the nightly DAG's id, so that the night fails aloud instead of never starting."""

    @task
    def mend_the_config() -> None:
        raise AirflowFailException(problem)

    with DAG(
        f"{name}_nightly",
        description=problem[:1000],
        schedule=WholeDaysTimetable(str(Schedule().cron), timezone="UTC"),
        catchup=False,
        default_args=alerts,
        tags={"scorehouse", name, "broken config"},
    ) as dag:
        mend_the_config()
    return dag

"""Run a `scorehouse` command through spark-submit."""

import math
import time
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any

import psutil
from airflow.providers.apache.spark.hooks.spark_submit import SparkSubmitHook
from airflow.providers.apache.spark.operators.spark_submit import SparkSubmitOperator
from airflow.sdk import Connection, Context
from airflow.sdk.exceptions import AirflowException, AirflowFailException, AirflowNotFoundException

from scorehouse.jobs import submit
from scorehouse.jobs.config.operations import SparkSettings
from scorehouse.jobs.engines.launch import launch_environment, master_for
from scorehouse.jobs.errors import DataRefused, UsageError
from scorehouse.jobs.warehouse.deadline import DEADLINE_VARIABLE

_APPLICATION = str(Path(submit.__file__).with_name("__main__.py"))
_FINAL = {
    DataRefused.exit_status: "The data was refused",
    UsageError.exit_status: "The config or a parameter is wrong",
}


class _PortfolioHook(SparkSubmitHook):
    def __init__(self, settings: SparkSettings, deadline: float, **options: Any) -> None:
        self._settings, self._deadline = settings, deadline
        super().__init__(conf=dict(settings.settings), deploy_mode="client", **options)

    def get_connection(self, conn_id: str) -> Connection:  # type: ignore[override]
        """The config's master comes first. With no connection either, the provider would assume YARN."""
        if "spark.master" not in self._settings.properties:
            with suppress(AirflowNotFoundException):
                return super().get_connection(conn_id)
        return Connection(conn_id=conn_id, conn_type="spark", host=master_for(self._settings))

    def submit(self, application: str = "", **options: Any) -> str | None:
        environment = launch_environment(self._connection["master"], self._settings)
        # If this process is killed outright, nothing ends the job. It then declines to publish late.
        environment[DEADLINE_VARIABLE] = str(self._deadline)
        try:
            return super().submit(application, env=environment, **options)
        except AirflowException as error:
            if cause := _FINAL.get(self._submit_sp.returncode if self._submit_sp else 0):
                raise AirflowFailException(f"{cause}, so a retry would not help. {error}") from None
            raise

    def on_kill(self) -> None:
        """The provider ends only the JVM, and the Python driver under it could go on to publish."""
        if self._submit_sp and self._submit_sp.poll() is None:
            with suppress(psutil.NoSuchProcess):
                jvm = psutil.Process(self._submit_sp.pid)
                jvm.suspend()
                for process in jvm.children(recursive=True):
                    with suppress(psutil.NoSuchProcess):
                        process.kill()
        super().on_kill()


class ScorehouseOperator(SparkSubmitOperator):
    """`command` gives a run's arguments. They bypass templates, so a path or a parameter stays as written."""

    def __init__(
        self,
        *,
        command: Callable[[Context], list[str]],
        config_file: Path,
        spark: SparkSettings,
        **options: Any,
    ) -> None:
        super().__init__(application=_APPLICATION, **options)
        self.command, self.config_file, self.spark = command, config_file, spark

    def execute(self, context: Context) -> None:
        self.application_args = [*self.command(context), f"--config={self.config_file}"]
        super().execute(context)

    def _get_hook(self) -> SparkSubmitHook:
        name = f"{self.dag_id}.{self.task_id}"
        limit = self.execution_timeout.total_seconds() if self.execution_timeout else math.inf
        return _PortfolioHook(
            self.spark, time.time() + limit, name=name, application_args=self.application_args
        )

"""Wait for a date's rows in a table of Spark's catalog, which only a Spark job can see."""

from airflow.sdk import BaseSensorOperator, Context
from airflow.sdk.exceptions import AirflowException

from scorehouse.dags.submit import ScorehouseOperator
from scorehouse.jobs.ingest.arrival import NOT_YET


class TableSensor(BaseSensorOperator, ScorehouseOperator):
    """Each poke submits its command."""

    def poke(self, context: Context) -> bool:
        try:
            ScorehouseOperator.execute(self, context)
        except AirflowException:
            if self._hook and self._hook._submit_sp and self._hook._submit_sp.returncode == NOT_YET:
                return False
            raise
        return True

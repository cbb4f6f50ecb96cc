"""A cron timetable whose backfills take whole days."""

from datetime import date

import pendulum
from airflow import settings
from airflow.plugins_manager import AirflowPlugin
from airflow.timetables.base import DagRunInfo, DataInterval, TimeRestriction
from airflow.timetables.trigger import CronTriggerTimetable


class WholeDaysTimetable(CronTriggerTimetable):
    """Airflow ends a backfill "to the 12th" at the midnight that begins it, and so misses a run at 02:00."""

    def next_dagrun_info(
        self, *, last_automated_data_interval: DataInterval | None, restriction: TimeRestriction
    ) -> DagRunInfo | None:
        if restriction.catchup and restriction.earliest and restriction.latest:
            restriction = restriction._replace(
                earliest=self._day(restriction.earliest), latest=self._day(restriction.latest).end_of("day")
            )
        return super().next_dagrun_info(
            last_automated_data_interval=last_automated_data_interval, restriction=restriction
        )

    def _day(self, bound: pendulum.DateTime) -> pendulum.DateTime:
        """The start of the portfolio's day that a bound means. A bare date arrives in Airflow's own zone."""
        typed = bound.in_timezone(settings.TIMEZONE)
        bare = (typed.hour, typed.minute) in ((0, 0), (23, 59))
        day: date = (typed if bare else bound.in_timezone(self._timezone)).date()
        return pendulum.datetime(day.year, day.month, day.day, tz=self._timezone)


class ScorehousePlugin(AirflowPlugin):
    """Airflow's scheduler loads only those timetables that a plugin lists."""

    name = "scorehouse"
    timetables = [WholeDaysTimetable]  # noqa: RUF012

"""What `clean` does about other programs' changes to the tables' logs."""

import logging
from datetime import date

from scorehouse.jobs.storage.conditional import attempts
from scorehouse.jobs.storage.files import at_once
from scorehouse.jobs.warehouse.delta.dates import Dates
from scorehouse.jobs.warehouse.delta.foreign import in_words
from scorehouse.jobs.warehouse.delta.table import DatedTable
from scorehouse.jobs.warehouse.tables import DATED_TABLES

log = logging.getLogger(__name__)


def repair(dates: Dates) -> None:
    """One date at a time, so that no other date's publish or rollback is undone."""
    live, listed = dates.live(), dates.scores.load()
    for as_of, publication in live.items():
        if listed.get(as_of) != {file.name for file in publication.files["scores"]}:
            _list_again(dates, as_of)
    _report_strays(dates)


def _list_again(dates: Dates, as_of: date) -> None:
    for _ in attempts(dates.scores.url):
        if not (live := dates.live([as_of]).get(as_of)):
            break
        files = live.files["scores"]
        if not dates.can_list(dates.scores, as_of, files):
            break
        if dates.scores.set_files(as_of, files, DATED_TABLES["scores"], f"repair {live.run_id}"):
            log.warning("%s in %s is again as run %s published it.", as_of, dates.scores.url, live.run_id)
            break


def _report_strays(dates: Dates) -> None:
    """`scores` is read last, since a publish reaches it before the other tables and before its lease ends."""
    held = {as_of for listed in at_once(DatedTable.load, dates.tables.values()) for as_of in listed}
    stored, at_work = dates.publications.under(None), dates.at_work()
    held |= {each.as_of for each in stored if each.run_id not in at_work}
    if strays := held - set(dates.runs()):
        log.warning(
            "`scores` has no published run for %s, which `_dates/` or other tables still hold, as after another "
            "program's DELETE. Scoring such a date publishes it again. Until then `inputs_days` applies to it.",
            in_words(strays),
        )

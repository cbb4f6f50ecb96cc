"""Files that another program has put in a date's place, as OPTIMIZE, DELETE and UPDATE do."""

import logging
import re
from collections.abc import Collection, Iterable, Mapping
from contextlib import suppress
from datetime import date

import pyarrow as pa

from scorehouse.jobs.storage.files import at_once, open_parquet
from scorehouse.jobs.storage.location import Url
from scorehouse.jobs.warehouse.delta.publications import Publications
from scorehouse.jobs.warehouse.names import partition_name, run_of

log = logging.getLogger(__name__)
OUR_FILE = re.compile(r"part-\w+-\d{8}T\d{6}_\w+\.parquet")
_DATES_NAMED = 5


def foreign(names: Iterable[str]) -> list[str]:
    return sorted(name for name in names if not OUR_FILE.fullmatch(name))


def in_words(dates: Collection[date]) -> str:
    more = len(dates) - _DATES_NAMED
    return ", ".join(map(str, sorted(dates)[:_DATES_NAMED])) + (f" and {more} more" if more > 0 else "")


class Rewrites:
    """Tells the run behind each date of `scores`: by its files' names or, if those are foreign, by their rows."""

    def __init__(self, scores: Url, publications: Publications) -> None:
        self._scores, self._publications = scores, publications
        self._traced: dict[tuple[date, frozenset[str]], str | None] = {}

    def runs(self, listed: Mapping[date, set[str]]) -> dict[date, str]:
        """A date whose rows are not those of one known run is left out, so that it can be published afresh."""
        found: dict[date, str | None] = {}
        rewritten = []
        for as_of, names in listed.items():
            found[as_of], *others = set(map(run_of, names))
            if others or foreign(names):
                rewritten.append((as_of, frozenset(names)))
        new = [each for each in rewritten if each not in self._traced]
        self._traced.update(zip(new, at_once(lambda each: self._trace(*each), new), strict=True))
        if known := [each[0] for each in new if self._traced[each]]:
            log.warning(
                "Another program has rewritten %s in %s. Scorehouse reads the files that it published, "
                "and `scorehouse clean` puts them back in the table. If a VACUUM has deleted them, score again.",
                in_words(known),
                self._scores,
            )
        if unknown := [each[0] for each in new if not self._traced[each]]:
            log.warning(
                "Another program has written %s in %s, with rows that are not one run's. "
                "Such a date counts as unpublished until it is scored again.",
                in_words(unknown),
                self._scores,
            )
        found |= {each[0]: self._traced[each] for each in rewritten}
        return {as_of: run_id for as_of, run_id in found.items() if run_id}

    def _trace(self, as_of: date, names: Collection[str]) -> str | None:
        folder = self._scores / partition_name(as_of)
        named = {run_of(name) for name in names if OUR_FILE.fullmatch(name)}
        runs: Collection[str | None] = named if named else [_first_run(folder / name) for name in names]
        known = [each.run_id for each in self._publications.under(as_of) if each.run_id in runs]
        return known[0] if len(known) == 1 else None


def _first_run(file: Url) -> str | None:
    with suppress(FileNotFoundError), open_parquet(file) as opened:
        for batch in opened.iter_batches(1, columns=["run_id"]):
            return batch.to_pylist()[0].get("run_id")
    return None


def rows_of_run(files: Iterable[Url], run_id: str, schema: pa.Schema) -> pa.Table:
    rows = []
    for file in files:
        with open_parquet(file) as opened:
            rows += [row for row in opened.read().to_pylist() if row.get("run_id") == run_id]
    return pa.Table.from_pylist(rows, schema)

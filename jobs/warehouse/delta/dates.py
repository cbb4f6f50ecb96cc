"""Publish and roll back a date, each by one Delta commit to `scores`.

Whichever run's files `scores` lists is the truth. That run's `Publication` names its files in the other tables, and
Scorehouse reads those, so it always sees a date whole. For other readers, `align` then has each table's log follow.

A run loads `scores`, checks that it still holds its lease, and commits on top of the version loaded. So once its lease
is revoked and `scores` has had another commit, it can publish nothing, and its files may be deleted.
"""

import logging
import secrets
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from datetime import UTC, date, datetime
from functools import partial

from scorehouse.jobs.errors import ScorehouseError
from scorehouse.jobs.storage.conditional import attempts
from scorehouse.jobs.storage.failures import StoreError
from scorehouse.jobs.storage.files import at_once
from scorehouse.jobs.storage.location import Url
from scorehouse.jobs.warehouse.deadline import require_time_left
from scorehouse.jobs.warehouse.delta.columns import fit_files, renamed_copy
from scorehouse.jobs.warehouse.delta.foreign import Rewrites, foreign
from scorehouse.jobs.warehouse.delta.leases import Holder, Lease
from scorehouse.jobs.warehouse.delta.publications import Lineage, Publication, Publications
from scorehouse.jobs.warehouse.delta.table import DatedTable, File
from scorehouse.jobs.warehouse.published import nothing_kept, nothing_published
from scorehouse.jobs.warehouse.recording import warn_untidy
from scorehouse.jobs.warehouse.tables import DATED_TABLES, VALUE_TABLES

log = logging.getLogger(__name__)


class Dates:
    def __init__(self, root: Url) -> None:
        self.tables = {name: DatedTable(root / name) for name in DATED_TABLES}
        self.scores, self.leases = self.tables["scores"], root / "_work/leases"
        self.publications = Publications(root / "_dates")
        self._rewrites = Rewrites(self.scores.url, self.publications)
        self._last_seen: dict[date, str] = {}

    def runs(self, dates: Iterable[date] | None = None) -> dict[date, str]:
        """The run behind each of these dates that is published, or behind all."""
        names = self.scores.load()
        wanted = sorted(names) if dates is None else dates
        found = self._rewrites.runs({as_of: names[as_of] for as_of in wanted if as_of in names})
        self._last_seen.update(found)
        return found

    def at_work(self) -> set[str]:
        """The runs that hold a lease."""
        return {url.name.removeprefix("run-") for url in self.leases.listing()}

    def live(self, dates: Iterable[date] | None = None) -> dict[date, Publication]:
        wanted = None if dates is None else list(dates)
        # The runs are nearly always those last seen, so theirs are read meanwhile.
        guess = {as_of: self._last_seen[as_of] for as_of in wanted or () if as_of in self._last_seen}
        with ThreadPoolExecutor(1) as aside:
            guessed, runs = aside.submit(self.publications.read, guess.items()), self.runs(wanted)
        read = guessed.result() if runs == guess else self.publications.read(runs.items())
        found = dict(zip(runs, read, strict=True))
        return {as_of: self._required(as_of, runs[as_of], each) for as_of, each in found.items()}

    def lineage(self, as_of: date) -> Lineage:
        return self.lineages(as_of)[0].get(as_of) or Lineage(None, [], [])

    def lineages(self, only: date | None = None) -> tuple[dict[date, Lineage], list[Publication]]:
        """Those of the published dates, and every publication that is stored, whether it counts or not."""
        runs, known = self.runs([only] if only else None), defaultdict[date, dict[str, Publication]](dict)
        for each in (stored := self.publications.under(only)):
            known[each.as_of][each.run_id] = each
        return {
            as_of: Lineage.of(self._required(as_of, run_id, known[as_of].get(run_id)), known[as_of])
            for as_of, run_id in runs.items()
        }, stored

    def _required(self, as_of: date, run_id: str, found: Publication | None) -> Publication:
        if found is None:
            raise ScorehouseError(
                f"{self.publications.url(as_of, run_id)} is missing. Restore it from a backup."
            )
        return found

    def files(self, publication: Publication, table: str) -> list[Url]:
        return [self.tables[table].file(publication.as_of, file) for file in publication.files.get(table, ())]

    def publish(self, new: Publication, lease: Lease) -> None:
        with self.changing(new.as_of, set(new.files)) as touched:
            for _ in attempts(self.scores.url):
                lineages, stored = self.lineages(new.as_of)
                # A commit whose answer was lost looks like one that was beaten.
                if new.run_id in (lineage := lineages.get(new.as_of) or Lineage(None, [], [])).all:
                    break
                touched.update(*(each.files for each in stored))
                replaces = lineage.live.run_id if lineage.live else None
                self.publications.write(new.but(replaces=replaces, published_at=datetime.now(UTC)))
                require_time_left()
                if self._commit(new, lease, "publish"):
                    break

    def roll_back(self, as_of: date, run_id: str, lease: Lease) -> tuple[str, str]:
        if not (live := (lineage := self.lineage(as_of)).live):
            raise nothing_published(as_of)
        earlier = lineage.replaced and self.publications.change(
            as_of, live.replaces or "", lambda found: None if found.removed else found.but(restoring=run_id)
        )
        if not earlier or earlier.removed:
            raise nothing_kept(as_of)
        files = [file for table in earlier.files for file in self.files(earlier, table)]
        if lost := [
            file for file, there in zip(files, at_once(Url.is_file, files), strict=True) if not there
        ]:
            raise ScorehouseError(
                f"{lost[0]} has been deleted, so {as_of} cannot be rolled back and stays as it is."
            )
        self.publications.change(as_of, live.run_id, lambda found: found.but(withdrawn_at=datetime.now(UTC)))
        with self.changing(as_of, {table for each in lineage.all.values() for table in each.files}):
            for _ in attempts(self.scores.url):
                if (standing := self.runs([as_of]).get(as_of)) not in (live.run_id, earlier.run_id):
                    raise ScorehouseError(f"{as_of} was changed meanwhile, and now stands on run {standing}.")
                if standing == earlier.run_id or self._commit(earlier, lease, "roll back to"):
                    break
        return live.run_id, earlier.run_id

    def _commit(self, publication: Publication, lease: Lease, action: str) -> bool:
        lease.require_held()
        note = f"{action} {publication.run_id}"
        return self.scores.set_files(
            publication.as_of, publication.files["scores"], DATED_TABLES["scores"], note
        )

    def fence(self, run_id: str) -> None:
        """After its lease is revoked."""
        for _ in attempts(self.scores.url):
            self.scores.load()
            if self.scores.fence(DATED_TABLES["scores"], f"close {run_id}"):
                break

    @contextmanager
    def changing(self, as_of: date, tables: set[str]) -> Iterator[set[str]]:
        """Align these tables afterwards. Until then a lease stands, by which any later command does it."""
        lease = Lease(self.leases / f"date-{secrets.token_hex(8)}", Holder(as_of=as_of))
        lease.take()
        try:
            yield tables
            try:
                self.align(as_of, tables, fresh=True)
                lease.release()
            except StoreError as error:
                warn_untidy(as_of, error)
        finally:
            lease.leave()

    def align(
        self, as_of: date, tables: Collection[str] = tuple(DATED_TABLES), *, fresh: bool = False
    ) -> None:
        """Any process may do this at any time. It looks again afterwards, in case it has set what was outdated.

        `fresh` says that the files have just been written or seen, which saves looking for them.
        """
        done: Mapping[str, Sequence[File]] | None = None
        for _ in attempts(self.scores.url):
            if (wanted := self._live_files(as_of)) == done:
                break
            at_once(
                partial(self._follow, as_of, wanted, fresh),
                (set(tables) | _differing(done, wanted)) - {"scores"},
            )
            done = wanted

    def _live_files(self, as_of: date) -> Mapping[str, Sequence[File]]:
        return live.files if (live := self.live([as_of]).get(as_of)) else {}

    def can_list(self, table: DatedTable, as_of: date, files: Sequence[File]) -> bool:
        """A log that lists a deleted file makes the whole table unreadable."""
        if not (there := all(at_once(Url.is_file, [table.file(as_of, file) for file in files]))):
            log.warning(
                "Files that Scorehouse published for %s in %s have been deleted, as a short VACUUM does. The table "
                "is left as it is, but Scorehouse cannot read it all until `scorehouse score --date %s` is run.",
                as_of,
                table.url,
                as_of,
            )
        return there

    def _follow(self, as_of: date, wanted: Mapping[str, Sequence[File]], fresh: bool, name: str) -> None:
        table = self.tables[name]
        for _ in attempts(table.url):
            columns, files = DATED_TABLES[name], wanted.get(name, ())
            names = {file.name for file in files}
            if (listed := table.load().get(as_of, set())) in (names, set(map(renamed_copy, names))):
                break
            if (foreign(listed) or not fresh) and not self.can_list(table, as_of, files):
                break
            if files and name in VALUE_TABLES:
                columns, files = fit_files(table, as_of, files)
            if table.set_files(as_of, files, columns, f"follow scores on {as_of}"):
                break


def _differing(done: Mapping[str, Sequence[File]] | None, wanted: Mapping[str, Sequence[File]]) -> set[str]:
    return (
        set() if done is None else {name for name in {*done, *wanted} if done.get(name) != wanted.get(name)}
    )

"""Remove from an object store what the retention rule no longer keeps.

Nothing is deleted until its `Publication` has given it up and the tables have followed. A rollback marks the one that
it is to restore, so of the two, whichever writes first stands.
"""

from collections import Counter
from collections.abc import Iterator
from datetime import datetime, timedelta

from scorehouse.jobs.config.operations import Retention
from scorehouse.jobs.storage.files import at_once
from scorehouse.jobs.storage.location import Url
from scorehouse.jobs.warehouse import expiry
from scorehouse.jobs.warehouse.delta.columns import renamed_copy
from scorehouse.jobs.warehouse.delta.dates import Dates
from scorehouse.jobs.warehouse.delta.foreign import OUR_FILE
from scorehouse.jobs.warehouse.delta.publications import Lineage, Publication
from scorehouse.jobs.warehouse.delta.runs import files_of, unique_name
from scorehouse.jobs.warehouse.delta.table import File
from scorehouse.jobs.warehouse.interface import Registry
from scorehouse.jobs.warehouse.names import partition_name, run_of
from scorehouse.jobs.warehouse.tables import DATED_TABLES, VALUE_TABLES


class Pruning:
    def __init__(self, root: Url, dates: Dates, models: Registry, rule: Retention, now: datetime) -> None:
        self.root, self.dates, self.models, self.rule, self.now = root, dates, models, rule, now

    def apply(self, *, thorough: bool) -> Counter[str]:
        removed = Counter[str]()
        lineages, stored = self.dates.lineages()
        for unfinished in (each for each in stored if each.removed or each.to_delete):
            self._finish(unfinished)
        for lineage in lineages.values():
            kept = lineage.all
            for publication in self._outlived(lineage):
                if not self._remove(publication):
                    break
                del kept[publication.run_id]
                removed[expiry.VERSIONS] += 1
            for publication in kept.values():
                removed.update(self._prune_values(publication, thorough))
        counted = {run_id for lineage in lineages.values() for run_id in lineage.all}
        # Another program has deleted their date from `scores`, or their run has not committed yet.
        if strays := [each for each in stored if each.run_id not in counted and not each.removed]:
            at_work = self.dates.at_work()
            for publication in (each for each in strays if each.run_id not in at_work):
                removed.update(self._prune_values(publication, thorough))
        if thorough:
            removed[expiry.LEFTOVERS] = self._remove_leftovers()
        return removed

    def _outlived(self, lineage: Lineage) -> Iterator[Publication]:
        for shelf in (lineage.replaced, lineage.withdrawn):
            marks = expiry.outlived([left_at for _, left_at in shelf], self.rule, self.now)
            yield from (
                publication for (publication, _), outlived in zip(shelf, marks, strict=True) if outlived
            )

    def _remove(self, publication: Publication) -> bool:
        def given_up(found: Publication) -> Publication | None:
            if found.restoring and (self.dates.leases / f"run-{found.restoring}").is_file():
                return None
            outlived = (each.run_id for each in self._outlived(self.dates.lineage(found.as_of)))
            return found.but(removed=True) if found.run_id in outlived else None

        standing = self.dates.publications.change(publication.as_of, publication.run_id, given_up)
        if standing and standing.removed:
            self._finish(standing)
        return bool(standing and standing.removed)

    def _prune_values(self, publication: Publication, thorough: bool) -> Iterator[str]:
        expired = expiry.inputs_expired(publication.run_id, self.rule, self.now)
        tables = {table: list[File]() for table in VALUE_TABLES if expired and publication.files.get(table)}
        if not (thorough or tables):
            return
        read = None if expired else expiry.columns_read(self.models, publication.model_version)
        rejects, trimmed = [], 0
        for file, url in zip(
            publication.files.get("rejects", ()), self.dates.files(publication, "rejects"), strict=True
        ):
            try:
                changed, content = expiry.trimmed_rejects(url, read)
            except FileNotFoundError:
                # After a short VACUUM, which `align` reports.
                changed, content = 0, b""
            rejects.append(
                File(unique_name(publication.run_id), len(content), file.rows) if changed else file
            )
            if changed:
                url.with_name(rejects[-1].name).write_bytes(content)
            trimmed += changed
        if (tables := tables | ({"rejects": rejects} if trimmed else {})) and self._replace(
            publication, tables
        ):
            yield from [expiry.REJECTED_VALUES] * trimmed + [expiry.INPUTS] * ("inputs" in tables)

    def _replace(self, publication: Publication, tables: dict[str, list[File]]) -> bool:
        """False if another process has changed these tables first. Files written for them are then deleted."""
        before = {table: publication.files[table] for table in tables}

        def replaced(found: Publication) -> Publication | None:
            if not before.items() <= found.files.items():
                return None
            dropped = [
                (table, file.name) for table in tables for file in before[table] if file not in tables[table]
            ]
            return found.but(files=found.files | tables, to_delete=[*found.to_delete, *dropped])

        with self.dates.changing(publication.as_of, set(tables)):
            standing = self.dates.publications.change(publication.as_of, publication.run_id, replaced)
        if standing and all(standing.files[table] == files for table, files in tables.items()):
            self._finish(standing)
            return True
        unused = {
            table: [file for file in files if file not in before[table]] for table, files in tables.items()
        }
        at_once(Url.unlink, self.dates.files(publication.but(files=unused), "rejects"))
        return False

    def _finish(self, publication: Publication) -> None:
        as_of, run_id, listed = publication.as_of, publication.run_id, publication.to_delete
        self.dates.align(
            as_of, set(publication.files) if publication.removed else {table for table, _ in listed}
        )
        if publication.removed:
            at_once(Url.unlink, files_of(self.root, as_of, run_id, DATED_TABLES))
            self.dates.publications.url(as_of, run_id).unlink()
            return
        files = [self.root / table / partition_name(as_of) / name for table, name in listed]
        at_once(Url.unlink, [*files, *(file.with_name(renamed_copy(file.name)) for file in files)])
        self.dates.publications.change(
            as_of,
            run_id,
            lambda found: found.but(to_delete=[each for each in found.to_delete if each not in listed]),
        )

    def _remove_leftovers(self) -> int:
        """Files that nothing names: those of tasks that outlived their run, and figures since measured again."""
        listings = at_once(Url.listing, [self.root / table for table in DATED_TABLES])
        at_work = self.dates.at_work()
        lineages, stored = self.dates.lineages()
        for as_of in lineages:
            self.dates.align(as_of, {table for each in lineages[as_of].all.values() for table in each.files})
        named = {url for each in stored for table in each.files for url in self.dates.files(each, table)}
        named |= {url.with_name(renamed_copy(url.name)) for url in named}
        old = (self.now - timedelta(1)).timestamp()
        leftovers = [
            url
            for listing in listings
            for url, stat in listing.items()
            if OUR_FILE.fullmatch(url.name)
            and url not in named
            and stat.st_mtime < old
            and run_of(url.name) not in at_work
        ]
        at_once(Url.unlink, leftovers)
        return len(leftovers)

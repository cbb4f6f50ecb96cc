"""All that an object store keeps of a date, for copying."""

from datetime import UTC, date, datetime

from scorehouse.jobs.storage.conditional import attempts
from scorehouse.jobs.storage.files import at_once, copy_file
from scorehouse.jobs.storage.location import Location
from scorehouse.jobs.warehouse.delta.dates import Dates
from scorehouse.jobs.warehouse.delta.publications import Publication
from scorehouse.jobs.warehouse.delta.table import File
from scorehouse.jobs.warehouse.interface import DateHistory, Kept
from scorehouse.jobs.warehouse.names import file_name, partition_name
from scorehouse.jobs.warehouse.published import nothing_published, rows_in, version_in
from scorehouse.jobs.warehouse.tables import DATED_TABLES


def new_publication(dates: Dates, as_of: date, run_id: str, files: dict[str, list[File]]) -> Publication:
    largest = max(files["scores"], key=lambda file: file.rows)
    version = version_in(dates.scores.file(as_of, largest)) if largest.rows else None
    return Publication(
        as_of=as_of, run_id=run_id, model_version=version, files=files, published_at=datetime.now(UTC)
    )


def history(dates: Dates, as_of: date) -> DateHistory:
    def kept(publication: Publication, left_at: datetime | None = None) -> Kept:
        tables = (table for table, files in publication.files.items() if files)
        return Kept(
            publication.run_id, {table: [*dates.files(publication, table)] for table in tables}, left_at
        )

    if not (lineage := dates.lineage(as_of)).live:
        raise nothing_published(as_of)
    replaced, withdrawn = ([kept(*each) for each in shelf] for shelf in (lineage.replaced, lineage.withdrawn))
    return DateHistory(kept(lineage.live), replaced, withdrawn)


def adopt(dates: Dates, as_of: date, given: DateHistory) -> None:
    for kept in given.withdrawn:
        dates.publications.write(_copied_in(dates, as_of, kept).but(withdrawn_at=kept.left_at))
    earlier: Kept | None = None
    for kept in [*given.replaced, given.live]:
        link = {"replaces": earlier.run_id, "published_at": earlier.left_at} if earlier else {}
        dates.publications.write(live := _copied_in(dates, as_of, kept).but(**link))
        earlier = kept
    for _ in attempts(dates.scores.url):
        dates.scores.load()
        if dates.scores.set_files(as_of, live.files["scores"], DATED_TABLES["scores"], f"copy {live.run_id}"):
            break
    dates.align(as_of, live.files)


def _copied_in(dates: Dates, as_of: date, kept: Kept) -> Publication:
    def copy(table: str, number: int, source: Location) -> File:
        copy_file(
            source, target := dates.tables[table].url / partition_name(as_of) / file_name(kept.run_id, number)
        )
        return File(target.name, source.stat().st_size, rows_in(source))

    sources = [(table, *each) for table, files in kept.files.items() for each in enumerate(files)]
    files = {table: list[File]() for table in kept.files}
    for (table, _, _), file in zip(sources, at_once(lambda each: copy(*each), sources, 8), strict=True):
        files[table].append(file)
    return new_publication(dates, as_of, kept.run_id, files)

"""Read many small files at once, and none twice."""

from collections.abc import Iterable, Mapping, Sequence
from datetime import date

import pyarrow as pa

from scorehouse.jobs.storage.files import at_once
from scorehouse.jobs.storage.location import Url
from scorehouse.jobs.warehouse.delta.dates import Dates
from scorehouse.jobs.warehouse.delta.foreign import foreign, rows_of_run
from scorehouse.jobs.warehouse.delta.publications import Publication
from scorehouse.jobs.warehouse.names import file_name
from scorehouse.jobs.warehouse.published import dated_rows
from scorehouse.jobs.warehouse.small_files import read_table
from scorehouse.jobs.warehouse.tables import DATED_TABLES


class SmallTables:
    def __init__(self, root: Url, dates: Dates) -> None:
        self._root, self._dates = root, dates
        self._read: dict[tuple[Url, str], pa.Table] = {}

    def dated(self, table: str, publications: Iterable[Publication]) -> pa.Table:
        files = [(each, url) for each in publications for url in self._dates.files(each, table)]
        try:
            parts = self._tables([(url, "") for _, url in files])
        except FileNotFoundError:
            listed = self._dates.tables[table].load()
            parts = at_once(lambda each: self._or_rewritten(table, *each, listed), files)
        return dated_rows(table, zip((each.as_of for each, _ in files), parts, strict=True))

    def _or_rewritten(
        self, table: str, publication: Publication, file: Url, listed: Mapping[date, set[str]]
    ) -> pa.Table:
        """After another program's rewrite and VACUUM, its files stand in. Scoring the date again needs them."""
        try:
            return read_table(file)
        except FileNotFoundError:
            if not (names := foreign(listed.get(publication.as_of, ()))):
                raise
            return rows_of_run(map(file.with_name, names), publication.run_id, DATED_TABLES[table])

    def per_run(self, table: str, run_id: str = "*") -> list[pa.Table]:
        if run_id == "*":
            listing = (self._root / table).listing()
            return self._tables(
                [(url, f"{stat}") for url, stat in listing.items() if url.suffix == ".parquet"]
            )
        try:
            return [read_table(self._root / table / file_name(run_id))]
        except FileNotFoundError:
            return []

    def _tables(self, files: Sequence[tuple[Url, str]]) -> list[pa.Table]:
        """Each comes with a mark that changes if its content does."""
        new = [file for file in files if file not in self._read]
        self._read.update(zip(new, at_once(read_table, [url for url, _ in new]), strict=True))
        return [self._read[file] for file in files]

"""Read many small files at once, and none twice."""

from collections.abc import Iterable, Sequence
from datetime import date

import pyarrow as pa

from scorehouse.jobs.storage.files import at_once
from scorehouse.jobs.storage.location import Url
from scorehouse.jobs.warehouse.delta.dates import Dates
from scorehouse.jobs.warehouse.delta.publications import Publication
from scorehouse.jobs.warehouse.names import file_name
from scorehouse.jobs.warehouse.published import dated_rows
from scorehouse.jobs.warehouse.small_files import read_table


class SmallTables:
    def __init__(self, root: Url, dates: Dates) -> None:
        self._root, self._dates = root, dates
        self._read: dict[tuple[Url, str], pa.Table] = {}

    def dated(self, table: str, publications: Iterable[Publication]) -> pa.Table:
        files = [(each.as_of, url) for each in publications for url in self._dates.files(each, table)]
        dates: list[date] = [as_of for as_of, _ in files]
        return dated_rows(table, zip(dates, self._tables([(url, "") for _, url in files]), strict=True))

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

"""One Delta table, partitioned by date, whose files others have written."""

import json
import time
from collections import defaultdict
from collections.abc import Collection, Iterable
from datetime import date
from typing import NamedTuple

import pyarrow as pa
from deltalake import CommitProperties, DeltaTable, Schema
from deltalake.exceptions import CommitFailedError, DeltaError, TableNotFoundError
from deltalake.transaction import AddAction, RemoveAction, create_table_with_add_actions

from scorehouse.jobs.storage.clients import delta_options
from scorehouse.jobs.storage.failures import explained
from scorehouse.jobs.storage.location import Url
from scorehouse.jobs.warehouse.names import date_of, partition_name

_PARTITION = pa.field("as_of_date", pa.date32())
_PROPERTIES = {
    # A reader makes a request for each commit since the last checkpoint.
    "delta.checkpointInterval": "10",
    # So that someone's VACUUM leaves the files that a rollback needs. `retention` removes them.
    "delta.deletedFileRetentionDuration": "interval 36500 days",
}


class File(NamedTuple):
    name: str
    size: int
    rows: int


class DatedTable:
    """A commit succeeds only on top of the version last loaded: Delta then serves as a compare-and-swap."""

    def __init__(self, url: Url) -> None:
        self.url = url
        self._table: DeltaTable | None = None
        self._options: dict[str, str] = {}
        self._version, self._names = -1, dict[date, set[str]]()

    def load(self) -> dict[date, set[str]]:
        """Catch up with the log. Gives the names of each date's files."""
        # Temporary credentials are renewed in a long command.
        options = delta_options(self.url.bucket)
        with explained(self.url):
            if self._table and options == self._options:
                self._table.update_incremental()
            else:
                try:
                    self._table, self._options = (
                        DeltaTable(self.url.as_uri(), storage_options=options),
                        options,
                    )
                except TableNotFoundError:
                    self._table, self._options, self._version = None, options, -1
                    return {}
            if self._table.version() != self._version:
                names = defaultdict(set)
                for uri in self._table.file_uris():
                    partition, name = uri.split("/")[-2:]
                    names[date_of(partition)].add(name)
                self._version, self._names = self._table.version(), dict(names)
        return self._names

    @property
    def columns(self) -> pa.Schema:
        """As loaded, without the date."""
        fields = pa.schema(self._table.schema().to_arrow()) if self._table else ()
        return pa.schema([field for field in fields if field.name != _PARTITION.name])

    def file(self, as_of: date, file: File) -> Url:
        return Url(self.url.bucket, (self.url / partition_name(as_of) / file.name).key, file.size)

    def add_columns(self, columns: Iterable[pa.Field]) -> None:
        """Load again afterwards, to see whether it was done or another writer came first."""
        assert self._table
        with explained(self.url):
            try:
                fields = Schema.from_arrow(pa.schema(columns)).fields
                self._table.alter.add_columns(
                    fields, commit_properties=CommitProperties(max_commit_retries=0)
                )
            except CommitFailedError:
                pass

    def set_files(self, as_of: date, files: Collection[File], columns: pa.Schema, note: str) -> bool:
        """Make these the date's files. False if another commit came first. `columns` are for a new table."""
        had = self._names.get(as_of, set()) if self._table else set()
        folder, values, now = partition_name(as_of), {_PARTITION.name: str(as_of)}, time.time_ns() // 10**6
        added = [
            AddAction(f"{folder}/{name}", size, values, now, True, json.dumps({"numRecords": rows}))
            for name, size, rows in files
            if name not in had
        ]
        removed = [
            RemoveAction(
                path=f"{folder}/{name}", data_change=True, deletion_timestamp=now, partition_values={**values}
            )
            for name in had - {file.name for file in files}
        ]
        return self._commit(added, removed, columns, note)

    def fence(self, columns: pa.Schema, note: str) -> bool:
        """Commit no change, so that no commit which was prepared earlier can follow."""
        return self._commit([], [], columns, note)

    def _commit(
        self, added: list[AddAction], removed: list[RemoveAction], columns: pa.Schema, note: str
    ) -> bool:
        properties = CommitProperties({"userMetadata": note}, max_commit_retries=0)
        with explained(self.url):
            try:
                if self._table:
                    self._table.create_write_transaction(
                        [*added, *removed],
                        "append",
                        self._table.schema(),
                        _PARTITION.name,
                        commit_properties=properties,
                    )
                else:
                    create_table_with_add_actions(
                        self.url.as_uri(),
                        Schema.from_arrow(columns.append(_PARTITION)),
                        added,
                        partition_by=_PARTITION.name,
                        configuration=_PROPERTIES,
                        storage_options=self._options,
                        commit_properties=properties,
                    )
            except DeltaError as error:
                if isinstance(error, CommitFailedError) or "already exists" in str(error):
                    return False
                raise
        return True


def as_stored(columns: pa.Schema) -> pa.Schema:
    """With the types by which Delta knows them."""
    return pa.schema(Schema.from_arrow(columns.remove_metadata()).to_arrow())

"""What a Delta table's log says at one version. delta-rs reads the log, and our tasks read the files."""

import hashlib
import json
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from dataclasses import replace
from datetime import date, datetime
from importlib.util import find_spec
from typing import Any
from urllib.parse import unquote, urlsplit

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from scorehouse.jobs.config.section import nearest
from scorehouse.jobs.errors import DataRefused, UsageError, first_line
from scorehouse.jobs.ingest.formats.listing import Partitions
from scorehouse.jobs.ingest.formats.stored_table import Since, StoredTable, TableFile
from scorehouse.jobs.storage.clients import delta_options
from scorehouse.jobs.storage.failures import explained
from scorehouse.jobs.storage.location import Location, Url

# Each is applied here, or changes nothing in how a data file is read.
_FEATURES = {
    *("columnMapping", "deletionVectors", "timestampNtz", "typeWidening", "typeWidening-preview"),
    *("v2Checkpoint", "vacuumProtocolCheck", "variantType", "variantType-preview"),
}
_STORED_AS = {"name": "delta.columnMapping.physicalName", "id": "delta.columnMapping.id"}


class DeltaLog:
    """`adds` has a row for each file of the `partition`, oldest first."""

    def __init__(self, root: Location, partition: Partitions, version: int | None = None) -> None:
        if not find_spec("deltalake"):
            raise UsageError(
                f"{root} is a Delta table, which needs the extra `stores`: "
                "pip install '.[stores]' in Scorehouse's folder."
            )
        from deltalake import DeltaTable

        self._root = root
        options = delta_options(root.bucket) if isinstance(root, Url) else None
        with self._explained():
            self._table = DeltaTable(root.as_uri(), version, options)
            if unknown := sorted(set(self._table.protocol().reader_features or ()) - _FEATURES):
                raise DataRefused(
                    f"{root} uses the Delta feature {unknown[0]}, which Scorehouse does not read."
                )
            self.version: int = self._table.version()
            self._schema = pa.schema(self._table.schema().to_arrow())
            self._about = self._table.metadata()
            adds = pa.table(self._table.get_add_actions())
        self._chosen = {self._partition_column(name): value for name, value in partition.items()}
        for name, value in self._chosen.items() if len(adds) else ():
            adds = adds.filter(_holds(pc.struct_field(adds["partition"], [name]), value))
        self.adds = (
            adds.sort_by([("modification_time", "ascending"), ("path", "ascending")]) if len(adds) else adds
        )

    def folder_names(self) -> set[str]:
        """Those that its partitions would have, as in `day=2026-01-31`."""
        rows = self.adds["partition"].to_pylist() if len(self.adds) and self._about.partition_columns else []
        return {
            f"{name}={str(value).partition(' 00:00:00')[0]}" for row in rows for name, value in row.items()
        }

    def last_change(self) -> float:
        """Commits to other partitions do not count."""
        with self._explained():
            commits = [] if self._chosen else [each.get("timestamp", 0) for each in self._table.history(1)]
        return max([*commits, *self.adds["modification_time"].to_pylist()]) / 1000

    def stored(self, since: Since | None = None) -> StoredTable:
        adds = self._without_older(since) if since else self.adds
        known = [name for name in ("path", "size_bytes", "deletion_vector") if name in adds.column_names]
        described, written = adds.select(known).to_pylist(), self._table.schema().to_json()
        deleted = self._deleted() if any(each.get("deletion_vector") for each in described) else {}
        files = []
        for place, each in enumerate(described):
            name, size = unquote(each["path"]), each["size_bytes"]
            if urlsplit(each["path"]).scheme or name.startswith("/") or ".." in name.split("/"):
                raise DataRefused(
                    f"{self._root} has files outside its folder, as a shallow clone does. Make a deep clone."
                )
            path = self._root / name
            values = {name: adds["partition"][place][name] for name in self._about.partition_columns}
            file = TableFile(replace(path, size=size) if isinstance(path, Url) else path, size, values)
            if each.get("deletion_vector") and name not in deleted:
                raise DataRefused(f"The deletion vector of {path} cannot be read.")
            files.append(replace(file, deleted=deleted[name]) if name in deleted else file)
        fields, mapping = (
            json.loads(written)["fields"],
            self._about.configuration.get("delta.columnMapping.mode"),
        )
        key = _STORED_AS.get(str(mapping).lower())
        stored_as = [each["metadata"][key] if key else each["name"] for each in fields]
        log = repr([self._about.id, self._schema.names, self._schema.types, stored_as, described])
        digest = hashlib.sha256(log.encode()).hexdigest()
        return StoredTable("delta", self._schema, stored_as, files, list(self._chosen), self.version, digest)

    def _partition_column(self, name: str) -> str:
        columns = self._about.partition_columns
        if found := next((each for each in columns if each.lower() == name.lower()), None):
            return found
        raise UsageError(
            f"The Delta table {self._root} is not partitioned by {name!r}.{nearest(name, columns)}"
        )

    def _without_older(self, since: Since) -> pa.Table:
        """By partitions or statistics. If no file is late enough, the latest stay, to show what there is."""
        for figures in (self.adds[name] for name in ("partition", "max") if name in self.adds.column_names):
            for column in (each.name for each in figures.type if each.name.lower() == since.column.lower()):
                latest = [_day(each) for each in pc.struct_field(figures, [column]).to_pylist()]
                newest = max(filter(None, latest), default=None)
                return self.adds.filter([not day or day > since.day or day == newest for day in latest])
        return self.adds

    def _deleted(self) -> dict[str, np.ndarray]:
        """By a file's name in the table. A mask may end before its file does."""
        root = unquote(self._table.table_uri).rstrip("/") + "/"
        with self._explained():
            return {
                unquote(uri.as_py()).removeprefix(root): np.flatnonzero(~np.asarray(kept.values))
                for batch in pa.RecordBatchReader.from_stream(self._table.deletion_vectors())
                for uri, kept in zip(batch["filepath"], batch["selection_vector"], strict=True)
            }

    @contextmanager
    def _explained(self) -> Iterator[None]:
        from deltalake.exceptions import DeltaError, DeltaProtocolError, TableNotFoundError

        on_store = isinstance(self._root, Url)
        faults = (DeltaProtocolError, TableNotFoundError) if on_store else (DeltaError, pa.ArrowException)
        with explained(self._root) if on_store else nullcontext():
            try:
                yield
            except faults as error:
                raise DataRefused(
                    f"{self._root} cannot be read as a Delta table: {first_line(error)}"
                ) from None


def _holds(values: pa.ChunkedArray, written: str | None) -> Any:
    if written is None:
        return values.is_null()
    try:
        value = pa.scalar(written).cast(
            pa.timestamp("us") if pa.types.is_timestamp(values.type) else values.type
        )
    except pa.ArrowInvalid:
        return pa.repeat(False, len(values))
    return pc.equal(values, value.cast(values.type))


def _day(value: object) -> date | None:
    return value.date() if isinstance(value, datetime) else value if isinstance(value, date) else None

"""Read a table's Parquet files as its schema says, and know it by its rows."""

from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd
import pyarrow as pa

from scorehouse.jobs.config.catalog import Input
from scorehouse.jobs.errors import DataRefused
from scorehouse.jobs.ingest.formats.parquet import ParquetPiece, is_text, parquet_pieces
from scorehouse.jobs.ingest.formats.raw import HEAD_VALUES, OpenedFile, batch_of
from scorehouse.jobs.ingest.formats.stored_table import TableFile
from scorehouse.jobs.ingest.hashing import xxhash64
from scorehouse.jobs.ingest.values import plain


@dataclass(frozen=True)
class TablePiece:
    """`columns` has, for each of the table's, its position in the file or else the value that all rows have."""

    source: Input
    rows: ParquetPiece
    schema: pa.Schema
    columns: Sequence[int | pa.Scalar]
    deleted: np.ndarray

    def read(self, positions: Sequence[int]) -> Iterator[pa.Table]:
        stored = [each for position in positions if isinstance(each := self.columns[position], int)]
        start = self.rows.start
        for batch in self.rows.read(stored):
            ends = self.deleted.searchsorted([start, start + len(batch)])
            gone, start = self.deleted[slice(*ends)] - start, start + len(batch)
            if len(gone):
                batch = batch.filter(~np.isin(np.arange(len(batch)), gone))
            if len(batch):
                yield batch_of(
                    [self._column(batch, position) for position in positions], positions, len(batch)
                )

    def head(self) -> pd.DataFrame:
        texts = [position for position, kind in enumerate(self.schema.types) if is_text(kind)]
        top = next(self.read(texts), None) if texts else None
        size = HEAD_VALUES // len(self.schema)
        return pd.DataFrame(
            {f"c{at}": top[f"c{at}"][:size].to_pylist() if top else [] for at in texts}, dtype=object
        )

    def _column(self, batch: pa.Table, position: int) -> pa.Array | pa.ChunkedArray:
        """A file that was written before its column was widened holds the narrower type."""
        if not isinstance(found := self.columns[position], int):
            return pa.repeat(found, len(batch))
        values, (name, kind) = batch[f"c{found}"], (self.schema.names[position], self.schema.types[position])
        try:
            return (
                values
                if pa.types.is_nested(values.type)
                else values.cast(kind, safe=not pa.types.is_timestamp(kind))
            )
        except pa.ArrowException as error:
            raise DataRefused(
                f"{self.rows.source} has {values.type} in {name!r}, which is {kind} in {self.source}."
            ) from error


def open_table_file(
    source: Input, schema: pa.Schema, stored_as: Sequence[str | int], file: TableFile
) -> OpenedFile:
    """A column that was added after the file was written is missing in its rows."""
    own, parts = parquet_pieces(file.path, file.path)
    places: dict[str | int, int] = {name.lower(): place for place, name in enumerate(parts[0].names)}
    if isinstance(stored_as[0], int):
        ids = {each.name: (each.metadata or {}).get(b"PARQUET:field_id") for each in own}
        if not any(ids.values()):
            raise DataRefused(f"{source} maps its columns by id, and {file.path} has no field ids.")
        places = {int(number): parts[0].names.index(name) for name, number in ids.items() if number}
    columns = [
        file.partitions[each.name]
        if each.name in file.partitions
        else places.get(name.lower() if isinstance(name, str) else name, pa.scalar(None, each.type))
        for each, name in zip(schema, stored_as, strict=True)
    ]
    ends = file.deleted.searchsorted([each.start for each in parts[1:]])
    pieces = [
        TablePiece(source, rows, schema, columns, deleted)
        for rows, deleted in zip(parts, np.split(file.deleted, ends), strict=True)
    ]
    return OpenedFile(tuple(schema.names), pieces, pieces[0].head)


def hash_of_rows(names: Sequence[str], left_out: Collection[str], piece: TablePiece) -> np.ndarray:
    """A count and a sum, which add up over pieces. Compaction, or a new column that is empty, changes neither."""
    positions, sums = [at for at, name in enumerate(names) if name not in left_out], np.zeros(2, np.uint64)
    for batch in piece.read(positions):
        rows = np.zeros(len(batch), np.uint64)
        for position in positions:
            values = plain(batch[f"c{position}"])
            seed = xxhash64(pa.chunked_array([[names[position].lower()]]))
            rows += _hashes(values, seed) * np.asarray(values.is_valid())
        sums += np.array([len(rows), pd.util.hash_array(rows).sum()], np.uint64)
    return sums


def _hashes(values: pa.Array, seed: np.ndarray) -> np.ndarray:
    if pa.types.is_integer(values.type) or pa.types.is_floating(values.type):
        wide = values if pa.types.is_floating(values.type) else values.cast(pa.int64(), safe=False)
        return pd.util.hash_array(wide.fill_null(0).to_numpy().view(np.uint64) ^ seed)
    return xxhash64(
        values if values.type in (pa.date32(), pa.bool_()) else values.cast(pa.string()), seed=seed
    )

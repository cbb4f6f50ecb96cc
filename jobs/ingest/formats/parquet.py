"""Open a Parquet file."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from itertools import groupby

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq

from scorehouse.jobs.errors import DataRefused
from scorehouse.jobs.ingest.formats.raw import HEAD_VALUES, OpenedFile, batch_of, require_few_columns
from scorehouse.jobs.storage.files import open_input
from scorehouse.jobs.storage.location import Location, Url

_PANDAS_INDEX = "__index_level_0__"
_PIECE_ROWS = 1_000_000
_PIECE_BYTES = 256 << 20
_BATCH_ROWS = 65_536
_BATCH_BYTES = 32 << 20
_TEXT = (pa.string(), pa.large_string(), pa.string_view())


@contextmanager
def _opened(source: Location, path: Location, *, to_read: bool = False) -> Iterator[pq.ParquetFile]:
    try:
        with open_input(path) as file:
            yield pq.ParquetFile(
                file,
                buffer_size=1 << 16,
                pre_buffer=to_read and isinstance(path, Url),
                # Spark's timestamps overflow as nanoseconds.
                coerce_int96_timestamp_unit="us",
                page_checksum_verification=True,
            )
    except FileNotFoundError as error:
        raise DataRefused(f"{source} is gone.") from error
    except (pa.ArrowException, OSError) as error:
        raise DataRefused(f"{source} is not a whole Parquet file: {error}") from error


@dataclass(frozen=True)
class ParquetPiece:
    """`path` is the source or its copy, and `start` the number of its rows before these."""

    source: Location
    path: Location
    names: tuple[str, ...]
    row_groups: list[int]
    start: int

    def read(self, positions: Sequence[int]) -> Iterator[pa.Table]:
        names = [self.names[position] for position in positions]
        with _opened(self.source, self.path, to_read=True) as file:
            rows = _rows_within(file, self.row_groups, names, _BATCH_BYTES, _BATCH_ROWS)
            for batch in file.iter_batches(rows, self.row_groups, names, use_threads=False):
                columns = batch.select(names).columns
                for name, column in zip(names, columns, strict=True):
                    try:
                        if is_text(column.type):
                            column.validate(full=True)
                    except pa.ArrowInvalid as error:
                        raise DataRefused(
                            f"{self.source} holds text that is not UTF-8, as Parquet requires, in column {name!r}."
                        ) from error
                yield batch_of(columns, positions, batch.num_rows)

    def head(self) -> pd.DataFrame:
        with _opened(self.source, self.path) as file:
            texts = [field.name for field in file.schema_arrow if is_text(field.type)]
            batches = file.iter_batches(HEAD_VALUES // len(self.names), columns=texts, use_threads=False)
            first = next(batches, None) or file.schema_arrow.empty_table()
        # Bad text in a column that is never read does no harm.
        columns = {
            f"c{self.names.index(name)}": first[name].cast(pa.large_binary()).to_pylist() for name in texts
        }
        values = pd.DataFrame(columns, index=range(len(first)), dtype=object)
        return values.map(lambda value: value if value is None else value.decode(errors="replace"))


def _rows_within(
    file: pq.ParquetFile, groups: Sequence[int], names: Sequence[str], size: int, most: int
) -> int:
    """How many rows of these columns take about `size` bytes, to judge by the first row group."""
    if not groups:
        return most
    group, used = file.metadata.row_group(groups[0]), set(names)
    chunks = (group.column(at) for at, path in enumerate(file.reader.column_paths) if path[0] in used)
    row_bytes = sum(max(8, chunk.total_uncompressed_size // max(group.num_rows, 1)) for chunk in chunks)
    return min(most, size // max(row_bytes, 1) + 1)


def is_text(kind: pa.DataType) -> bool:
    return (kind.value_type if pa.types.is_dictionary(kind) else kind) in _TEXT


def parquet_pieces(source: Location, path: Location) -> tuple[pa.Schema, list[ParquetPiece]]:
    with _opened(source, path) as file:
        schema, groups = file.schema_arrow, range(file.num_row_groups)
        starts = np.cumsum([0, *(file.metadata.row_group(group).num_rows for group in groups)])
        rows = _rows_within(file, groups, schema.names, _PIECE_BYTES, _PIECE_ROWS)
    require_few_columns(source, len(schema))
    if twice := [name for name in schema.names if schema.get_field_index(name) < 0]:
        raise DataRefused(f"{source} has more than one column called {twice[0]!r}. Rename one.")
    # pandas saves an unnamed index last, under this name.
    names = tuple(sorted(schema.names, key=lambda name: name != _PANDAS_INDEX))
    runs = [list(run) for _, run in groupby(groups, lambda group: starts[group] // rows)]
    return schema, [
        ParquetPiece(source, path, names, run, int(starts[run[0]]) if run else 0) for run in runs or [[]]
    ]


def open_parquet(source: Location, path: Location) -> OpenedFile:
    schema, pieces = parquet_pieces(source, path)
    shown = tuple("" if name == _PANDAS_INDEX else name for name in pieces[0].names)
    return OpenedFile(shown, pieces, pieces[0].head, style=tuple(map(str, schema.types)))

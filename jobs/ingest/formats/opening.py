"""Open each file by its kind, and gather those that are written alike into tables."""

from collections import defaultdict
from collections.abc import Collection, Hashable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import NamedTuple
from uuid import uuid4

import pandas as pd
import pyarrow as pa

from scorehouse.jobs.config.catalog import Input
from scorehouse.jobs.config.data import CsvSettings
from scorehouse.jobs.config.expressions import name_key
from scorehouse.jobs.engines.dataset import each_of
from scorehouse.jobs.engines.engine import Engine
from scorehouse.jobs.errors import DataRefused
from scorehouse.jobs.ingest.formats.delimited import open_text, open_utf8, spans, survey_span
from scorehouse.jobs.ingest.formats.files import InputFiles
from scorehouse.jobs.ingest.formats.listing import Partitions
from scorehouse.jobs.ingest.formats.parquet import open_parquet
from scorehouse.jobs.ingest.formats.raw import OpenedFile, Piece, RawTable
from scorehouse.jobs.ingest.formats.sas import open_sas
from scorehouse.jobs.ingest.formats.text import Survey
from scorehouse.jobs.ingest.formats.workbook import workbook_to_text
from scorehouse.jobs.ingest.notation import notation_signs
from scorehouse.jobs.storage.location import Location
from scorehouse.jobs.storage.reading import each_at, open_for_a_glance

_PARQUET = (".parquet", ".pq")
_WORKBOOKS = (".xlsx", ".xlsm", ".xls")
_SAS = ".sas7bdat"
_NOT_READ = (".xlsb", ".ods", ".zip", ".7z", ".bz2", ".xz")
_FILES_WITH_HEADS = 10


class _File(NamedTuple):
    """`path` is where tasks read the user's `source`."""

    source: Location
    path: Location
    suffix: str
    surveys: list[Survey]


def open_tables(
    engine: Engine, files: InputFiles, csv: CsvSettings, wanted: Collection[str], scratch: Location
) -> list[RawTable]:
    """A table for each layout: read together, a column that some files lack would silently be null in those."""
    if files.table:
        return [_table([(file, {}) for file in files.of_the_table], csv)]
    with files.being_opened():
        return _tables(files, _opened(engine, files, csv, list(wanted), scratch), csv)


def _opened(
    engine: Engine, files: InputFiles, csv: CsvSettings, wanted: list[str], scratch: Location
) -> list[OpenedFile]:
    if odd := next((path for path in files.stamps if path.suffix.lower() in _NOT_READ), None):
        raise DataRefused(
            f"{odd}: {odd.suffix} files are not read. Unpack it, or save it as CSV, XLSX or Parquet."
        )
    paths = [files.copies.get(source, source) for source in files.stamps]
    kinds = zip(files.stamps, paths, each_at(paths[0], _suffix, paths), strict=True)
    found = {source: _File(source, path, suffix, []) for source, path, suffix in kinds}
    texts = [each for each in found.values() if each.suffix not in (*_PARQUET, *_WORKBOOKS, _SAS)]
    parts = [span for each in texts for span in spans(each.source, each.path)]
    for (source, _, _), survey in zip(parts, each_of(engine, partial(survey_span, csv), parts), strict=True):
        found[source].surveys.append(survey)
    opened = each_of(engine, partial(_open, csv, wanted, scratch), list(found.values()))
    return (
        each_of(engine, _with_notation, opened)
        if sum(bool(file.delimiter) for file in opened) > 1
        else opened
    )


def _tables(files: InputFiles, opened: Sequence[OpenedFile], csv: CsvSettings) -> list[RawTable]:
    alike: dict[Hashable, list[tuple[OpenedFile, Partitions]]] = defaultdict(list)
    for path, file in zip(files.stamps, opened, strict=True):
        # Some writers keep a partition's column in the files too.
        partitions = files.partitions(path)
        own = set(map(name_key, file.names)) if partitions else set()
        partitions = {name: value for name, value in partitions.items() if name_key(name) not in own}
        alike[file.names, file.delimiter, file.style, tuple(partitions)].append((file, partitions))
    return [_table(group, csv) for group in alike.values()]


def _suffix(path: Location) -> str:
    """Hive and Athena write Parquet files with none."""
    if path.suffix in _PARQUET:
        return path.suffix
    with open_for_a_glance(path) as file:
        return _PARQUET[0] if file.read(5) == b"PAR1\x15" else path.suffix.lower()


def _open(csv: CsvSettings, wanted: list[str], scratch: Location, file: _File) -> OpenedFile:
    (source, path, suffix, surveys), copy = file, scratch / f"copy-{uuid4().hex}"
    if suffix in _PARQUET:
        return open_parquet(source, path)
    if suffix == _SAS:
        return open_sas(source, path, csv)
    if suffix in _WORKBOOKS:
        workbook_to_text(source, path, copy, csv, wanted)
        return open_utf8(source, copy, csv.model_copy(update={"delimiter": "\t"}), wanted)
    return open_text(source, path, surveys, csv, wanted, copy)


def _with_notation(file: OpenedFile) -> OpenedFile:
    """Text files that write numbers or dates differently must be judged apart."""
    if not file.delimiter:
        return file
    return replace(file, style=notation_signs(filter(None, file.head().to_numpy().ravel())))


def _table(group: list[tuple[OpenedFile, Partitions]], csv: CsvSettings) -> RawTable:
    first, added = group[0]
    pieces: list[Piece] = []
    heads = []
    for number, (file, partitions) in enumerate(group):
        values = dict(enumerate(partitions.values(), len(file.names)))
        pieces += [_Partitioned(piece, values) if values else piece for piece in file.pieces]
        if number < _FILES_WITH_HEADS:
            heads.append(file.head().assign(**{f"c{position}": value for position, value in values.items()}))
    return RawTable(
        str(pieces[0].source),
        pieces,
        [*first.names, *added],
        csv.model_copy(update={"delimiter": first.delimiter}),
        pd.concat([head.astype(object) for head in heads], ignore_index=True),
        all(file.ends_in_line_break for file, _ in group) if first.delimiter else None,
    )


@dataclass(frozen=True)
class _Partitioned:
    """A piece with its partitions' values, by position, as further columns of text."""

    piece: Piece
    values: dict[int, str | None]

    @property
    def source(self) -> Input:
        return self.piece.source

    def read(self, positions: Sequence[int]) -> Iterator[pa.Table]:
        for batch in self.piece.read([position for position in positions if position not in self.values]):
            for position in self.values.keys() & positions:
                value = pa.scalar(self.values[position], pa.string())
                batch = batch.append_column(f"c{position}", pa.repeat(value, batch.num_rows))
            yield batch.select(
                [batch.column_names[0], *(f"c{position}" for position in dict.fromkeys(positions))]
            )

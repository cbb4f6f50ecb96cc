"""Open each file by its kind, and gather those that are written alike into tables."""

from collections import defaultdict
from collections.abc import Callable, Collection, Hashable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from itertools import chain
from pathlib import Path
from uuid import uuid4

import pandas as pd
import pyarrow as pa

from scorehouse.jobs.config.data import CsvSettings
from scorehouse.jobs.config.schema import name_key
from scorehouse.jobs.engines.dataset import shares_of
from scorehouse.jobs.engines.engine import Engine, Item, Result
from scorehouse.jobs.errors import DataRefused
from scorehouse.jobs.ingest.formats.delimited import open_text, open_utf8, spans, survey_span
from scorehouse.jobs.ingest.formats.files import InputFiles
from scorehouse.jobs.ingest.formats.parquet import open_parquet
from scorehouse.jobs.ingest.formats.raw import OpenedFile, Piece, RawTable
from scorehouse.jobs.ingest.formats.sas import open_sas
from scorehouse.jobs.ingest.formats.text import Survey
from scorehouse.jobs.ingest.formats.workbook import workbook_to_text
from scorehouse.jobs.ingest.notation import notation_signs
from scorehouse.jobs.storage.location import Location

_PARQUET = (".parquet", ".pq")
_WORKBOOKS = (".xlsx", ".xlsm", ".xls")
_SAS = ".sas7bdat"
_NOT_READ = (".xlsb", ".ods", ".zip", ".7z", ".bz2", ".xz")
_FILES_WITH_HEADS = 10
Partitions = dict[str, str | None]


def open_tables(
    engine: Engine, files: InputFiles, csv: CsvSettings, wanted: Collection[str], scratch: Location
) -> list[RawTable]:
    """A table for each layout: read together, a column that some files lack would silently be null in those."""
    if odd := next((path for path in files.stamps if path.suffix.lower() in _NOT_READ), None):
        raise DataRefused(
            f"{odd}: {odd.suffix} files are not read. Unpack it, or save it as CSV, XLSX or Parquet."
        )
    texts = [path for path in files.stamps if _suffix(path) not in (*_PARQUET, *_WORKBOOKS, _SAS)]
    parts = [span for path in texts for span in spans(path)]
    surveys: dict[Path, list[Survey]] = {path: [] for path in files.stamps}
    for (path, _), survey in zip(parts, _each(engine, partial(survey_span, csv), parts), strict=True):
        surveys[path].append(survey)
    opened = _each(engine, partial(_open, csv, list(wanted), scratch), list(surveys.items()))
    if sum(bool(file.delimiter) for file in opened) > 1:
        opened = _each(engine, _with_notation, opened)

    alike: dict[Hashable, list[tuple[OpenedFile, Partitions]]] = defaultdict(list)
    for path, file in zip(files.stamps, opened, strict=True):
        # Some writers keep a partition's column in the files too.
        partitions = files.partitions(path)
        own = set(map(name_key, file.names)) if partitions else set()
        partitions = {name: value for name, value in partitions.items() if name_key(name) not in own}
        alike[file.names, file.delimiter, file.style, tuple(partitions)].append((file, partitions))
    return [_table(group, csv) for group in alike.values()]


def _each(engine: Engine, task: Callable[[Item], Result], items: Sequence[Item]) -> list[Result]:
    """Handing out a task costs more than a look at one file."""
    shares = engine.map(lambda share: list(map(task, share)), shares_of(items, engine)) if items[1:] else None
    return list(chain(*shares) if shares else map(task, items))


def _suffix(path: Path) -> str:
    """Hive and Athena write Parquet files with none."""
    if path.suffix in _PARQUET:
        return path.suffix
    with path.open("rb") as file:
        return _PARQUET[0] if file.read(5) == b"PAR1\x15" else path.suffix.lower()


def _open(
    csv: CsvSettings, wanted: list[str], scratch: Location, item: tuple[Path, list[Survey]]
) -> OpenedFile:
    path, surveys = item
    suffix, copy = _suffix(path), scratch / f"copy-{uuid4().hex}"
    if suffix in _PARQUET:
        return open_parquet(path)
    if suffix == _SAS:
        return open_sas(path, csv)
    if suffix in _WORKBOOKS:
        workbook_to_text(path, copy, csv, wanted)
        return open_utf8(path, copy, csv.model_copy(update={"delimiter": "\t"}), wanted)
    return open_text(path, surveys, csv, wanted, copy)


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
    def source(self) -> Path:
        return self.piece.source

    def read(self, positions: Sequence[int]) -> Iterator[pa.Table]:
        for batch in self.piece.read([position for position in positions if position not in self.values]):
            for position in self.values.keys() & positions:
                value = pa.scalar(self.values[position], pa.string())
                batch = batch.append_column(f"c{position}", pa.repeat(value, batch.num_rows))
            yield batch.select(
                [batch.column_names[0], *(f"c{position}" for position in dict.fromkeys(positions))]
            )

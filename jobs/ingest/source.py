"""A file or folder, opened, as typed rows that are read anew by each scan."""

from collections.abc import Callable, Collection, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import groupby
from typing import Self

import numpy as np
import pyarrow as pa

from scorehouse.jobs.config.catalog import Input
from scorehouse.jobs.config.data import CsvSettings
from scorehouse.jobs.config.schema import Schema
from scorehouse.jobs.engines.dataset import Dataset, shares_of
from scorehouse.jobs.engines.engine import Engine
from scorehouse.jobs.engines.parts import in_batches, read_batches
from scorehouse.jobs.ingest.answers import Blank, blanks_in
from scorehouse.jobs.ingest.formats.files import InputFiles, held_to
from scorehouse.jobs.ingest.formats.listing import Stamp
from scorehouse.jobs.ingest.formats.opening import open_tables
from scorehouse.jobs.ingest.formats.raw import Piece, RawTable
from scorehouse.jobs.ingest.inputs import files_of
from scorehouse.jobs.ingest.names import PIECE_STEP, PLACE
from scorehouse.jobs.ingest.typed import Typing
from scorehouse.jobs.storage.location import Location

# Pieces for one task, each with its number, the typing of its table and the stamp of its file.
_Share = Sequence[tuple[int, Piece, Typing, Stamp | None]]
Keep = Callable[[Typing, pa.Table], pa.Table]


@dataclass(frozen=True)
class Source:
    """`pieces` are in the order of the input, each with the position of its table."""

    engine: Engine
    files: InputFiles
    tables: Sequence[RawTable]
    pieces: Sequence[tuple[Piece, int]]
    scratch: Location

    @classmethod
    def open(cls, engine: Engine, path: Input, csv: CsvSettings, schema: Schema, scratch: Location) -> Self:
        return cls.of(engine, files_of(engine, path, scratch, keyed=bool(schema.key)), csv, schema, scratch)

    @classmethod
    def of(
        cls, engine: Engine, files: InputFiles, csv: CsvSettings, schema: Schema, scratch: Location
    ) -> Self:
        files = files.for_tasks(engine, scratch)
        tables = open_tables(engine, files, csv, [*schema.read, *filter(None, [schema.key])], scratch)
        order: dict[Input, int] = {path: place for place, path in enumerate(files.stamps)}
        pieces = [(piece, place) for place, table in enumerate(tables) for piece in table.pieces]
        return cls(
            engine, files, tables, sorted(pieces, key=lambda each: order.get(each[0].source, 0)), scratch
        )

    def typings(self, schema: Schema) -> list[Typing]:
        return [Typing.of(table, schema) for table in self.tables]

    def rows(
        self,
        typings: Sequence[Typing],
        repeated: Sequence[Location] = (),
        *,
        pieces: Collection[int] | None = None,
        keep: Keep | None = None,
    ) -> Dataset:
        """What `Typing` gives, and PLACE. `repeated` has the places of the rows to reject for their key.

        It may be of some `pieces` alone, and of the raw rows that `keep` gives.
        """
        parts = [partial(_typed, share, repeated, keep) for share in self._shares(typings, pieces)]
        return Dataset(self.engine, parts, self.scratch)

    def blanks(self, typings: Sequence[Typing]) -> set[Blank]:
        return set[Blank]().union(*self.engine.map(_blanks, self._shares(typings)))

    def _shares(self, typings: Sequence[Typing], pieces: Collection[int] | None = None) -> list[_Share]:
        work = [
            (number, piece, typings[table], self.files.watch(piece.source))
            for number, (piece, table) in enumerate(self.pieces)
            if pieces is None or number in pieces
        ]
        return shares_of(work, self.engine)


def _raw(share: _Share, keep: Keep | None = None) -> Iterator[tuple[Typing, pa.Table]]:
    """Small files of one table are typed together."""
    for typing, alike in groupby(share, lambda each: each[2]):
        batches = (keep(typing, batch) if keep else batch for each in alike for batch in _placed(*each))
        yield from ((typing, batch) for batch in in_batches(batches))


def _placed(number: int, piece: Piece, typing: Typing, stamp: Stamp | None) -> Iterator[pa.Table]:
    start = number * PIECE_STEP
    with held_to(piece.source, stamp):
        for raw in piece.read(typing.positions):
            yield raw.append_column(PLACE, pa.array(np.arange(start, start := start + len(raw))))


def _typed(share: _Share, repeated: Sequence[Location], keep: Keep | None) -> Iterator[pa.Table]:
    twins = _places_among(repeated, share[0][0], share[-1][0]) if repeated else None
    for typing, raw in _raw(share, keep):
        marks = None
        if twins is not None and len(raw):
            places = raw[PLACE].to_numpy()
            marks = np.isin(places, twins[slice(*np.searchsorted(twins, [places[0], places[-1] + 1]))])
        yield typing(raw, marks).append_column(PLACE, raw[PLACE])


def _places_among(files: Sequence[Location], first: int, last: int) -> np.ndarray:
    """Those in the pieces from one to another, in order."""
    every = (batch[0].to_numpy() for file in files for batch in read_batches(file, [PLACE]))
    return np.sort(
        np.concatenate(
            [each[(each >= first * PIECE_STEP) & (each < (last + 1) * PIECE_STEP)] for each in every]
        )
    )


def _blanks(share: _Share) -> set[Blank]:
    return {blank for typing, raw in _raw(share) for blank in blanks_in(typing, raw, typing(raw))}

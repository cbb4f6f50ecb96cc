"""Read a file or folder against a schema. Every row comes out either accepted or rejected."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from tempfile import mkdtemp
from typing import Literal

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.dataset as ds

from scorehouse.jobs.config.data import CsvSettings
from scorehouse.jobs.config.schema import Schema
from scorehouse.jobs.engines.dataset import Dataset, assigned, shares_of, write_batches
from scorehouse.jobs.engines.engine import Engine
from scorehouse.jobs.errors import DataRefused
from scorehouse.jobs.ingest.answers import Blank, blanks_in, with_answers
from scorehouse.jobs.ingest.computed import with_value
from scorehouse.jobs.ingest.formats.files import InputFiles
from scorehouse.jobs.ingest.formats.opening import open_tables
from scorehouse.jobs.ingest.formats.raw import Piece, RawTable
from scorehouse.jobs.ingest.names import CAUSE, KEY, PIECE, PLACE, RAW, quoted
from scorehouse.jobs.ingest.typed import Typing
from scorehouse.jobs.warehouse.tables import ROW_NUMBER

# Only a named key identifies a person across files.
KeyKind = Literal["named", "unnamed", "position"]


@dataclass(frozen=True)
class Rows:
    """`all` has KEY, CAUSE and the columns of `schema`. `rejects` has the columns of that table."""

    files: InputFiles
    schema: Schema
    all: Dataset
    rejects: Dataset
    key_kind: KeyKind
    count: int
    rejected_by_cause: dict[str, int]
    headers: list[list[str]]
    # None where there is no text file.
    ends_in_line_break: bool | None

    @property
    def rejected(self) -> int:
        return sum(self.rejected_by_cause.values())

    @property
    def facts(self) -> dict[str, object]:
        """For the record of the run that read them."""
        counts = {"rows_in": self.count, "rows_rejected": self.rejected}
        return {"input_fingerprint": self.files.fingerprint, "key_kind": self.key_kind, **counts}

    @property
    def accepted(self) -> Dataset:
        return self.all.where(lambda batch: batch[CAUSE].is_null()) if self.rejected else self.all


@dataclass
class _Tally:
    """What reading some pieces found. `sizes` are their rows."""

    files: list[Path] = field(default_factory=list)
    sizes: list[int] = field(default_factory=list)
    keyed: int = 0
    causes: Counter[str] = field(default_factory=Counter)
    blanks: set[Blank] = field(default_factory=set)

    def __add__(self, other: "_Tally") -> "_Tally":
        sums = (getattr(self, name) + getattr(other, name) for name in ("files", "sizes", "keyed", "causes"))
        return _Tally(*sums, blanks=self.blanks | other.blanks)  # type: ignore[misc]


def read_rows(
    engine: Engine,
    path: Path,
    csv: CsvSettings,
    schema: Schema,
    scratch: Path,
    *,
    date: str | None = None,
    find_answers: bool = False,
) -> Rows:
    """Rows are unique on their key, and on the `date` column too if one is named.

    With `find_answers`, the rows' schema keeps the spellings of missing that the file shows to be answers.
    """
    files, scratch = InputFiles.at(path), Path(mkdtemp(prefix="read-", dir=scratch))
    tables = open_tables(engine, files, csv, [*schema.read, *filter(None, [schema.key])], scratch)
    pieces = pieces_of(files, tables)
    read = partial(_read, engine, tables, pieces, scratch)
    tally = read(schema, find_answers)
    if not sum(tally.sizes):
        raise DataRefused(f"{files.path} is empty: it has no rows below its header.")
    if find_answers and (revised := with_answers(schema, tally.blanks)) != schema:
        schema, tally = revised, read(revised)

    key_kind: KeyKind = (
        "named" if schema.key else "unnamed" if tally.keyed == sum(tally.sizes) else "position"
    )
    rows, identity = Dataset(engine, tally.files, scratch), [KEY, *([date] if date and schema.key else [])]
    # A date that is derived is part of the identity too.
    identified = _derived(rows, schema) if date in schema.derived else rows
    if key_kind != "position" and (repeated := _repeated(identified, identity)):
        if schema.key:
            # They are read again, for their values as received.
            tally = read(schema, repeated=repeated.files)
            rows = Dataset(engine, tally.files, scratch)
        else:
            key_kind = "position"
    starts = np.cumsum([0, *tally.sizes[:-1]])
    if key_kind == "position":
        rows = rows.then(lambda batch: assigned(batch, {KEY: _numbered(batch, starts)}))
    endings = [table.ends_in_line_break for table in tables if table.is_delimited]
    return Rows(
        files,
        schema,
        _derived(rows.select([KEY, CAUSE, *schema.read]), schema),
        _rejects(rows, [piece.source for piece, _ in pieces], starts),
        key_kind,
        sum(tally.sizes),
        dict(sorted(tally.causes.items(), key=lambda item: (-item[1], item[0]))),
        [table.names for table in tables],
        all(endings) if endings else None,
    )


def pieces_of(files: InputFiles, tables: Sequence[RawTable]) -> list[tuple[Piece, int]]:
    """In the order of the input, each with the position of its table."""
    order = {path: place for place, path in enumerate(files.stamps)}
    pieces = [(piece, place) for place, table in enumerate(tables) for piece in table.pieces]
    return sorted(pieces, key=lambda each: order[each[0].source])


def _read(
    engine: Engine,
    tables: Sequence[RawTable],
    pieces: Sequence[tuple[Piece, int]],
    scratch: Path,
    schema: Schema,
    find_blanks: bool = False,
    repeated: Sequence[Path] = (),
) -> _Tally:
    typings = [Typing.of(table, schema) for table in tables]
    work = [(number, piece, typings[table]) for number, (piece, table) in enumerate(pieces)]
    return sum(
        engine.map(partial(_read_pieces, scratch, find_blanks, repeated), shares_of(work, engine)), _Tally()
    )


def _read_pieces(
    scratch: Path, find_blanks: bool, repeated: Sequence[Path], work: Sequence[tuple[int, Piece, Typing]]
) -> _Tally:
    tally = _Tally()

    def batches() -> Iterator[pa.Table]:
        for number, piece, typing in work:
            start, twins = 0, _places_in(repeated, number)
            for raw in piece.read(typing.positions):
                places = np.arange(start, start := start + len(raw))
                typed = typing(raw, np.isin(places, twins) if len(twins) else None)
                tally.keyed += len(typed) - typed[KEY].null_count
                tally.causes.update(dict(zip(*_counted(typed[CAUSE]), strict=True)))
                tally.blanks.update(blanks_in(typing, raw, typed) if find_blanks else ())
                yield assigned(typed, {PIECE: np.full(len(raw), number, np.int32), PLACE: places})
            tally.sizes.append(start)

    path = write_batches(scratch, batches())
    tally.files += [path] * path.exists()
    return tally


def _counted(values: pa.ChunkedArray) -> list[list[object]]:
    return [each.to_pylist() for each in values.drop_null().value_counts().flatten()]


def _places_in(repeated: Sequence[Path], piece: int) -> np.ndarray:
    if not repeated:
        return np.empty(0)
    return (
        ds.dataset(list(map(str, repeated))).to_table([PLACE], filter=ds.field(PIECE) == piece)[0].to_numpy()
    )


def _repeated(rows: Dataset, identity: Sequence[str]) -> Dataset | None:
    """The place of every row whose identity another row has too, if there is one."""
    rows, columns = rows.select([*identity, PIECE, PLACE]), ", ".join(map(quoted, identity))
    twice = f"select {columns} from t where {KEY} is not null group by {columns} having count(*) > 1"
    if not len(rows.query(f"{twice} limit 1")):
        return None
    same = " and ".join(f"t.{name} <=> twice.{name}" for name in map(quoted, identity))
    return rows.derive(f"select {PIECE}, {PLACE} from t join ({twice}) as twice on {same}")


def _derived(rows: Dataset, schema: Schema) -> Dataset:
    for name, expression in schema.derived.items():
        rows = with_value(
            rows, schema.types, name, expression, f"columns.{name}.expression", schema.types[name]
        )
    return rows


def _numbered(batch: pa.Table, starts: np.ndarray) -> pa.Array:
    """Each row's number from 1, as text. `starts` has the rows before each piece."""
    return pa.array(starts[batch[PIECE].to_numpy()] + batch[PLACE].to_numpy() + 1).cast(pa.string())


def _rejects(rows: Dataset, sources: list[Path], starts: np.ndarray) -> Dataset:
    file_starts = dict(zip(sources[::-1], starts[::-1], strict=True))
    within_file, names = starts - [file_starts[each] for each in sources], pa.array(map(str, sources))

    def described(batch: pa.Table) -> pa.Table:
        values = pc.replace_substring_regex(batch[RAW], r"^\{", ",").fill_null("}")
        raw = pc.binary_join_element_wise(f'{{"{ROW_NUMBER}":', _numbered(batch, within_file), values, "")
        columns = {"account_id": batch[KEY], "source_file": names.take(batch[PIECE]), "cause": batch[CAUSE]}
        return pa.table({**columns, "raw": raw})

    return (
        rows.select([KEY, CAUSE, RAW, PIECE, PLACE])
        .where(lambda batch: batch[CAUSE].is_valid())
        .then(described)
    )

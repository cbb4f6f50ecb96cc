"""Read a file or folder against a schema. Every row comes out either accepted or rejected."""

from collections import Counter
from collections.abc import Collection, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Literal, Self

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from scorehouse.jobs.config.catalog import Input
from scorehouse.jobs.config.data import CsvSettings
from scorehouse.jobs.config.schema import Schema
from scorehouse.jobs.engines.dataset import Dataset, Step, Total, assigned
from scorehouse.jobs.engines.engine import Engine
from scorehouse.jobs.errors import DataRefused
from scorehouse.jobs.ingest.answers import MAY_BE_ANSWERS, with_answers
from scorehouse.jobs.ingest.beside import Side, typings_with
from scorehouse.jobs.ingest.computed import derived_formulas, with_formulas
from scorehouse.jobs.ingest.formats.files import InputFiles
from scorehouse.jobs.ingest.names import CAUSE, KEY, PIECE_STEP, PLACE, RAW
from scorehouse.jobs.ingest.repeats import repeated_places
from scorehouse.jobs.ingest.scope import with_scope
from scorehouse.jobs.ingest.source import Source
from scorehouse.jobs.storage.location import Location
from scorehouse.jobs.warehouse.tables import ROW_NUMBER

# Only a named key identifies a person across files.
KeyKind = Literal["named", "unnamed", "position"]


@dataclass(frozen=True)
class Rows:
    """`all` has KEY, CAUSE and the columns of `schema`.

    Until they are `stored`, each scan reads the files, and `rejects_of` gives a batch's rows of `rejects`.
    """

    files: InputFiles
    schema: Schema
    all: Dataset
    rejects_of: Step
    causes: Total[Counter[str]]
    key_kind: KeyKind
    count: int
    headers: list[list[str]]
    # None where there is no text file.
    ends_in_line_break: bool | None
    # Why the files cannot give the columns of a side, by its name.
    unread: dict[str, str] = field(default_factory=dict)
    # Further columns of `all`.
    added: Sequence[str] = ()

    @property
    def rejected_by_cause(self) -> dict[str, int]:
        return dict(sorted(self.all.total(self.causes).items(), key=lambda item: (-item[1], item[0])))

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
        return self.all.where(is_accepted) if self.rejected else self.all

    def measuring(self, *totals: Total) -> Self:
        return replace(self, all=self.all.measuring(*totals))

    def stored(self) -> Self:
        """For a job that scans them more than once."""
        return replace(
            self,
            all=self.all.select([KEY, CAUSE, *self.schema.read, *self.schema.computed, *self.added]).stored(),
        )


def is_accepted(batch: pa.Table) -> pa.ChunkedArray:
    return batch[CAUSE].is_null()


def read_rows(
    engine: Engine,
    path: Input,
    csv: CsvSettings,
    schema: Schema,
    scratch: Location,
    *,
    date: str | None = None,
) -> Rows:
    return open_rows(engine, path, csv, schema, scratch, date=date).stored()


def open_rows(
    engine: Engine,
    path: Input,
    csv: CsvSettings,
    schema: Schema,
    scratch: Location,
    *,
    date: str | None = None,
    find_answers: bool = False,
    scope: str | None = None,
    sides: Sequence[Side] = (),
) -> Rows:
    """Only the keys are read here. Rows are unique on theirs, and on the `date` column too if one is named.

    With `find_answers`, the rows' schema keeps the spellings of missing that the file shows to be answers.
    `scope` is the condition that a row must meet. `sides` are read too, where the files have their columns.
    """
    source = Source.open(engine, path, csv, schema, scratch)
    schema = with_found_answers(source, schema) if find_answers else schema
    typings, identity = source.typings(schema), [KEY, *([date] if date and schema.key else [])]
    # A date that is derived is part of the identity too.
    needed = schema.types if date in schema.derived else identity
    sizes, keyed = (
        Total(partial(_sizes, len(source.pieces))),
        Total(lambda batch: pc.count(batch[KEY]).as_py()),
    )
    keys = source.rows([typing.only(needed) for typing in typings]).measuring(sizes, keyed)
    repeated = repeated_places(_derived(keys, schema) if date in schema.derived else keys, identity)
    if not sizes.is_known or not (count := int(sizes.value.sum())):
        raise DataRefused(f"{source.files.path} is empty: it has no rows below its header.")

    key_kind: KeyKind = (
        "named" if schema.key else "position" if repeated or keyed.value < count else "unnamed"
    )
    starts = np.cumsum([0, *sizes.value[:-1]])
    with_sides, unread = typings_with(source, typings, sides)
    rows = source.rows(with_sides, repeated.files() if repeated and schema.key else ())
    if key_kind == "position":
        rows = rows.then(lambda batch: assigned(batch, {KEY: _numbered(batch, starts)}))
    return replace(
        rows_from(source, schema, _derived(rows, schema), key_kind, count, sizes.value, scope), unread=unread
    )


def rows_from(
    source: Source,
    schema: Schema,
    rows: Dataset,
    key_kind: KeyKind,
    count: int,
    sizes: np.ndarray | None = None,
    scope: str | None = None,
) -> Rows:
    """`sizes` are the rows of each piece, by which rejects are numbered."""
    endings, causes = [each.ends_in_line_break for each in source.tables if each.is_delimited], Total(_causes)
    sizes = np.zeros(len(source.pieces), int) if sizes is None else sizes
    return Rows(
        source.files,
        schema,
        (with_scope(rows, schema, scope) if scope else rows).measuring(causes),
        _rejects([piece.source for piece, _ in source.pieces], np.cumsum([0, *sizes[:-1]])),
        causes,
        key_kind,
        count,
        [table.names for table in source.tables],
        all(endings) if endings else None,
    )


def with_found_answers(source: Source, schema: Schema) -> Schema:
    """Numbers and dates have a say only where a text holds such a word, so only then are they read."""
    typings = source.typings(schema)

    def blanks(names: Collection[str]) -> set[tuple[str, str]]:
        return source.blanks([typing.only(names) for typing in typings])

    texts = [name for name, kind in schema.read.items() if kind in ("category", "text")]
    if set(texts) <= set(schema.meaningful) or MAY_BE_ANSWERS.isdisjoint(word for _, word in blanks(texts)):
        return schema
    return with_answers(schema, blanks(schema.read))


def _sizes(pieces: int, batch: pa.Table) -> np.ndarray:
    return np.diff(batch[PLACE].to_numpy().searchsorted(np.arange(pieces + 1) * PIECE_STEP))


def _causes(batch: pa.Table) -> Counter[str]:
    causes, counts = batch[CAUSE].drop_null().value_counts().flatten()
    return Counter(dict(zip(causes.to_pylist(), counts.to_pylist(), strict=True)))


def _derived(rows: Dataset, schema: Schema) -> Dataset:
    return with_formulas(rows, derived_formulas(schema))


def _numbered(batch: pa.Table, starts: np.ndarray) -> pa.Array:
    """Each row's number from 1, as text. `starts` has the rows before each piece."""
    pieces, places = np.divmod(batch[PLACE].to_numpy(), PIECE_STEP)
    return pa.array(starts[pieces] + places + 1).cast(pa.string())


def _rejects(sources: Sequence[Input], starts: np.ndarray) -> Step:
    file_starts = dict(zip(sources[::-1], starts[::-1], strict=True))
    within_file, names = starts - [file_starts[each] for each in sources], pa.array(map(str, sources))

    def rejects_of(batch: pa.Table) -> pa.Table:
        batch = batch.select([KEY, CAUSE, RAW, PLACE]).filter(batch[CAUSE].is_valid())
        values = pc.replace_substring_regex(batch[RAW], r"^\{", ",").fill_null("}")
        raw = pc.binary_join_element_wise(f'{{"{ROW_NUMBER}":', _numbered(batch, within_file), values, "")
        files = names.take(batch[PLACE].to_numpy() // PIECE_STEP)
        return pa.table({"account_id": batch[KEY], "source_file": files, "cause": batch[CAUSE], "raw": raw})

    return rejects_of

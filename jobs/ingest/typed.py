"""Give raw rows their types, and a cause to those that cannot be read."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass, replace
from typing import Self

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from scorehouse.jobs.config.schema import Schema
from scorehouse.jobs.errors import UsageError
from scorehouse.jobs.expressions.evaluation import as_json
from scorehouse.jobs.ingest.arrays import spells_any
from scorehouse.jobs.ingest.formats.raw import MALFORMED, RawTable
from scorehouse.jobs.ingest.names import CAUSE, KEY, RAW, RESERVED
from scorehouse.jobs.ingest.notation import find_date_format, find_decimal
from scorehouse.jobs.ingest.values import TOTALS, Reading, plain

_NOUNS = {"numeric": "a number", "date": "a date", "boolean": "a boolean"}
REPEATED_KEY = "repeated key"


@dataclass(frozen=True, eq=False)
class Typing:
    """How the rows of one table are read: each column's position and reading, with KEY's if there is one."""

    columns: Mapping[str, tuple[int, Reading]]
    names: list[str]
    key_is_named: bool
    lenient: list[str]

    @classmethod
    def of(cls, table: RawTable, schema: Schema) -> Self:
        if taken := [name for name in schema.types if name.lower() in RESERVED]:
            raise UsageError(
                f"The column name {taken[0]!r} is one of Scorehouse's own. Rename or exclude it."
            )
        positions = table.positions([*schema.read, *filter(None, [schema.key])])
        written = {name: f"c{positions[name]}" for name in schema.read if f"c{positions[name]}" in table.head}
        numbers = [source for name, source in written.items() if schema.types[name] == "numeric"]
        decimal = find_decimal(table.label, table.head, numbers, table.csv)

        def date_format(name: str) -> str | None:
            if name in written:
                return find_date_format(table.label, name, table.head[written[name]], table.csv)
            return table.csv.date_format or "yyyyMMdd"

        columns = {}
        if schema.key or table.has_unnamed_first_column:
            columns[KEY] = positions.get(schema.key or "", 0), Reading("text", schema.missing_in(None))
        for name, kind in schema.read.items():
            pattern = date_format(name) if kind == "date" else None
            columns[name] = (
                positions[name],
                Reading(kind, schema.missing_in(name), decimal, pattern, schema.strip.get(name, "")),
            )
        return cls(columns, table.names, bool(schema.key), schema.lenient)

    def only(self, names: Collection[str]) -> Self:
        """The key and these columns. A row's faults in others go unseen."""
        kept = {KEY, *names}
        return replace(self, columns={name: each for name, each in self.columns.items() if name in kept})

    def without_key(self) -> Self:
        return replace(self, columns={name: each for name, each in self.columns.items() if name != KEY})

    def values(self, name: str, raw: pa.Table) -> pa.Array:
        position, reading = self.columns[name]
        return reading(plain(raw[f"c{position}"]))[0]

    @property
    def positions(self) -> list[int]:
        return list(dict.fromkeys(position for position, _ in self.columns.values()))

    def __call__(self, raw: pa.Table, repeated: np.ndarray | None = None) -> pa.Table:
        """KEY, the columns, CAUSE and RAW. `repeated` marks the rows whose key another row has too."""
        stored = {position: plain(raw[f"c{position}"]) for position in self.positions}
        typed, faults = {KEY: pa.nulls(len(raw), pa.string())}, {}
        for name, (position, reading) in self.columns.items():
            typed[name], unreadable = reading(stored[position])
            if name == KEY and self.key_is_named:
                faults["missing key"] = typed[KEY].is_null()
                faults["missing key: a row of totals"] = spells_any(typed[KEY], TOTALS)
            elif reading.type in _NOUNS and name not in self.lenient:
                faults[f"{name} is not {_NOUNS[reading.type]}"] = unreadable
        faults = {cause: rows for cause, rows in faults.items() if rows.true_count}
        received = pa.nulls(len(raw), pa.string())
        if not (faults or pc.any(raw[MALFORMED]).as_py() or (repeated is not None and repeated.any())):
            return pa.table({**typed, CAUSE: received, RAW: received})
        malformed = raw[MALFORMED].to_numpy()
        if malformed.any() and self.columns.get(KEY, (0,))[0]:
            # Where fields have shifted, another one stands in the key's place.
            typed[KEY] = pc.if_else(malformed, None, typed[KEY])
        marks = {cause: np.asarray(rows) & ~malformed for cause, rows in faults.items()}
        marks[f"the row does not have {len(self.names)} fields"] = malformed
        causes = _joined(marks if repeated is None else {REPEATED_KEY: repeated, **marks}, len(raw))
        # Other columns may be personal data that nobody meant to store, and in a malformed line any field may be one.
        shown = pa.array(np.asarray(causes.is_valid()) & ~malformed)
        if shown.true_count:
            rejected = {self.names[position]: values.filter(shown) for position, values in stored.items()}
            received = pc.replace_with_mask(received, shown, as_json(rejected))
        return pa.table({**typed, CAUSE: causes, RAW: received})


def with_cause(causes: pa.ChunkedArray, cause: str, rows: np.ndarray) -> pa.ChunkedArray:
    """Put before the others of these rows, unless it is there."""
    if not rows.any():
        return causes
    both = pc.if_else(pc.starts_with(causes, cause), causes, pc.binary_join_element_wise(cause, causes, "; "))
    return pc.if_else(rows, both.fill_null(cause), causes)


def is_unsound(causes: pa.ChunkedArray, columns: Collection[str], despite: str | None = None) -> np.ndarray:
    """Whether a row has any fault but that one, or an unreadable value in a column other than these."""

    def matters(fault: str) -> bool:
        name, is_not, noun = fault.rpartition(" is not ")
        return fault != despite and (not (is_not and noun in _NOUNS.values()) or name in columns)

    grave = [each for each in causes.drop_null().unique().to_pylist() if any(map(matters, each.split("; ")))]
    return pc.is_in(causes, pa.array(grave, pa.string())).to_numpy() if grave else np.zeros(len(causes), bool)


def _joined(marks: Mapping[str, np.ndarray], rows: int) -> pa.Array:
    """Each row's causes as one text, or null."""
    marked = np.logical_or.reduce(list(marks.values()))
    causes = np.full(marked.sum(), "", object)
    for cause, mark in marks.items():
        causes[mark[marked]] += f"; {cause}"
    texts = pc.utf8_slice_codeunits(pa.array(causes, pa.string()), len("; "))
    return pc.replace_with_mask(pa.nulls(rows, pa.string()), pa.array(marked), texts)

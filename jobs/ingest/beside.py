"""Read the same rows under other schemas too, in the same scan. A fault in such a reading rejects no row."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np
import pyarrow as pa

from scorehouse.jobs.config.schema import Schema
from scorehouse.jobs.engines.dataset import Step, assigned
from scorehouse.jobs.errors import ScorehouseError
from scorehouse.jobs.ingest.computed import Formula
from scorehouse.jobs.ingest.names import CAUSE, KEY, SHORT_PAST
from scorehouse.jobs.ingest.source import Source
from scorehouse.jobs.ingest.typed import Typing


@dataclass(frozen=True)
class Side:
    """Called on a batch, it gives its own table of those rows: KEY, its CAUSE, and its columns, read and computed.

    `copied` has, for each that needs no step, its name in the batch.
    """

    name: str
    schema: Schema
    copied: Mapping[str, str]
    steps: Sequence[Step]

    @classmethod
    def of(
        cls, name: str, schema: Schema, formulas: Sequence[Formula], main: Schema, computed: Sequence[Formula]
    ) -> Self:
        """What the `main` reading has `computed` alike is reused. Any other formula may raise `Untranslatable`."""
        own = (CAUSE, *schema.read, *schema.windows, *[SHORT_PAST] * bool(schema.windows))
        copied, steps = {each: side_column(name, each) for each in own}, []
        for formula in formulas:
            twin = next((each for each in computed if each.is_like(formula)), None)
            if twin and all(main.shares(schema, each) for each in schema.sources(formula.expression)):
                copied[formula.name] = twin.name
            else:
                steps.append(formula.step())
        return cls(name, schema, copied, steps)

    def __call__(self, batch: pa.Table) -> pa.Table:
        own = pa.table({KEY: batch[KEY], **{name: batch[source] for name, source in self.copied.items()}})
        for step in self.steps:
            own = step(own)
        return own

    def of_past(self) -> Self:
        """As earlier snapshots are read: only what its windows are made from."""
        schema = self.schema.only(self.schema.windows)
        copied = {each: side_column(self.name, each) for each in (CAUSE, *schema.read)}
        return replace(self, schema=schema, copied=copied, steps=())


def side_column(side: str, name: str) -> str:
    return f"__{side}: {name}"


def typings_with(
    source: Source, typings: Sequence[Typing], sides: Sequence[Side]
) -> tuple[Sequence[Typing], dict[str, str]]:
    """Typings that add the sides' columns, and why the files cannot give those of the others."""
    found, unread = {}, {}
    for side in sides:
        try:
            found[side.name] = source.typings(side.schema.model_copy(update={"key": None}))
        except ScorehouseError as error:
            unread[side.name] = str(error)
    if not found:
        return typings, unread
    return [
        _Several(**vars(main), main=main, sides={name: each[table] for name, each in found.items()})
        for table, main in enumerate(typings)
    ], unread


@dataclass(frozen=True, eq=False)
class _Several(Typing):
    main: Typing
    sides: Mapping[str, Typing]

    @property
    def positions(self) -> list[int]:
        return list(dict.fromkeys(at for each in (self.main, *self.sides.values()) for at in each.positions))

    def __call__(self, raw: pa.Table, repeated: np.ndarray | None = None) -> pa.Table:
        typed, added = self.main(raw, repeated), {}
        for side, typing in self.sides.items():
            columns = typing.without_key().columns
            own = {name: each for name, each in columns.items() if not self._is_shared(name, typing)}
            read = replace(typing, columns=own)(raw)
            added[side_column(side, CAUSE)] = read[CAUSE]
            added |= {side_column(side, name): (read if name in own else typed)[name] for name in columns}
        return assigned(typed, added)

    def _is_shared(self, name: str, side: Typing) -> bool:
        hides_a_fault = name in self.main.lenient and name not in side.lenient
        return self.main.columns.get(name) == side.columns[name] and not hides_a_fault

"""Rows as they stand in files of one layout, before any typing."""

from collections.abc import Callable, Hashable, Iterator, Sequence
from dataclasses import dataclass
from typing import Protocol

import numpy as np
import pandas as pd
import pyarrow as pa

from scorehouse.jobs.config.catalog import Input
from scorehouse.jobs.config.data import CsvSettings
from scorehouse.jobs.config.expressions import name_key
from scorehouse.jobs.config.section import nearest
from scorehouse.jobs.errors import DataRefused

# True for a line with too few or too many fields.
MALFORMED = "__malformed"
MAX_COLUMNS = 2_000
HEAD_VALUES = 300_000
_UNNAMED = ("", "unnamed: 0")


class Piece(Protocol):
    """Rows of one file that one task reads. It is pickled to executors."""

    @property
    def source(self) -> Input:
        """The user's file or table."""

    def read(self, positions: Sequence[int]) -> Iterator[pa.Table]:
        """Batches, in the file's order, with MALFORMED and a column c0, c1, ... for each of these positions."""


class MissingColumns(DataRefused):
    """The file lacks a column that was asked for."""


def require_few_columns(label: object, count: int) -> None:
    if count > MAX_COLUMNS:
        raise DataRefused(f"{label} has {count:,} columns; the limit is {MAX_COLUMNS:,}.")


@dataclass(frozen=True)
class OpenedFile:
    """Files with the same `names` and `style` form one table. `head` gives the first rows when they are needed."""

    names: tuple[str, ...]
    pieces: Sequence[Piece]
    head: Callable[[], pd.DataFrame]
    delimiter: str | None = None
    ends_in_line_break: bool | None = None
    style: Hashable = None


def batch_of(columns: Sequence[pa.Array], positions: Sequence[int], rows: int) -> pa.Table:
    """Rows that are all well formed."""
    named = {f"c{position}": column for position, column in zip(positions, columns, strict=True)}
    return pa.table({MALFORMED: pa.array(np.zeros(rows, bool)), **named})


@dataclass(frozen=True)
class RawTable:
    """`head` holds the first rows of the columns that are text, as c0, c1, ..., from which their notation is found."""

    label: str
    pieces: list[Piece]
    names: list[str]
    csv: CsvSettings
    head: pd.DataFrame
    ends_in_line_break: bool | None = None

    @property
    def is_delimited(self) -> bool:
        return self.csv.delimiter is not None

    @property
    def has_unnamed_first_column(self) -> bool:
        return name_key(self.names[0]) in _UNNAMED

    def positions(self, wanted: list[str]) -> dict[str, int]:
        """Where each wanted column is."""
        keys, setting = [name_key(name) for name in self.names], self.csv.setting
        if absent := [name for name in wanted if name_key(name) not in keys]:
            spare = [name for name in self.names if name not in wanted]
            may_be_headless = self.is_delimited and len(absent) == len(wanted)
            hint = nearest(absent[0], spare) or f" It has {', '.join(map(repr, self.names[:30]))}."
            if may_be_headless and len(wanted) > 1:
                # Its first line may be somebody's data, and this message is stored.
                hint = f" Its first line has {len(keys)} other field{'s' * (len(keys) > 1)}."
            if may_be_headless:
                hint += f" If it has no header, {self.csv.headless_advice(len(keys))}; or see {setting('delimiter')}."
            listed = ", ".join(map(repr, absent[:30]))
            raise MissingColumns(f"{self.label} lacks the column{'s' * (len(absent) > 1)} {listed}.{hint}")
        if repeated := [name for name in wanted if keys.count(name_key(name)) > 1]:
            raise DataRefused(
                f"{self.label} has more than one column called {repeated[0]!r}, letter case aside. Rename one, or "
                f"name all columns under {setting('names')} and pass the header with {setting('skip_rows')}."
            )
        return {name: keys.index(name_key(name)) for name in wanted}

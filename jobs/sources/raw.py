"""Rows as they stand in files of one layout, before any typing."""

from dataclasses import dataclass

import pandas as pd
from pyspark.sql import DataFrame

from jobs.config.data import CsvSettings
from jobs.config.section import nearest
from jobs.errors import DataRefused
from jobs.sources.schema import name_key

# The whole line, where it has too few or too many fields.
MALFORMED = "__malformed"
# With the source file, these give a row's place in the input.
BLOCK = "__block"
SEQUENCE = "__sequence"
MAX_COLUMNS = 2_000
HEAD_VALUES = 300_000
_UNNAMED = ("", "unnamed: 0")


def require_few_columns(label: object, count: int) -> None:
    if count > MAX_COLUMNS:
        raise DataRefused(f"{label} has {count:,} columns; the limit is {MAX_COLUMNS:,}.")


@dataclass(frozen=True)
class RawTable:
    """`frame` has a column c0, c1, ... for each of `names`, and SOURCE_FILE, MALFORMED, BLOCK and SEQUENCE.

    `head` holds the first rows of the columns that are text, from which their notation is found.
    """

    label: str
    frame: DataFrame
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
        keys = [name_key(name) for name in self.names]
        if absent := [name for name in wanted if name_key(name) not in keys]:
            spare = [name for name in self.names if name not in wanted]
            hint = nearest(absent[0], spare) or f" It has {', '.join(map(repr, self.names[:30]))}."
            if self.is_delimited and len(absent) == len(wanted):
                hint += " If it has no header, list its columns under `csv.names`; or see `csv.delimiter`."
            listed = ", ".join(map(repr, absent[:30]))
            raise DataRefused(f"{self.label} lacks the column{'s' * (len(absent) > 1)} {listed}.{hint}")
        if repeated := [name for name in wanted if keys.count(name_key(name)) > 1]:
            raise DataRefused(
                f"{self.label} has more than one column called {repeated[0]!r}, letter case aside. "
                "Rename one, or name all columns under `csv.names` and pass the header with `csv.skip_rows`."
            )
        return {name: keys.index(name_key(name)) for name in wanted}

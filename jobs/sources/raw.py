"""Rows as they stand in files of one layout, before any typing."""

from dataclasses import dataclass, field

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
_UNNAMED = ("", "unnamed: 0", "__index_level_0__")


@dataclass(frozen=True)
class RawTable:
    """`frame` has a column c0, c1, ... for each of `names`, and SOURCE_FILE, MALFORMED, BLOCK and SEQUENCE.

    `head` holds a text file's first rows, from which the notation of its numbers and dates is found.
    """

    label: str
    frame: DataFrame
    names: list[str]
    csv: CsvSettings = field(default_factory=CsvSettings)
    head: pd.DataFrame | None = None

    @property
    def has_unnamed_first_column(self) -> bool:
        return name_key(self.names[0]) in _UNNAMED

    def positions(self, wanted: list[str]) -> dict[str, int]:
        """Where each wanted column is."""
        keys = [name_key(name) for name in self.names]
        if absent := [name for name in wanted if name_key(name) not in keys]:
            spare = [name for name in self.names if name_key(name) not in map(name_key, wanted)]
            raise DataRefused(
                f"{self.label} lacks the column{'s' * (len(absent) > 1)} {', '.join(map(repr, absent))}."
                + (nearest(absent[0], spare) or f" It has {', '.join(map(repr, self.names[:40]))}.")
            )
        if repeated := [name for name in wanted if keys.count(name_key(name)) > 1]:
            raise DataRefused(
                f"{self.label} has more than one column called {repeated[0]!r}, letter case aside. "
                "Rename one, or name all columns under `csv.names` and pass the header with `csv.skip_rows`."
            )
        return {name: keys.index(name_key(name)) for name in wanted}

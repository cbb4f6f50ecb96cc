"""A Delta table or a catalog's, as the Parquet files that held its rows at one moment."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from datetime import date
from typing import Literal, NamedTuple

import numpy as np
import pyarrow as pa

from scorehouse.jobs.storage.location import Location


class Since(NamedTuple):
    """Rows that this column dates on or before this day are not needed."""

    column: str
    day: date


@dataclass(frozen=True)
class TableFile:
    """`partitions` has the values that all its rows share, and `deleted` the numbers of those that are gone."""

    path: Location
    size: int
    partitions: Mapping[str, pa.Scalar] = field(default_factory=dict)
    deleted: np.ndarray = field(default_factory=lambda: np.empty(0, np.int64))


@dataclass(frozen=True)
class StoredTable:
    """`stored_as` has each column's name in the files, or its field id. `chosen_by` columns picked these rows.

    `log` is a hash of all that a Delta table's log says of them.
    """

    kind: Literal["delta", "catalog"]
    schema: pa.Schema
    stored_as: Sequence[str | int]
    files: Sequence[TableFile]
    chosen_by: Sequence[str] = ()
    version: int | None = None
    log: str | None = None

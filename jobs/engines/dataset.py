"""Rows in Parquet files, and the steps that each batch of them goes through when it is read."""

import uuid
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import ExitStack
from dataclasses import dataclass, replace
from functools import partial, reduce
from itertools import pairwise
from pathlib import Path
from typing import Any, Self

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from scorehouse.jobs.engines.engine import Engine, Item, Result

Step = Callable[[pa.Table], pa.Table]
_BATCH_ROWS, _BATCH_VALUES = 65_536, 4_000_000
_TASKS_PER_CORE = 4


@dataclass(frozen=True)
class Dataset:
    """Steps and tasks run on the engine, so they must not hold the dataset itself. A batch may have no rows."""

    engine: Engine
    files: Sequence[Path]
    scratch: Path
    columns: Sequence[str] | None = None
    steps: tuple[Step, ...] = ()

    def then(self, step: Step) -> Self:
        return replace(self, steps=(*self.steps, step))

    def where(self, condition: Callable[[pa.Table], Any]) -> Self:
        return self.then(partial(_filtered, condition))

    def select(self, names: Iterable[str]) -> Self:
        chosen = list(dict.fromkeys(names))
        return self.then(lambda batch: batch.select(chosen)) if self.steps else replace(self, columns=chosen)

    def renamed(self, names: Mapping[str, str]) -> Self:
        """Only these columns, under their new names."""
        return self.select(names).then(lambda batch: batch.rename_columns(list(names.values())))

    def map(self, task: Callable[[Iterator[pa.Table]], Result]) -> list[Result]:
        """A result for each share of the batches, in order."""
        columns, steps = self.columns, self.steps
        return self.engine.map(
            lambda files: task(_batches(files, columns, steps)), shares_of(self.files, self.engine)
        )

    def count(self) -> int:
        return sum(self.map(lambda batches: sum(map(len, batches))))

    def collect(self) -> pa.Table:
        return pa.concat_tables(self.map(pa.concat_tables))

    def totals(self, keys: Sequence[str], **figures: tuple[str, str]) -> pa.Table:
        """A row per group, with its `rows` and each figure: a column and `sum`, `min` or `max`."""
        of_rows = {"rows": ([], "count_all"), **figures}
        of_totals = {"rows": ("rows", "sum"), **{name: (name, how) for name, (_, how) in figures.items()}}
        grouped = self.then(partial(_grouped, keys, of_rows))
        parts = grouped.map(lambda batches: _grouped(keys, of_totals, pa.concat_tables(batches)))
        return _grouped(keys, of_totals, pa.concat_tables(parts))

    def stored(self) -> Self:
        """The same rows in files of their own, so that the steps are done once and a query can read them."""
        if not self.steps and self.columns is None:
            return self
        return type(self)(self.engine, self.map(partial(write_batches, self.scratch)), self.scratch)

    def query(self, sql: str, **others: Self) -> pa.Table:
        """This dataset is `t` in the SQL."""
        return self.engine.query(sql, self._tables(others), self.scratch)

    def derive(self, sql: str, **others: Self) -> Self:
        """The same for a large result, in no set order."""
        return type(self)(
            self.engine, self.engine.store(sql, self._tables(others), self.scratch), self.scratch
        )

    def _tables(self, others: Mapping[str, Self]) -> dict[str, Sequence[Path]]:
        tables = {"t": self, **others}
        return {name: (each.stored() if each.steps else each).files for name, each in tables.items()}


def shares_of(items: Sequence[Item], engine: Engine) -> list[Sequence[Item]]:
    """Consecutive items for each task. Few enough tasks that their results fit on the driver."""
    tasks = min(len(items), _TASKS_PER_CORE * engine.cores)
    return [items[start:stop] for start, stop in pairwise(np.linspace(0, len(items), tasks + 1).astype(int))]


def assigned(batch: pa.Table, columns: Mapping[str, Any]) -> pa.Table:
    """The batch with these columns added or replaced."""
    kept = batch.drop_columns([name for name in columns if name in batch.schema.names])
    return reduce(lambda table, name: table.append_column(name, _array(columns[name])), columns, kept)


def write_batches(folder: Path, batches: Iterable[pa.Table]) -> Path:
    """Under a new name. The file is soon read and removed, so it is not compressed."""
    path, writer = folder / f"{uuid.uuid4().hex}.parquet", None
    with ExitStack() as stack:
        # Spark would believe a schema of its own that came along from the rows' earlier file.
        for batch in (each.replace_schema_metadata() for each in batches):
            writer = writer or stack.enter_context(
                pq.ParquetWriter(
                    path, batch.schema, compression="none", use_dictionary=False, write_statistics=False
                )
            )
            writer.write_table(batch)
    return path


def _array(values: Any) -> pa.Array | pa.ChunkedArray:
    return values if isinstance(values, pa.Array | pa.ChunkedArray) else pa.array(values)


def _batches(
    files: Sequence[Path], columns: Sequence[str] | None, steps: Sequence[Step]
) -> Iterator[pa.Table]:
    for path in files:
        with pq.ParquetFile(path, pre_buffer=False) as file:
            names = columns or file.schema_arrow.names
            if not file.metadata.num_rows:
                yield _through(steps, file.schema_arrow.empty_table().select(names))
            size = min(_BATCH_ROWS, _BATCH_VALUES // len(names))
            for batch in file.iter_batches(size, columns=columns, use_threads=False):
                yield _through(steps, pa.table(batch).select(names))


def _through(steps: Sequence[Step], batch: pa.Table) -> pa.Table:
    return reduce(lambda rows, step: step(rows), steps, batch)


def _filtered(condition: Callable[[pa.Table], Any], batch: pa.Table) -> pa.Table:
    return batch.filter(condition(batch))


def _grouped(keys: Sequence[str], figures: Mapping[str, tuple[Any, str]], rows: pa.Table) -> pa.Table:
    totals = rows.group_by(keys, use_threads=False).aggregate(list(figures.values()))
    return totals.rename_columns([*keys, *figures])

"""Batches of rows, and the steps that each goes through when it is read."""

import operator
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial, reduce
from itertools import chain, pairwise
from math import ceil
from typing import Any, Generic, Self

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from scorehouse.jobs.engines.engine import Engine, Item, Result
from scorehouse.jobs.engines.parts import read_batches, values_in, write_batches
from scorehouse.jobs.storage.files import at_once
from scorehouse.jobs.storage.location import Location

Step = Callable[[pa.Table], pa.Table]
# A Parquet file, or a function that gives batches.
Part = Location | Callable[[], Iterator[pa.Table]]
_TASKS_PER_CORE = 8
_GROUP_VALUES, _MANY_GROUPS = 4_000_000, 96


@dataclass(eq=False)
class Total(Generic[Result]):
    """A measure of each batch, added up by the first scan that passes it. Many can so share one scan."""

    measure: Callable[[pa.Table], Result]
    add: Callable[[Result, Result], Result] = operator.add
    _found: tuple[Result, ...] = ()

    @property
    def is_known(self) -> bool:
        return bool(self._found)

    @property
    def value(self) -> Result:
        return self._found[0]


@dataclass(frozen=True)
class Dataset:
    """Steps and tasks run on the engine, so they must not hold the dataset itself. A batch may have no rows."""

    engine: Engine
    parts: Sequence[Part]
    scratch: Location
    columns: Sequence[str] | None = None
    steps: tuple[Step | Total[Any], ...] = ()

    def then(self, step: Step) -> Self:
        return replace(self, steps=(*self.steps, step))

    def measuring(self, *totals: Total[Any]) -> Self:
        """These totals are of the rows as they are here, whatever steps follow."""
        return replace(self, steps=(*self.steps, *totals))

    def where(self, condition: Callable[[pa.Table], Any]) -> Self:
        return self.then(partial(_filtered, condition))

    def select(self, names: Iterable[str]) -> Self:
        chosen = list(dict.fromkeys(names))
        return self.then(lambda batch: batch.select(chosen)) if self.steps else replace(self, columns=chosen)

    def renamed(self, names: Mapping[str, str]) -> Self:
        """Only these columns, under their new names."""
        return self.select(names).then(lambda batch: batch.rename_columns(list(names.values())))

    def map(self, task: Callable[[Iterator[pa.Table]], Result]) -> list[Result]:
        """A result for each share of the batches, in order. The task reads all of its share."""
        steps = [step for step in self.steps if not (isinstance(step, Total) and step.is_known)]
        scanned = self.engine.map(
            partial(_scan, task, self.columns, steps), shares_of(self.parts, self.engine)
        )
        for place, step in enumerate(steps):
            if isinstance(step, Total) and (found := [sums[place] for _, sums in scanned if place in sums]):
                step._found = (reduce(step.add, found),)
        return [result for result, _ in scanned]

    def total(self, total: Total[Result]) -> Result:
        """By a scan of its own, unless another has passed it."""
        if not total.is_known:
            (self if total in self.steps else self.measuring(total)).count()
        return total.value

    def count(self) -> int:
        return sum(self.map(lambda batches: sum(map(len, batches))))

    def collect(self) -> pa.Table:
        return pa.concat_tables(self.map(pa.concat_tables))

    def totals(self, keys: Sequence[str], **figures: tuple[str, str]) -> pa.Table:
        return self.total(group_totals(keys, **figures))

    def stored(self) -> Self:
        """The same rows in files of their own, so that the steps are done once."""
        return type(self)(self.engine, self.files(), self.scratch)

    def files(self) -> list[Location]:
        """Parquet files of just these rows and columns."""
        paths = [part for part in self.parts if isinstance(part, Location)]
        if len(paths) == len(self.parts) and not self.steps and self.columns is None:
            return paths
        return list(filter(None, self.map(partial(write_batches, self.scratch))))

    def grouped(self, key: str, split: Callable[[pa.Table], Iterator[pa.Table]]) -> Self:
        """`split` makes the batches from each group of rows, which has all those with the same value of `key`."""
        files = self.files()
        values = sum(at_once(values_in, files))
        # Many groups at once are slow to write, so they grow tenfold before there are more.
        count = min(ceil(values / _GROUP_VALUES), max(_MANY_GROUPS, ceil(values / _GROUP_VALUES / 10)))
        groups = self.engine.regroup(files, key, count, self.scratch) if count > 1 else [files]
        return type(self)(self.engine, [partial(_split_whole, split, each) for each in groups], self.scratch)

    def as_parts(self) -> list[Part]:
        """With their steps, so that they can stand beside another dataset's. Totals are not kept."""
        steps = [step for step in self.steps if not isinstance(step, Total)]
        return [partial(_stepped, part, self.columns, steps) for part in self.parts]

    def query(self, sql: str, **others: Self) -> pa.Table:
        """This dataset is `t` in the SQL."""
        return self.engine.query(sql, _tables(t=self, **others), self.scratch)

    def derive(self, sql: str, **others: Self) -> Self:
        """The same for a large result, in no set order."""
        return type(self)(
            self.engine, self.engine.store(sql, _tables(t=self, **others), self.scratch), self.scratch
        )


def _tables(**datasets: Dataset) -> dict[str, list[Location]]:
    """A query picks its own columns."""
    return {
        name: (each if each.steps else replace(each, columns=None)).files() for name, each in datasets.items()
    }


def group_totals(keys: Sequence[str], **figures: tuple[str, str]) -> Total[pa.Table]:
    """A row per group, with its `rows` and each figure: a column and `sum`, `min` or `max`."""
    of_rows = {"rows": ([], "count_all"), **figures}
    of_totals = {"rows": ("rows", "sum"), **{name: (name, how) for name, (_, how) in figures.items()}}
    return Total(
        partial(_grouped, keys, of_rows), lambda *both: _grouped(keys, of_totals, pa.concat_tables(both))
    )


def add_each(first: Sequence[Any], second: Sequence[Any]) -> list[Any]:
    return list(map(operator.add, first, second))


def shares_of(items: Sequence[Item], engine: Engine) -> list[Sequence[Item]]:
    """Consecutive items for each task. Few enough tasks that their results fit on the driver."""
    tasks = min(len(items), _TASKS_PER_CORE * engine.cores)
    return [items[start:stop] for start, stop in pairwise(np.linspace(0, len(items), tasks + 1).astype(int))]


def each_of(engine: Engine, task: Callable[[Item], Result], items: Sequence[Item]) -> list[Result]:
    """Handing out a task costs more than a look at one file."""
    shares = engine.map(lambda share: list(map(task, share)), shares_of(items, engine)) if items[1:] else None
    return list(chain(*shares) if shares else map(task, items))


def assigned(batch: pa.Table, columns: Mapping[str, Any]) -> pa.Table:
    """The batch with these columns added or replaced."""
    kept = batch.drop_columns([name for name in columns if name in batch.schema.names])
    return reduce(lambda table, name: table.append_column(name, _array(columns[name])), columns, kept)


def _array(values: Any) -> pa.Array | pa.ChunkedArray:
    return values if isinstance(values, pa.Array | pa.ChunkedArray) else pa.array(values)


def _scan(
    task: Callable[[Iterator[pa.Table]], Result],
    columns: Sequence[str] | None,
    steps: Sequence[Step | Total[Any]],
    parts: Sequence[Part],
) -> tuple[Result, dict[int, Any]]:
    """The task's result, and each total of this share by its place among the steps."""
    sums: dict[int, Any] = {}

    def through(batch: pa.Table) -> pa.Table:
        for place, step in enumerate(steps):
            if isinstance(step, Total):
                sums[place] = (
                    step.add(sums[place], step.measure(batch)) if place in sums else step.measure(batch)
                )
            else:
                batch = step(batch)
        return batch

    return task(through(batch) for part in parts for batch in _batches(part, columns)), sums


def _batches(part: Part, columns: Sequence[str] | None) -> Iterator[pa.Table]:
    if isinstance(part, Location):
        return read_batches(part, columns)
    return (batch.select(columns) if columns else batch for batch in part())


def _stepped(part: Part, columns: Sequence[str] | None, steps: Sequence[Step]) -> Iterator[pa.Table]:
    return (reduce(lambda table, step: step(table), steps, batch) for batch in _batches(part, columns))


def _split_whole(
    split: Callable[[pa.Table], Iterator[pa.Table]], files: Sequence[Location]
) -> Iterator[pa.Table]:
    return split(pa.concat_tables(batch for file in files for batch in _batches(file, None)).combine_chunks())


def _filtered(condition: Callable[[pa.Table], Any], batch: pa.Table) -> pa.Table:
    kept = condition(batch)
    return batch if pc.all(kept, skip_nulls=False).as_py() else batch.filter(kept)


def _grouped(keys: Sequence[str], figures: Mapping[str, tuple[Any, str]], rows: pa.Table) -> pa.Table:
    totals = rows.group_by(keys, use_threads=False).aggregate(list(figures.values()))
    return totals.rename_columns([*keys, *figures])

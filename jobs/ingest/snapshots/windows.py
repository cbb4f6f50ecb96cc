"""A schema's figures over accounts' snapshots. Training, nights and back-tests all get them here."""

from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass
from datetime import date
from functools import reduce
from typing import Self

import numpy as np
import pyarrow as pa

from credit_models.behaviour.calendar import Calendar, Days, Period, as_days
from credit_models.behaviour.figures import figure
from credit_models.behaviour.panel import Panel, Spans
from scorehouse.jobs.config.expressions import quoted
from scorehouse.jobs.config.letter_case import in_any_case
from scorehouse.jobs.config.schema import Schema
from scorehouse.jobs.config.snapshots import OF_CONDITIONS, Window
from scorehouse.jobs.engines.dataset import Dataset, Step, assigned
from scorehouse.jobs.errors import UsageError
from scorehouse.jobs.expressions.terms import Untranslatable
from scorehouse.jobs.ingest.computed import Formula, derived_formulas, with_formulas
from scorehouse.jobs.ingest.snapshots.accounts import by_account, panel_of
from scorehouse.jobs.ingest.typed import is_unsound


@dataclass(frozen=True)
class LookBack:
    """How far back a row's figures reach. A window over another window adds its period to that one's."""

    calendar: Calendar
    chains: frozenset[tuple[Period, ...]]

    @classmethod
    def of(cls, calendar: Calendar, *schemas: Schema) -> Self:
        def chains(schema: Schema, name: str) -> list[tuple[Period, ...]]:
            sources = schema.sources(schema.computed[name]) if name in schema.computed else []
            own = (Period.of(schema.windows[name].over),) if name in schema.windows else ()
            return [own + rest for each in sources for rest in chains(schema, each)] or [own]

        found = (chain for schema in schemas for name in schema.windows for chain in chains(schema, name))
        return cls(calendar, frozenset(found))

    def __call__(self, days: Days) -> np.ndarray:
        """The figures use what is dated after this."""
        eve = as_days(days) - 1
        starts = (
            reduce(lambda start, period: self.calendar.moved(start + 1, period, -1), chain, eve)
            for chain in self.chains
        )
        return reduce(np.minimum, starts, eve)

    def precedes(self, first: date, days: Days) -> np.ndarray:
        """Whether the figures need a snapshot from before the first. Old accounts would then seem to be new."""
        return self.calendar.slot(first) - self.calendar.slot(self(days)) > self.calendar.longest_step


@dataclass(frozen=True)
class _Figure:
    """`source` is the column that it is taken of."""

    name: str
    source: str
    window: Window


@dataclass(frozen=True)
class Windows:
    """`schema` has the windows and all that they are made from. `nested` are those that others rest on.

    `early` formulas need Spark, or come before one that does, and so are computed before accounts are gathered.
    """

    schema: Schema
    early: Sequence[Formula]
    work: Sequence[Step | _Figure]
    nested: Collection[str]
    back: LookBack

    @classmethod
    def of(cls, schema: Schema, calendar: Calendar) -> Self:
        schema, back = schema.only(schema.windows), LookBack.of(calendar, schema)
        derived = {each.name: each for each in derived_formulas(schema)}
        of_rows, work, made = list[Formula](), list[Step | _Figure](), set[str]()
        for name, expression in schema.computed.items():
            formula = derived.get(name) or _values_for(schema, name)
            if formula and formula.name not in made:
                made.add(formula.name)
                if schema.only(schema.sources(expression)).windows:
                    work.append(_between_windows(formula))
                else:
                    of_rows.append(formula)
            if window := schema.windows.get(name):
                work.append(_Figure(name, formula.name if formula else schema.sources(expression)[0], window))
        below = (schema.only(schema.sources(each.of)).windows for each in schema.windows.values())
        nested = {name for each in below for name in each}
        try:
            return cls(schema, (), [*(each.step() for each in of_rows), *work], nested, back)
        except Untranslatable:
            return cls(schema, of_rows, work, nested, back)

    def prepared(self, rows: Dataset) -> Dataset:
        return with_formulas(rows, self.early)

    def __call__(self, batch: pa.Table, panel: Panel, at: np.ndarray) -> dict[str, pa.Array]:
        """The computed columns, for these rows of a batch that was `prepared`."""
        figures, spans, everywhere = {}, dict[tuple[str, bool], Spans](), np.arange(len(batch))
        for each in self.work:
            if not isinstance(each, _Figure):
                batch = each(batch)
                continue
            period, is_nested = Period.of(each.window.over), each.name in self.nested
            if (which := (each.window.over, is_nested)) not in spans:
                spans[which] = panel.behind(period, everywhere if is_nested else at)
            figures[each.name] = self._taken(each, batch[each.source], panel, spans[which], period)
            if is_nested:
                batch = assigned(batch, {each.name: figures.pop(each.name)})
        return {
            name: figures[name] if name in figures else batch[name].take(at) for name in self.schema.computed
        }

    def _taken(
        self, each: _Figure, column: pa.ChunkedArray, panel: Panel, spans: Spans, period: Period
    ) -> pa.Array:
        if self.schema.types[each.name] != "numeric":
            rows = spans.last(column.is_valid().to_numpy())
            return column.take(pa.array(rows, mask=rows < 0)).combine_chunks()
        values = column.cast(pa.float64()).to_numpy()
        return pa.array(
            figure(each.window.take, values, panel, spans, period, each.window.codes), from_pandas=True
        )

    def depend_on_a_reject(self, causes: pa.ChunkedArray, panel: Panel, at: np.ndarray) -> np.ndarray:
        """Whether an earlier row that the figures need was rejected, other than for a column that they do not read."""
        if causes.null_count == len(causes):
            return np.zeros(len(at), bool)
        spans = panel.since(self.back, at)
        return Spans(spans.starts, at).count(is_unsound(causes, self.schema.read)) > 0


def _values_for(schema: Schema, name: str) -> Formula | None:
    """What gives a window its values, unless a column holds them as they are."""
    window, setting = schema.windows[name], f"columns.{name}.of"
    column = next((each for each in schema.sources(window.of) if quoted(each) == window.of), None)
    if column and (schema.types[column] == "numeric" or window.take == "last"):
        return None
    if column or window.take in OF_CONDITIONS:
        condition = in_any_case(schema.types, window.of, setting)
        return Formula.condition(schema.types, _column("if", window, schema), condition, setting, null=None)
    kind = schema.types[name]
    return Formula.value(schema.types, _column(kind, window, schema), window.of, setting, kind)


def _column(kind: str, window: Window, schema: Schema) -> str:
    """Windows of the same expression share it."""
    return f"__of {kind} {[each.of for each in schema.windows.values()].index(window.of)}"


def _between_windows(formula: Formula) -> Step:
    try:
        return formula.step()
    except Untranslatable as error:
        raise UsageError(
            f"{error}, so it cannot stand between one figure over snapshots and another."
        ) from error


def with_windows(
    rows: Dataset, schema: Schema, calendar: Calendar, finish: Callable[[Dataset], Dataset]
) -> Dataset:
    """Typed rows as whole accounts in order of date, with the schema's columns and what `finish` adds."""
    assert schema.snapshots
    windows, dating = Windows.of(schema, calendar), schema.snapshots.date

    def figured(batch: pa.Table) -> pa.Table:
        return assigned(batch, windows(batch, panel_of(batch, dating, calendar), np.arange(len(batch))))

    rows = by_account([windows.prepared(rows)], dating).then(figured)
    computed = finish(with_formulas(rows, remaining_formulas(schema, windows.schema.derived)))
    # A formula that only Spark computes scatters the accounts.
    return computed if computed.parts is rows.parts else by_account([computed], dating)


def past_schema(schema: Schema) -> Schema:
    """What is read of earlier snapshots."""
    assert schema.snapshots
    return schema.only([schema.snapshots.date, *schema.windows])


def remaining_formulas(schema: Schema, done: Mapping[str, object]) -> list[Formula]:
    return [each for each in derived_formulas(schema) if each.name not in done]

"""Read a table of Spark's catalog. Its rows are copied once, by one query, and then read as any Parquet is."""

import logging
import re
import time
from contextlib import suppress
from datetime import date, datetime, timedelta

from scorehouse.jobs.config.catalog import CatalogTable
from scorehouse.jobs.config.expressions import name_key, quoted
from scorehouse.jobs.config.portfolio import Config
from scorehouse.jobs.config.section import nearest
from scorehouse.jobs.engines.engine import Engine
from scorehouse.jobs.engines.parts import values_in
from scorehouse.jobs.errors import DataRefused, UsageError
from scorehouse.jobs.ingest.arrival import missing_part
from scorehouse.jobs.ingest.formats.listing import Absent
from scorehouse.jobs.ingest.formats.stored_table import Since
from scorehouse.jobs.storage.location import Location

log = logging.getLogger(__name__)
_DAY = timedelta(1)
_AS_IT_IS = re.compile(r"(tiny|small|big)?int|float|double|decimal.*|boolean|binary|date|timestamp_ntz")
_WHOLE, _TIME, _TEXT = (
    re.compile(r"(big)?int|decimal\(\d+,0\)"),
    ("date", "timestamp"),
    ("string", "varchar", "char"),
)
_DATES = "A date column holds dates, times, text as in 2026-01-31, or numbers as in 20260131."


def copy_of(
    engine: Engine, table: CatalogTable, scratch: Location, keyed: bool, since: Since | None
) -> list[Location]:
    """Rows with no key are known by their position, so they are sorted."""
    types = _types(engine, table)
    columns = ", ".join(_selected(name, kind) for name, kind in types.items())
    order = "" if keyed else f" order by {', '.join(str(place + 1) for place in range(len(types)))}"
    for condition in _conditions(table, types, since):
        files = engine.copy_from_catalog(
            f"select {columns} from {table.sql} where {condition}{order}", scratch
        )
        if any(map(values_in, files)):
            return files
    if table.day:
        raise Absent(no_rows(table, table.day, rows_by_day(engine, table)))
    raise DataRefused(f"{table} is empty.")


def rows_by_day(
    engine: Engine, table: CatalogTable, days: tuple[date, date] | None = None
) -> dict[date, int]:
    """Of all its dates, or of those from one day up to and including another."""
    name, kind = _date_column(table, _types(engine, table), str(table.date_column))
    day = f"cast({name} as date)" if kind.startswith("timestamp") else name
    condition = _between(name, kind, *days) if days else "true"
    found = engine.ask_catalog(f"select {day}, count(*) from {table.sql} where {condition} group by 1")
    counts: dict[date, int] = {}
    for value, rows in zip(*(column.to_pylist() for column in found.columns), strict=True):
        with suppress(ValueError):
            own = datetime.strptime(
                str(value)[:10], "%Y%m%d" if _WHOLE.fullmatch(kind) else "%Y-%m-%d"
            ).date()
            counts[own] = counts.get(own, 0) + rows
    if len(found) and not counts and not days:
        raise UsageError(f"No row of table {table.name} has a date in {table.date_column!r}. {_DATES}")
    return counts


def no_rows(table: CatalogTable, day: date, held: dict[date, int]) -> str:
    closest = min(held, key=lambda each: abs(each - day), default=None)
    return f"Table {table.name} has no rows of {day}.{f' Its nearest are of {closest}.' if closest else ''}"


def reason_table_is_not_ready(engine: Engine, config: Config, as_of: date) -> str | None:
    """A table has no time of its last change, so its rows are counted before and after the quiet time."""
    table, first = config.portfolio.path, as_of
    if not isinstance(table, CatalogTable):
        raise UsageError("The config has no `portfolio.table`.")
    if missing := missing_part(config, as_of):
        return missing
    if config.has_snapshots:
        # A month's end stands for any day of that month.
        table = CatalogTable(table.name, config.history.date)
        first = as_of.replace(day=1) if (as_of + _DAY).day == 1 else as_of

    def rows() -> int:
        _types(engine, table)
        engine.ask_catalog(f"refresh table {table.sql}")
        if table.date_column:
            return sum(rows_by_day(engine, table, (first, as_of)).values())
        return engine.ask_catalog(f"select count(*) from {table.sql}")[0][0].as_py()

    if not (before := rows()):
        return no_rows(table, as_of, rows_by_day(engine, table) if table.date_column else {})
    time.sleep(60 * config.schedule.quiet_minutes)
    after = rows() if config.schedule.quiet_minutes else before
    return (
        None if after == before else f"Table {table.name} went from {before:,} to {after:,} rows of {as_of}."
    )


def _types(engine: Engine, table: CatalogTable) -> dict[str, str]:
    engine.require_spark(f"{table.name} is a table of Spark's catalog")
    found = engine.ask_catalog(f"describe query select * from {table.sql}")
    names = found["col_name"].to_pylist()
    if twice := [name for name in names if list(map(str.lower, names)).count(name.lower()) > 1]:
        raise DataRefused(f"{table} has more than one column called {twice[0]!r}, letter case aside.")
    return dict(zip(names, found["data_type"].to_pylist(), strict=True))


def _selected(name: str, kind: str) -> str:
    """In a type that Parquet holds alike whoever writes it."""
    if _AS_IT_IS.fullmatch(kind):
        return quoted(name)
    return f"cast({quoted(name)} as {'timestamp_ntz' if kind == 'timestamp' else 'string'}) as {quoted(name)}"


def _date_column(table: CatalogTable, types: dict[str, str], wanted: str) -> tuple[str, str]:
    """Its name in SQL, and its type."""
    if not (name := next((each for each in types if name_key(each) == name_key(wanted)), None)):
        raise UsageError(f"Table {table.name} has no column {wanted!r}.{nearest(wanted, types)}")
    if not (_WHOLE.fullmatch(kind := types[name]) or kind.startswith((*_TIME, *_TEXT))):
        raise UsageError(f"In table {table.name}, {name!r} is of type {kind}. {_DATES}")
    return quoted(name), kind


def _conditions(table: CatalogTable, types: dict[str, str], since: Since | None) -> list[str]:
    """To be tried in turn. Each compares the bare column, so that Spark hands it to the table's source."""
    if table.day:
        return [_between(*_date_column(table, types, str(table.date_column)), table.day, table.day)]
    if not since or since.day == date.min:
        return ["true"]
    name, kind = _date_column(table, types, since.column)
    later = f"{name} >= {_literal(kind, since.day + _DAY)}"
    if not kind.startswith(_TIME):
        # Dates in another notation are left for the reader to judge.
        later += f" or {name} < 19000101" if _WHOLE.fullmatch(kind) else f" or {name} not like '____-__-__%'"
    # If there is none, the latest rows show what there is.
    return [later, f"{name} = (select max({name}) from {table.sql})"]


def _between(name: str, kind: str, first: date, last: date) -> str:
    return f"{name} >= {_literal(kind, first)} and {name} < {_literal(kind, last + _DAY)}"


def _literal(kind: str, day: date) -> str:
    return f"{day:%Y%m%d}" if _WHOLE.fullmatch(kind) else f"'{day}'"

"""A query's rows as a table, CSV or JSON. Rows stream, and DuckDB writes each value, so none loses a digit."""

import json
import sys
from collections.abc import Iterable, Iterator
from itertools import chain

from duckdb import DuckDBPyRelation
from rich.cells import cell_len

from scorehouse.jobs.cli.terminal import show, show_warning
from scorehouse.jobs.export.spreadsheets import csv_lines, inert

_BATCH = 10_000
_ROWS_ON_A_SCREEN = 200
_FLOATS = ("float", "double")


def _is_exact_number(kind: str) -> bool:
    return kind == "decimal" or kind.endswith(("int", "integer"))


def _kinds(rows: DuckDBPyRelation) -> list[tuple[str, str]]:
    """Each column, by position since names may repeat, with its type."""
    return [(f"#{position}", kind.id) for position, kind in enumerate(rows.types, start=1)]


def _batches(rows: DuckDBPyRelation, columns: Iterable[str]) -> Iterator[list[tuple[str, ...]]]:
    """The first batch is fetched at once, so that most errors come before any output."""
    texts = rows.project(", ".join(columns))
    first = texts.fetchmany(_BATCH)
    return chain([first], iter(lambda: texts.fetchmany(_BATCH), []) if first else [])


def print_csv(rows: DuckDBPyRelation) -> None:
    batches = _batches(rows, (f"{column}::varchar" for column, _ in _kinds(rows)))
    is_text = [kind not in _FLOATS and not _is_exact_number(kind) for _, kind in _kinds(rows)]
    guarded = (
        [inert(cell) if text and cell else cell for cell, text in zip(row, is_text, strict=True)]
        for row in chain.from_iterable(batches)
    )
    sys.stdout.writelines(csv_lines(chain([list(map(inert, rows.columns))], guarded)))


def print_json(rows: DuckDBPyRelation) -> None:
    """An array with an object on each line. NaN and infinities, which JSON lacks, are null."""
    values = (f"coalesce({_json_value(column, kind)}::varchar, 'null')" for column, kind in _kinds(rows))
    batches = _batches(rows, values)
    keys = [json.dumps(name) + ": " for name in _distinct(rows.columns)]
    separator = "\n"
    sys.stdout.write("[")
    for row in chain.from_iterable(batches):
        sys.stdout.write(separator + "{" + ", ".join(map(str.__add__, keys, row)) + "}")
        separator = ",\n"
    sys.stdout.write("\n]\n")


def _json_value(column: str, kind: str) -> str:
    if kind in _FLOATS:
        return f"if(isfinite({column}), {column}, null)"
    return column if _is_exact_number(kind) else f"to_json({column})"


def _distinct(names: list[str]) -> list[str]:
    distinct: list[str] = []
    for name in names:
        key, copy = name, 0
        while key in distinct or (copy and key in names):
            copy += 1
            key = f"{name}_{copy}"
        distinct.append(key)
    return distinct


def print_table(rows: DuckDBPyRelation) -> None:
    """A terminal gets the first rows only. Widths are those of the first batch; a longer value runs over."""
    on_screen = sys.stdout.isatty()
    kinds = _kinds(rows)
    cells = (f"coalesce({_readable(column, kind)}, '')" for column, kind in kinds)
    batches = _batches(rows.limit(_ROWS_ON_A_SCREEN + 1) if on_screen else rows, cells)
    first = next(batches)
    cut_short = on_screen and len(first) > _ROWS_ON_A_SCREEN
    widths = [max(map(cell_len, column)) for column in zip(rows.columns, *first, strict=True)]
    numeric = [kind in _FLOATS or _is_exact_number(kind) for _, kind in kinds]

    def line(row: Iterable[str]) -> str:
        padded = (
            " " * (width - cell_len(cell)) + cell if right else cell + " " * (width - cell_len(cell))
            for cell, width, right in zip(row, widths, numeric, strict=True)
        )
        return "   ".join(padded).rstrip()

    show(line(rows.columns), "bold")
    show("\u2500" * (sum(widths) + 3 * (len(widths) - 1)))
    for batch in chain([first[:-1] if cut_short else first], batches):
        sys.stdout.writelines(line(row) + "\n" for row in batch)
    if cut_short:
        show_warning(
            f"These are the first {_ROWS_ON_A_SCREEN} rows. For all, redirect the output or use --format."
        )


def _readable(column: str, kind: str) -> str:
    if kind in _FLOATS:
        return (
            f"case when abs({column}) >= 1000 then printf('%.2f', {column}) "
            f"when abs({column}) >= 0.001 or {column} = 0 then printf('%.6f', {column}) "
            f"else printf('%.3e', {column}) end"
        )
    # Data must not be able to move the cursor, or break a row in two.
    return f"regexp_replace({column}::varchar, '\\p{{Cc}}', '\ufffd', 'g')"

"""Read a date's files, wherever they lie."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from datetime import date
from typing import Any

import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from scorehouse.jobs.errors import ScorehouseError, UsageError
from scorehouse.jobs.storage.files import at_once, open_parquet
from scorehouse.jobs.storage.location import Location
from scorehouse.jobs.warehouse.interface import AccountRows, PublishedRun
from scorehouse.jobs.warehouse.tables import DATED_TABLES

_FILES_AT_ONCE = 8


def nothing_published(as_of: date) -> UsageError:
    return UsageError(f"Nothing is published for {as_of}. Run `scorehouse score --date {as_of}` first.")


def was_withdrawn(as_of: date) -> UsageError:
    return UsageError(
        f"{as_of} was withdrawn, so it has no scores. `scorehouse rollback --date {as_of}` restores them."
    )


def nothing_kept(as_of: date) -> UsageError:
    return UsageError(
        f"No earlier version of {as_of} is kept: no publish replaced one, or `retention` has removed it. "
        f"To restate the date, run `scorehouse score --date {as_of}` with the right drop and model. "
        f"If it should have no scores, run `scorehouse withdraw --date {as_of}`."
    )


def rows_in(file: Location) -> int:
    with open_parquet(file) as opened:
        return int(opened.metadata.num_rows)


def version_in(scores: Location) -> str:
    """The model behind a file of scores that has rows."""
    with open_parquet(scores) as file:
        return next(file.iter_batches(1, [0], ["model_version"]))[0][0].as_py()


def dated_rows(table: str, parts: Iterable[tuple[date, pa.Table]]) -> pa.Table:
    """A table's parts as one, with `as_of_date`."""
    tables, dates = [DATED_TABLES[table].empty_table()], []
    for as_of, part in parts:
        tables.append(part)
        dates += [as_of] * len(part)
    return pa.concat_tables(tables, promote_options="default").append_column(
        "as_of_date", pa.array(dates, pa.date32())
    )


def run_rows(schema: pa.Schema, parts: Iterable[pa.Table]) -> pd.DataFrame:
    return pa.concat_tables([schema.empty_table(), *parts], promote_options="default").to_pandas()


def account_rows(published_on: Callable[[date], PublishedRun], as_of: date, account_id: str) -> AccountRows:
    found: dict[str, list[dict[str, Any]]] = {"scores": [], "inputs": [], "rejects": []}
    published = None
    try:
        published = published_on(as_of)
        files = [(table, file) for table in found for file in published.files[table]]
        searched = at_once(lambda each: list(_rows_of(each[1], account_id)), files, _FILES_AT_ONCE)
    except FileNotFoundError as error:
        with suppress(FileNotFoundError):
            if published and published == published_on(as_of):
                raise ScorehouseError(
                    f"{error.filename or 'A file'} of {as_of} has been deleted by another program, as a short "
                    f"VACUUM does. Restore it from a backup, or run `scorehouse score --date {as_of}`."
                ) from None
        raise ScorehouseError(f"{as_of} is being published again at this moment. Try once more.") from None
    for (table, _), rows in zip(files, searched, strict=True):
        found[table] += rows
    score, inputs = (next(iter(found[table]), None) for table in ("scores", "inputs"))
    return AccountRows(published.run_id, score, inputs, found["rejects"])


def _rows_of(file: Location, account_id: str) -> Iterator[dict[str, Any]]:
    """Other columns are read only from the row groups that have the account."""
    with open_parquet(file) as opened:
        column = opened.schema_arrow.get_field_index("account_id")
        for group in range(opened.num_row_groups):
            if _may_hold(opened.metadata.row_group(group).column(column).statistics, account_id):
                keys = opened.read_row_group(group, ["account_id"], use_threads=False)[0]
                if pc.any(wanted := pc.equal(keys, account_id)).as_py():
                    yield from opened.read_row_group(group, use_threads=False).filter(wanted).to_pylist()


def _may_hold(span: pq.Statistics | None, key: str) -> bool:
    return span is None or not span.has_min_max or span.min_raw <= key.encode() <= span.max_raw

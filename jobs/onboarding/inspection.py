"""Gather what a new history file holds."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np
import pandas as pd
import pyarrow as pa

from scorehouse.jobs.config.catalog import Input
from scorehouse.jobs.config.data import MISSING_VALUES, CsvSettings
from scorehouse.jobs.config.expressions import name_key
from scorehouse.jobs.config.schema import Schema
from scorehouse.jobs.engines.dataset import shares_of
from scorehouse.jobs.engines.engine import Engine
from scorehouse.jobs.errors import DataRefused, UsageError
from scorehouse.jobs.ingest.formats.files import InputFiles
from scorehouse.jobs.ingest.formats.opening import open_tables
from scorehouse.jobs.ingest.formats.raw import MALFORMED, MissingColumns, Piece
from scorehouse.jobs.ingest.labels import target_values
from scorehouse.jobs.ingest.notation import find_decimal
from scorehouse.jobs.ingest.reader import open_rows, read_rows
from scorehouse.jobs.ingest.typed import REPEATED_KEY
from scorehouse.jobs.ingest.values import Reading, as_text, plain
from scorehouse.jobs.onboarding.survey import ColumnSurvey, present_values, survey_column
from scorehouse.jobs.storage.location import Location

_SURVEY_VALUES, _FEWEST_SURVEY_ROWS = 2_000_000, 5_000


@dataclass(frozen=True)
class Inspection:
    """`spelled` maps the names asked for to the file's spelling. `numbers` is a sample of the numeric columns.

    `unreadable` has, for each of those, the values in the sample that the reader rejects.
    """

    rows: int
    spelled: dict[str, str]
    columns: dict[str, ColumnSurvey]
    numbers: pd.DataFrame
    unreadable: dict[str, pd.Series]
    target_counts: dict[str, int]
    csv: CsvSettings
    found: dict[str, str]


def inspect_history(
    engine: Engine,
    files: InputFiles,
    csv: CsvSettings,
    target: str,
    outcomes: list[str],
    others: Sequence[str],
    scratch: Location,
) -> Inspection:
    asked = [*filter(None, [target]), *others]
    first = open_tables(engine, files, csv, asked, scratch)[0]
    if re.fullmatch(r"column\d+", asked[0]) and name_key(asked[0]) not in map(name_key, first.names):
        csv = csv.model_copy(update={"names": [f"column{place + 1}" for place in range(len(first.names))]})
        first = open_tables(engine, files, csv, asked, scratch)[0]
    try:
        spelled = {name: first.names[place] for name, place in first.positions(asked).items()}
    except MissingColumns as error:
        raise UsageError(str(error)) from error
    if target := spelled.get(target, ""):
        schema = plain_schema(None, {target: "category"}).model_copy(
            update={"meaningful": {target: outcomes}}
        )
        rows = read_rows(engine, files.path, csv, schema, scratch)
    else:
        rows = open_rows(engine, files.path, csv, plain_schema(None, {}), scratch)

    places = first.positions(
        [name for name in first.names[first.has_unnamed_first_column :] if name_key(name)]
    )
    share = max(_SURVEY_VALUES // len(first.names), _FEWEST_SURVEY_ROWS) / rows.count
    work = shares_of(list(enumerate(first.pieces)), engine)
    parts = [part for own in engine.map(partial(_sample, list(places.values()), share), work) for part in own]
    if not sum(map(len, parts)):
        raise DataRefused(
            f"{first.label} has no data: none of its rows has the header's {len(first.names)} fields."
        )
    stored = dict(zip(places, map(plain, pa.concat_tables(parts).columns), strict=True))
    written = {name: as_text(values).to_pandas() for name, values in stored.items()}
    columns = {name: survey_column(values, rows.count) for name, values in written.items()}

    numeric = [name for name, survey in columns.items() if survey.type == "numeric"]
    sources = [source for name in numeric if (source := f"c{places[name]}") in first.head]
    decimal = find_decimal(first.label, first.head, sources, first.csv)
    read = Reading("numeric", MISSING_VALUES, decimal)
    numbers = pd.DataFrame({name: read(stored[name])[0].to_pandas() for name in numeric})
    unreadable = {name: present_values(written[name][numbers[name].isna()]) for name in numeric}
    counts = target_values(rows.all, target, blank_counts="" in outcomes) if target else {}
    found = {"delimiter": first.csv.delimiter, "decimal": decimal or "."} if first.csv.delimiter else {}
    return Inspection(rows.count, spelled, columns, numbers, unreadable, counts, csv, found)


def count_repeats(
    engine: Engine, path: Input, csv: CsvSettings, key: str, date: str | None, scratch: Location
) -> int:
    """The rows that share their key, and their date if there is one, with another."""
    rows = read_rows(engine, path, csv, plain_schema(key, {date: "text"} if date else {}), scratch, date=date)
    return sum(count for cause, count in rows.rejected_by_cause.items() if cause.startswith(REPEATED_KEY))


def plain_schema(key: str | None, types: dict[str, str]) -> Schema:
    return Schema.model_validate(
        {"key": key, "types": types, "derived": {}, "missing_values": MISSING_VALUES}
    )


def _sample(positions: list[int], share: float, work: Sequence[tuple[int, Piece]]) -> list[pa.Table]:
    """Rows from all through the file, since files are often sorted by date or outcome."""
    names = [f"c{position}" for position in positions]
    return [
        raw.select(names).filter((random.random(len(raw)) < share) & ~raw[MALFORMED].to_numpy())
        for number, piece in work
        for random in [np.random.default_rng(number)]
        for raw in piece.read(positions)
    ]

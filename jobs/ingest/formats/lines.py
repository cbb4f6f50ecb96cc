"""Parse blocks of delimited UTF-8 lines into Arrow."""

import csv
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

from scorehouse.jobs.config.data import CsvSettings
from scorehouse.jobs.ingest.formats.layout import TextLayout, records
from scorehouse.jobs.ingest.formats.raw import HEAD_VALUES, MALFORMED, batch_of
from scorehouse.jobs.ingest.formats.text import blocks, refusing, tidied
from scorehouse.jobs.storage.location import Location

# Arrow splits on one byte, so this stands in for a delimiter such as §.
_STAND_IN = "\x1f"


@dataclass(frozen=True)
class TextPiece:
    """`path` is the source or its copy, and each two neighbours in `cuts` enclose whole rows of it."""

    source: Location
    path: Location
    cuts: Sequence[int]
    layout: TextLayout
    spans_lines: bool
    settings: CsvSettings

    def read(self, positions: Sequence[int]) -> Iterator[pa.Table]:
        with refusing(self.source, self.settings):
            for block in filter(None, map(tidied, blocks(self.path, self.cuts))):
                if not block.isascii():
                    block.decode()
                rows = self._parse(block, sorted({0, *positions}))
                if _blank(rows).any():
                    # Only the other columns can tell a blank row from one that lacks these values.
                    rows = self._parse(block, range(len(self.layout.names)))
                    rows = rows.filter(~_blank(rows))
                if rows.num_rows:
                    yield rows.select([MALFORMED, *(f"c{position}" for position in dict.fromkeys(positions))])

    def head(self) -> pd.DataFrame:
        width = len(self.layout.names)
        for batch in self.read(range(width)):
            rows = batch.filter(pc.invert(batch[MALFORMED])).drop_columns(MALFORMED)[: HEAD_VALUES // width]
            return pa.table(list(map(pc.utf8_ltrim_whitespace, rows.columns)), rows.column_names).to_pandas()
        return pd.DataFrame(columns=[f"c{position}" for position in range(width)], dtype=object)

    def _parse(self, block: bytes, positions: Sequence[int]) -> pa.Table:
        written = self.layout.delimiter
        delimiter = written if written.isascii() else _STAND_IN
        if delimiter != written:
            block = block.replace(written.encode(), delimiter.encode())
        has_quotes = b'"' in block
        if has_quotes and delimiter != " " and b' "' in block:
            quoted = rb'(^|[\n%s]) *("[^"]*(?:""[^"]*)*")' % re.escape(delimiter.encode())
            block = pc.replace_substring_regex(pa.array([block]), quoted, rb"\1\2")[0].as_py()
        odd: dict[int, str] = {}

        def set_aside(row: pyarrow.csv.InvalidRow) -> str:
            odd[row.number - 1] = row.text
            return "skip"

        names = [f"c{position}" for position in range(len(self.layout.names))]
        types = {names[position]: pa.string() for position in positions}
        parsed = pyarrow.csv.read_csv(
            pa.BufferReader(block),
            # Arrow numbers the rows that it sets aside only when it runs on one thread.
            pyarrow.csv.ReadOptions(column_names=names, use_threads=False, block_size=len(block) + 1),
            pyarrow.csv.ParseOptions(
                delimiter=delimiter,
                newlines_in_values=True,
                ignore_empty_lines=False,
                invalid_row_handler=set_aside,
            ),
            pyarrow.csv.ConvertOptions(
                check_utf8=False,
                column_types=types,
                include_columns=list(types),
                null_values=[""],
                strings_can_be_null=True,
            ),
        )
        if has_quotes and not self.spans_lines and len(parsed) + len(odd) <= block.count(b"\n", 0, -1):
            raise csv.Error("it runs on into other rows")
        columns = parsed.columns
        if delimiter != written:
            columns = [pc.replace_substring(column, delimiter, written) for column in columns]
        rows = batch_of(columns, positions, len(parsed))
        return _with_odd_rows(rows, odd, positions, delimiter) if odd else rows


def _with_odd_rows(rows: pa.Table, odd: dict[int, str], positions: Sequence[int], delimiter: str) -> pa.Table:
    """Put the short and long lines back in their places, unless they are blank."""
    fields = {place: each for place, text in odd.items() for each, _ in records(text, delimiter)}
    columns = [
        [(each[position] or None) if position < len(each) else None for each in fields.values()]
        for position in positions
    ]
    malformed = pa.table([[True] * len(fields), *columns], schema=rows.schema)
    places = np.delete(np.arange(len(rows) + len(odd)), list(odd))
    return pa.concat_tables([rows, malformed]).take(
        np.argsort(np.append(places, list(fields)), kind="stable")
    )


def _blank(rows: pa.Table) -> np.ndarray:
    """Spreadsheets save an empty row as a line of delimiters."""
    blank = ~rows[MALFORMED].to_numpy()
    for column in rows.columns[1:]:
        if blank.any():
            blank &= pc.utf8_is_space(column).fill_null(True).to_numpy()
    return blank

"""Open delimited text files.

Spark reads a private UTF-8 copy of each file's rows. Unlike a gzipped or UTF-16 original it can be split
between tasks, and making it finds the damage that Spark would read past in silence.
"""

import csv
from collections import defaultdict
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from itertools import islice
from pathlib import Path

import numpy as np
import pandas as pd
from pyspark.sql import SparkSession
from pyspark.sql import functions as F

from jobs.config.data import CsvSettings
from jobs.errors import DataRefused
from jobs.sources.raw import BLOCK, MALFORMED, SEQUENCE, RawTable
from jobs.sources.text import Layout, find_layout, open_text, read_head, records
from jobs.spark.names import SOURCE_FILE, spark_path

_CHUNK = 8 << 20


@dataclass(frozen=True)
class _Copy:
    original: Path
    path: Path
    head: list[list[str]]
    spans_lines: bool


def open_delimited(
    spark: SparkSession, files: Sequence[Path], settings: CsvSettings, wanted: Collection[str], scratch: Path
) -> list[RawTable]:
    """A table per layout."""
    by_layout: dict[tuple[str, tuple[str, ...]], list[_Copy]] = defaultdict(list)
    for number, path in enumerate(files):
        try:
            head = read_head(path, settings)
            layout = find_layout(path, head, settings, wanted, scratch)
            copy = _copy_rows(path, scratch / f"rows-{number}.csv", head, layout, settings)
        except csv.Error as error:
            raise DataRefused(f"{path} has a quote that is not closed properly: {error}.") from error
        by_layout[layout.delimiter, layout.names].append(copy)
    return [_open_alike(spark, *layout, copies, settings) for layout, copies in by_layout.items()]


def _copy_rows(path: Path, target: Path, head: str, layout: Layout, settings: CsvSettings) -> _Copy:
    spans_lines = False
    with open_text(path, settings) as text, target.open("wb") as copy:
        for _ in range(layout.data_line):
            text.readline()
        while chunk := (text.read(_CHUNK) + text.readline()).removeprefix("\ufeff").encode():
            spans_lines = spans_lines or _has_line_with_open_quote(chunk)
            copy.write(chunk)
    if spans_lines:
        # To Spark, a quote that is never closed makes one value of all the rows after it.
        with target.open(encoding="utf-8") as rows:
            reader = csv.reader(rows, delimiter=layout.delimiter, skipinitialspace=True, strict=True)
            try:
                last_line = 0
                for _ in reader:
                    last_line = reader.line_num
            except csv.Error as error:
                raise csv.Error(f"see line {layout.data_line + last_line + 1:,} ({error})") from error
    first_rows = islice(records(head.split("\n", layout.data_line)[-1], layout.delimiter), 20_000)
    return _Copy(path, target, [row for row in first_rows if len(row) == len(layout.names)], spans_lines)


def _has_line_with_open_quote(chunk: bytes) -> bool:
    if b'"' not in chunk:
        return False
    characters = np.frombuffer(chunk + b"\n", dtype=np.uint8)
    quotes, line_ends = np.flatnonzero(characters == ord('"')), np.flatnonzero(characters == ord("\n"))
    return bool((np.searchsorted(quotes, line_ends) % 2).any())


def _open_alike(
    spark: SparkSession, delimiter: str, names: tuple[str, ...], copies: list[_Copy], settings: CsvSettings
) -> RawTable:
    fields = [f"c{position}" for position in range(len(names))]
    frame = spark.read.csv(
        [spark_path(copy.path) for copy in copies],
        schema=", ".join(f"{name} string" for name in [*fields, MALFORMED]),
        sep=delimiter.replace("\\", "\\\\"),
        escape='"',
        multiLine=any(copy.spans_lines for copy in copies),
        ignoreLeadingWhiteSpace=True,
        columnNameOfCorruptRecord=MALFORMED,
    )
    originals = F.create_map(
        *(F.lit(text) for copy in copies for text in (copy.path.name, str(copy.original)))
    )
    # Spreadsheets save an empty row as a line of delimiters.
    blank = F.trim(F.concat_ws("", *fields)) == ""
    rows = frame.where(~blank).select(
        *fields,
        originals[F.col("_metadata.file_name")].alias(SOURCE_FILE),
        MALFORMED,
        F.col("_metadata.file_block_start").alias(BLOCK),
        F.monotonically_increasing_id().alias(SEQUENCE),
    )
    head = pd.DataFrame([row for copy in copies[:10] for row in copy.head], columns=fields, dtype=object)
    settings = settings.model_copy(update={"delimiter": delimiter})
    return RawTable(str(copies[0].original), rows, list(names), settings, head)

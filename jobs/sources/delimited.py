"""Open delimited text files and workbooks.

Spark reads a private UTF-8 copy of each file's rows. Unlike a gzipped or UTF-16 original it can be split
between tasks, and making it finds the damage that Spark would read past in silence.
"""

import csv
from collections import defaultdict
from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace
from itertools import chain, islice
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from pyspark.sql import SparkSession
from pyspark.sql import functions as F

from jobs.config.data import CsvSettings
from jobs.errors import DataRefused
from jobs.sources.layout import TextLayout, find_layout, records
from jobs.sources.notation import notation_signs
from jobs.sources.raw import BLOCK, HEAD_VALUES, MALFORMED, SEQUENCE, RawTable
from jobs.sources.text import text_chunks
from jobs.sources.workbook import workbook_to_csv
from jobs.spark.names import SOURCE_FILE, spark_path

_FILES_WITH_HEADS = 10


@dataclass(frozen=True)
class _Copy:
    original: Path
    path: Path
    layout: TextLayout
    head: list[list[str]]
    spans_lines: bool
    ends_in_line_break: bool


def open_delimited(
    spark: SparkSession, files: Sequence[Path], settings: CsvSettings, wanted: Collection[str], scratch: Path
) -> list[RawTable]:
    """A table for each set of files that are written alike."""
    alike: dict[tuple[object, ...], list[_Copy]] = defaultdict(list)
    for number, path in enumerate(files):
        try:
            copy = _copy_rows(path, scratch / f"rows-{number}.csv", settings, wanted)
        except csv.Error as error:
            raise DataRefused(f"{path} has a quote that is not closed properly: {error}.") from error
        signs = notation_signs(chain.from_iterable(copy.head)) if len(files) > 1 else None
        group = alike[copy.layout.delimiter, copy.layout.names, signs]
        group.append(copy if len(group) < _FILES_WITH_HEADS else replace(copy, head=[]))
    return [_open_alike(spark, copies, settings) for copies in alike.values()]


def _copy_rows(path: Path, target: Path, settings: CsvSettings, wanted: Collection[str]) -> _Copy:
    source = path
    if path.suffix.lower() in (".xls", ".xlsb", ".ods", ".zip", ".7z", ".bz2", ".xz", ".sas7bdat"):
        raise DataRefused(
            f"{path}: {path.suffix} files are not read. Unpack it, or save it as CSV, XLSX or Parquet."
        )
    if path.suffix.lower() in (".xlsx", ".xlsm"):
        source = target.with_suffix(".sheet")
        workbook_to_csv(path, source, settings, wanted)
        settings = settings.model_copy(update={"delimiter": ",", "encoding": "utf-8"})
    chunks = text_chunks(source, settings.encoding)
    head = next(chunks, "")
    layout = find_layout(str(path), head, settings, wanted)
    head = "".join(head.split("\n", layout.data_line)[layout.data_line :])
    spans_lines, last_line = False, b""
    with target.open("wb") as copy:
        for chunk in map(str.encode, chain([head], chunks)):
            spans_lines = spans_lines or _has_line_with_open_quote(chunk)
            copy.write(chunk)
            last_line = chunk[chunk.rfind(b"\n") + 1 :] if chunk else last_line
    last_row = _last_row_if_quotes_close(target, layout) if spans_lines else None
    if last_line.strip():
        _require_whole(path, last_row or next(csv.reader([last_line.decode()], **_dialect(layout))), layout)
    first_rows = (fields for fields, _ in records(head, layout.delimiter) if len(fields) == len(layout.names))
    head_rows = list(islice(first_rows, HEAD_VALUES // len(layout.names)))
    return _Copy(path, target, layout, head_rows, spans_lines, not last_line)


def _dialect(layout: TextLayout) -> dict[str, Any]:
    return {"delimiter": layout.delimiter, "skipinitialspace": True}


def _require_whole(path: Path, last_row: list[str], layout: TextLayout) -> None:
    """For a last row with no line break after it."""
    if len(last_row) < len(layout.names):
        raise DataRefused(
            f"{path} is cut off: it ends inside a line, after {len(last_row)} of {len(layout.names)} fields. "
            "Have it sent again or, if that line is a footer, remove it."
        )


def _last_row_if_quotes_close(rows: Path, layout: TextLayout) -> list[str]:
    """To Spark, a quote that is never closed makes one value of all the rows after it."""
    with rows.open(encoding="utf-8") as text:
        reader = csv.reader(text, **_dialect(layout), strict=True)
        whole_lines, width = 0, len(layout.names)
        try:
            for fields in reader:
                breaks = reader.line_num - whole_lines - 1
                # Two stray quotes in one column enclose exactly a row's delimiters for each line break.
                enclosed = (each.count(layout.delimiter) == breaks * (width - 1) > 0 for each in fields)
                if breaks and (len(fields) != width or any(enclosed)):
                    raise csv.Error("it runs on into other rows")
                whole_lines = reader.line_num
        except csv.Error as error:
            raise csv.Error(f"see line {layout.data_line + whole_lines + 1:,} ({error})") from error
    return fields


def _has_line_with_open_quote(chunk: bytes) -> bool:
    if b'"' not in chunk:
        return False
    characters = np.frombuffer(chunk + b"\n", dtype=np.uint8)
    quotes, line_ends = np.flatnonzero(characters == ord('"')), np.flatnonzero(characters == ord("\n"))
    return bool((np.searchsorted(quotes, line_ends) % 2).any())


def _open_alike(spark: SparkSession, copies: list[_Copy], settings: CsvSettings) -> RawTable:
    delimiter, names = copies[0].layout.delimiter, copies[0].layout.names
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
    head = pd.DataFrame([row for copy in copies for row in copy.head], columns=fields, dtype=object)
    settings = settings.model_copy(update={"delimiter": delimiter})
    ended = all(copy.ends_in_line_break for copy in copies)
    return RawTable(str(copies[0].original), rows, list(names), settings, head, ended)

"""Open a delimited text file. UTF-8 is read where it lies, and anything else from a copy."""

import csv
from collections.abc import Collection, Iterator, Sequence

from scorehouse.jobs.config.data import CsvSettings
from scorehouse.jobs.errors import DataRefused
from scorehouse.jobs.ingest.formats import text
from scorehouse.jobs.ingest.formats.layout import TextLayout, find_layout
from scorehouse.jobs.ingest.formats.lines import TextPiece
from scorehouse.jobs.ingest.formats.raw import OpenedFile
from scorehouse.jobs.storage.location import Location

_BLOCKS_IN_PIECE = 4
# The user's file, where tasks read it, and cuts.
Span = tuple[Location, Location, Sequence[int]]


def _in_pieces(cuts: Sequence[int]) -> list[Sequence[int]]:
    starts = range(0, max(len(cuts) - 1, 1), _BLOCKS_IN_PIECE)
    return [cuts[start : start + _BLOCKS_IN_PIECE + 1] for start in starts]


def spans(source: Location, path: Location) -> list[Span]:
    """The parts of a file that can be surveyed at the same time."""
    return [
        (source, path, cuts)
        for cuts in _in_pieces([] if text.is_gzipped(source) else text.line_cuts(path, source))
    ]


def survey_span(settings: CsvSettings, span: Span) -> text.Survey:
    source, path, cuts = span
    with text.refusing(source, settings):
        return text.survey(
            text.unpacked_blocks(path, source) if text.is_gzipped(source) else text.blocks(path, cuts)
        )


def open_text(
    source: Location,
    path: Location,
    surveys: list[text.Survey],
    settings: CsvSettings,
    wanted: Collection[str],
    copy: Location,
) -> OpenedFile:
    words = [word for survey in surveys for word in survey.words]
    encoding = text.find_encoding(source, words, settings)
    if encoding in ("utf-8", "utf-8-sig") and not text.is_gzipped(source):
        return open_utf8(source, path, settings, wanted, any(each.has_open_quote for each in surveys))
    with text.refusing(source, settings, encoding):
        text.copy_as_utf8(path, encoding, copy)
    return open_utf8(source, copy, settings, wanted)


def open_utf8(
    source: Location,
    path: Location,
    settings: CsvSettings,
    wanted: Collection[str],
    spans_lines: bool | None = None,
) -> OpenedFile:
    cuts = text.line_cuts(path, source)
    if spans_lines is None:
        spans_lines = text.survey(text.blocks(path, cuts)).has_open_quote
    with text.refusing(source, settings):
        top = next(text.blocks(path, cuts), b"")
        layout = find_layout(str(source), text.tidied(top).decode(), settings, wanted)
        last = next(text.blocks(path, cuts[-2:])) if cuts[2:] else None
        cuts[0] = sum(map(len, top.splitlines(keepends=True)[: layout.data_line]))
        last_line = text.tidied(last or top[cuts[0] :]).rpartition(b"\n")[2].decode()
        last_row = next(csv.reader([last_line], delimiter=layout.delimiter, skipinitialspace=True))
        if spans_lines:
            cuts, last_row = _cuts_between_rows(path, cuts, layout)
    if last_line.strip() and len(last_row) < len(layout.names):
        raise DataRefused(
            f"{source} is cut off: it ends inside a line, after {len(last_row)} of {len(layout.names)} fields. "
            "Have it sent again or, if that line is a footer, remove it."
        )
    pieces = [TextPiece(source, path, each, layout, spans_lines, settings) for each in _in_pieces(cuts)]
    return OpenedFile(layout.names, pieces, pieces[0].head, layout.delimiter, not last_line)


def _cuts_between_rows(path: Location, cuts: list[int], layout: TextLayout) -> tuple[list[int], list[str]]:
    """Cuts that fall in no quoted value, and the last row. An unclosed quote would swallow the rows after it."""
    offset, safe, fields = cuts[0], cuts[:1], list[str]()

    def lines() -> Iterator[str]:
        nonlocal offset
        for block in text.blocks(path, cuts):
            for line in block.splitlines(keepends=True):
                offset += len(line)
                yield line.decode().replace("\0", "").removeprefix("\ufeff")

    reader = csv.reader(lines(), delimiter=layout.delimiter, skipinitialspace=True, strict=True)
    whole_lines, width = 0, len(layout.names)
    try:
        for fields in reader:
            if breaks := reader.line_num - whole_lines - 1:
                # Two stray quotes in one column enclose exactly a row's delimiters for each line break.
                enclosed = (each.count(layout.delimiter) == breaks * (width - 1) > 0 for each in fields)
                if len(fields) != width or any(enclosed):
                    raise csv.Error("it runs on into other rows")
            whole_lines = reader.line_num
            if offset - safe[-1] >= text.BLOCK_BYTES:
                safe.append(offset)
    except csv.Error as error:
        raise csv.Error(f"see line {layout.data_line + whole_lines + 1:,} ({error})") from error
    return sorted({*safe, offset}), fields

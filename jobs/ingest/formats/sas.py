"""Open a SAS data set."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import pandas as pd
import pyarrow as pa
import pyreadstat

from scorehouse.jobs.config.data import CsvSettings
from scorehouse.jobs.errors import DataRefused
from scorehouse.jobs.ingest.formats.raw import HEAD_VALUES, OpenedFile, batch_of, require_few_columns
from scorehouse.jobs.storage.location import Location, Url
from scorehouse.jobs.storage.reading import on_disk

_PIECE_BYTES = 64 << 20
_BATCH_ROWS = 125_000


def _read(source: Location, path: Path, settings: CsvSettings, **options: Any) -> tuple[Any, Any]:
    try:
        return pyreadstat.read_sas7bdat(path, encoding=settings.encoding, output_format="dict", **options)
    except (pyreadstat.ReadstatError, pyreadstat.PyreadstatError, UnicodeError, OverflowError) as error:
        raise DataRefused(
            f"{source} is not a whole SAS data set, or needs its encoding named under "
            f"{settings.setting('encoding')}: {error}."
        ) from error


@dataclass(frozen=True)
class SasPiece:
    """So many `rows` from each of the `starts`. `path` is the source or its copy."""

    source: Location
    path: Location
    settings: CsvSettings
    is_text: dict[str, bool]
    starts: Sequence[int]
    rows: int

    def read(self, positions: Sequence[int]) -> Iterator[pa.Table]:
        every = list(self.is_text)
        names = [every[position] for position in positions]
        used = names or every[:1]
        with on_disk(self.path) as file:
            for first in self.starts:
                values, _ = _read(
                    self.source, file, self.settings, usecols=used, row_offset=first, row_limit=self.rows
                )
                columns = [pa.array(values[name], from_pandas=True) for name in names]
                rows = batch_of(columns, positions, len(values[used[0]]))
                yield from (rows.slice(start, _BATCH_ROWS) for start in range(0, len(rows), _BATCH_ROWS))

    def head(self) -> pd.DataFrame:
        texts = [position for position, is_text in enumerate(self.is_text.values()) if is_text]
        top = next(replace(self, starts=[0], rows=HEAD_VALUES // len(self.is_text)).read(texts), None)
        return pd.DataFrame(
            {f"c{at}": top[f"c{at}"].to_pylist() if top else [] for at in texts}, dtype=object
        )


def open_sas(source: Location, path: Location, settings: CsvSettings) -> OpenedFile:
    with on_disk(path) as file:
        _, about = _read(source, file, settings, metadataonly=True)
    require_few_columns(source, len(about.column_names))
    if not about.column_names:
        raise DataRefused(f"{source} is empty.")
    is_text = {name: about.readstat_variable_types[name] == "string" for name in about.column_names}
    rows = max(_PIECE_BYTES // sum(max(width, 8) for width in about.variable_storage_width.values()), 1)
    starts = range(0, about.number_rows or 1, rows)
    # A row is found by reading up to it, so each piece of an object would fetch all those before it.
    shares: list[Sequence[int]] = [starts] if isinstance(path, Url) else [[each] for each in starts]
    pieces = [SasPiece(source, path, settings, is_text, share, rows) for share in shares]
    return OpenedFile(tuple(is_text), pieces, pieces[0].head, style=tuple(is_text.values()))

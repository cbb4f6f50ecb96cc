"""Tell where `None`, `NA` or `-` is an answer, and not a way to write a blank."""

from collections import defaultdict
from collections.abc import Collection, Iterator

import pyarrow as pa
import pyarrow.compute as pc

from scorehouse.jobs.config.data import MISSING_VALUES
from scorehouse.jobs.config.schema import Schema
from scorehouse.jobs.ingest.formats.raw import MALFORMED
from scorehouse.jobs.ingest.typed import Typing
from scorehouse.jobs.ingest.values import plain

MAY_BE_ANSWERS = {"none", "na", "-"}
# A column, and a spelling of missing that it holds.
Blank = tuple[str, str]


def blanks_in(typing: Typing, raw: pa.Table, typed: pa.Table) -> Iterator[Blank]:
    whole = pc.invert(raw[MALFORMED])
    for name, (position, _) in typing.columns.items():
        if typed[name].null_count:
            written = plain(raw[f"c{position}"].filter(pc.and_(typed[name].is_null(), whole))).unique()
            spellings = ("" if each is None else str(each).strip().lower() for each in written.to_pylist())
            yield from ((name, each) for each in spellings if each in ("", *MISSING_VALUES))


def with_answers(schema: Schema, blanks: Collection[Blank]) -> Schema:
    """A category keeps such a word if the file writes its blanks otherwise, and no number or date is missing so."""
    holders = defaultdict(list)
    for name, spelling in blanks:
        holders[spelling].append(name)
    meaningful = {name: list(values) for name, values in schema.meaningful.items()}
    for spelling in sorted(MAY_BE_ANSWERS & set(holders)) if len(holders) > 1 else ():
        if all(schema.types.get(name) in ("category", "text") for name in holders[spelling]):
            # The target's values mean what the config says.
            for name in set(holders[spelling]) - set(schema.meaningful):
                meaningful.setdefault(name, []).append(spelling)
    return schema.model_copy(update={"meaningful": dict(sorted(meaningful.items()))})

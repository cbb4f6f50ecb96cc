"""Set aside the accounts that `portfolio.filter` does not keep."""

from functools import partial

import pyarrow as pa
import pyarrow.compute as pc

from scorehouse.jobs.config.schema import Schema
from scorehouse.jobs.engines.dataset import Dataset, assigned
from scorehouse.jobs.ingest.computed import Formula
from scorehouse.jobs.ingest.names import CAUSE, KEPT, OUT_OF_SCOPE, RAW
from scorehouse.jobs.ingest.typed import is_unsound


def with_scope(rows: Dataset, schema: Schema, condition: str) -> Dataset:
    """Adds KEPT, the condition's value. A row for which it is not true gets the cause OUT_OF_SCOPE."""
    rows = Formula.condition(schema.types, KEPT, condition, "portfolio.filter", null=None).added_to(rows)
    return rows.then(partial(_set_aside, list(schema.only(schema.sources(condition)).read)))


def is_in_scope(batch: pa.Table) -> pa.ChunkedArray:
    return pc.not_equal(batch[CAUSE], OUT_OF_SCOPE).fill_null(True)


def undecided(batch: pa.Table) -> int:
    """The rows that are set aside because the condition is neither true nor false."""
    return len(batch[KEPT].filter(pc.and_not(batch[KEPT].is_null(), is_in_scope(batch))))


def _set_aside(needed: list[str], batch: pa.Table) -> pa.Table:
    """An unreadable value that the condition does not need is no fault in such a row. Any other fault stands."""
    aside = pc.and_not(~is_unsound(batch[CAUSE], needed), batch[KEPT].fill_null(False))
    return assigned(
        batch,
        {
            CAUSE: pc.if_else(aside, OUT_OF_SCOPE, batch[CAUSE]),
            RAW: pc.if_else(aside, pa.scalar(None, pa.string()), batch[RAW]),
        },
    )

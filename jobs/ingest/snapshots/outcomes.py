"""What became of each account in the period after a snapshot."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from datetime import date
from functools import partial

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from credit_models.behaviour.calendar import Period
from credit_models.behaviour.observation import has_too_many_gaps
from credit_models.behaviour.panel import Panel
from scorehouse.jobs.config.data import Target
from scorehouse.jobs.config.schema import Schema
from scorehouse.jobs.engines.dataset import Dataset
from scorehouse.jobs.ingest.computed import with_condition
from scorehouse.jobs.ingest.names import CAUSE, LABEL, LEFT_OUT
from scorehouse.jobs.ingest.typed import REPEATED_KEY, is_unsound

ALREADY_BAD, NOT_MATURED = "already bad", "outcome period has not run out"
# Whether the account has left the snapshots within the period, without having been bad.
CLOSED = "__closed"
IS_BAD = "__ever"
_CONDITIONS = {"target.ever": IS_BAD, "target.indeterminate": "__indeterminate"}


def with_target(schema: Schema, conditions: Mapping[str, str | None], rows: Dataset) -> Dataset:
    """Adds whether each of the target's conditions, which are given by their setting, holds in a row."""
    for setting, condition in conditions.items():
        if condition:
            rows = with_condition(rows, schema.types, _CONDITIONS[setting], condition, setting)
    return rows


def first_reason(reasons: Mapping[str, np.ndarray]) -> pa.Array:
    """For each row, the first that holds, or null."""
    first = np.select(list(reasons.values()), range(len(reasons)), -1)
    return pa.array(list(reasons)).take(pa.array(first, mask=first < 0))


@dataclass(frozen=True)
class Labelling:
    """`schema` has what the target reads, `latest` is the last snapshot's date, and the `missing` ones were due."""

    target: Target
    schema: Schema
    latest: date
    missing: Sequence[date] = ()

    def __call__(self, batch: pa.Table, panel: Panel, at: np.ndarray) -> dict[str, pa.Array]:
        """LABEL, LEFT_OUT and CLOSED for these rows of a batch that came through `with_target`."""
        calendar, within = panel.calendar, Period.of(str(self.target.within))
        ever, between = (
            batch[name].to_numpy() if name in batch.column_names else np.zeros(len(batch), bool)
            for name in _CONDITIONS.values()
        )
        # Duplicates still tell whether the account was bad, and to leave it out would drop only goods.
        later, unsound = panel.ahead(within, at), is_unsound(batch[CAUSE], self.schema.read, REPEATED_KEY)
        # A damaged snapshot counts as missing. If its rejected rows left accounts out, only the bad ones would stay.
        unsound = unsound & ~panel.by_day(
            lambda days: np.isin(calendar.slot(days), calendar.slot(self.missing))
        )
        bad = later.count(ever) > 0
        due, end = (panel.by_day(partial(calendar.moved, period=each)) for each in (calendar.every, within))
        closed = (due[later.ends - 1] <= end[at]) & ~bad
        # Accounts that are bad early are left out of a period that is under way too, or it would hold only them.
        reasons = {
            NOT_MATURED: ~panel.by_day(lambda days: calendar.has_matured(days, within, self.latest))[at],
            ALREADY_BAD: ever[at],
            "its outcome period lacks snapshots": panel.by_day(
                lambda days: has_too_many_gaps(days, calendar, within, self.missing)
            )[at],
            "a later snapshot was rejected": (later.count(unsound) > 0) & ~bad,
            "indeterminate": (later.count(between) > 0) & ~bad,
            "closed within the period": closed & (self.target.closed == "undecided"),
        }
        left_out = first_reason(reasons)
        label = pc.if_else(left_out.is_null(), bad.astype(np.int32), None)
        return {LABEL: label, LEFT_OUT: left_out, CLOSED: pa.array(closed)}

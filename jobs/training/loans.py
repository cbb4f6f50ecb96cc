"""The history's loans with their dates, weights and labels, and why any is left out."""

from collections.abc import Mapping
from datetime import date
from functools import partial
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from credit_models.behaviour.calendar import Period
from scorehouse.jobs.config.data import Target
from scorehouse.jobs.config.portfolio import Config
from scorehouse.jobs.engines.dataset import Dataset, assigned
from scorehouse.jobs.ingest.computed import with_condition
from scorehouse.jobs.ingest.labels import with_label
from scorehouse.jobs.ingest.names import DATE, KEPT, LABEL, LEFT_OUT, WEIGHT
from scorehouse.jobs.ingest.reader import Rows

TOO_YOUNG = "too young to judge"


def labelled_loans(
    source: Rows, config: Config, target: Target, date_column: str | None
) -> tuple[Dataset, date | None]:
    """The rows that `history.filter` keeps, with DATE, WEIGHT, LABEL and LEFT_OUT; and the latest date of any row."""
    settings, types = config.history, source.schema.types

    def with_roles(batch: pa.Table) -> pa.Table:
        dates = batch[date_column] if date_column else pa.nulls(len(batch), pa.date32())
        return assigned(
            batch, {DATE: dates, WEIGHT: batch[settings.weight] if settings.weight else np.ones(len(batch))}
        )

    rows = source.accepted.then(with_roles)
    latest = rows.totals([], latest=(DATE, "max"))["latest"][0].as_py() if date_column else None
    if settings.filter:
        rows = with_condition(rows, types, KEPT, settings.filter, "history.filter").where(
            lambda batch: batch[KEPT]
        )
    window = settings.outcome_window if latest else None
    leave = partial(_with_left_out, bool(date_column), window, settings.observed_until or latest)
    return (rows if target.ever else with_label(rows, types, target)).then(leave), latest


def in_use(batch: pa.Table) -> pa.ChunkedArray:
    return batch[LEFT_OUT].is_null()


def leave_out(batch: pa.Table, reasons: Mapping[str, Any]) -> pa.Table:
    """A row keeps the first reason that holds for it."""
    earlier = [batch[LEFT_OUT]] if LEFT_OUT in batch.column_names else []
    given = (pc.if_else(holds, reason, pa.scalar(None, pa.string())) for reason, holds in reasons.items())
    return assigned(batch, {LEFT_OUT: pc.coalesce(*earlier, *given)})


def _with_left_out(dated: bool, window: str | None, until: date | None, batch: pa.Table) -> pa.Table:
    reasons = {"no outcome yet": batch[LABEL].is_null(), "zero weight": pc.equal(batch[WEIGHT], 0)}
    if dated:
        reasons["no date"] = batch[DATE].is_null()
    if window:
        reasons[TOO_YOUNG] = pa.array(Period.of(window).after(batch[DATE].to_numpy()) > np.datetime64(until))
    return leave_out(batch, reasons)

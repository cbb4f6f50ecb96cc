"""Set the holdout aside, so that it holds no account that is fitted on."""

import re
from dataclasses import dataclass
from datetime import date

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from credit_models.behaviour.calendar import Calendar, Period
from credit_models.behaviour.observation import out_of_time_start
from credit_models.validation.out_of_time import out_of_time_cut
from scorehouse.jobs.config.modelling import Holdout
from scorehouse.jobs.config.portfolio import Config
from scorehouse.jobs.engines.dataset import Dataset, assigned
from scorehouse.jobs.ingest.hashing import draw
from scorehouse.jobs.ingest.names import DATE, FIRST_DATE, HOLDOUT, KEY, LEFT_OUT
from scorehouse.jobs.training.loans import in_use, leave_out

BY_HASH = "by hash of the key"
_NEW_ACCOUNTS = "accounts first seen {} or later"
_SHARED = "__shared"


@dataclass(frozen=True)
class Split:
    """`rows` has HOLDOUT and each account's FIRST_DATE. `repeats` says whether one has several rows in use."""

    rows: Dataset
    rule: str
    repeats: bool = False


def drawn_for(holdout: Holdout, batch: pa.Table) -> np.ndarray:
    return draw(batch[KEY], f"holdout {holdout.seed}") < holdout.share


def new_accounts_start(rule: str) -> date | None:
    """The date from which a holdout by this rule took the accounts that were new."""
    found = re.match(_NEW_ACCOUNTS.format(r"(\d{4}-\d\d-\d\d)"), rule)
    return date.fromisoformat(found[1]) if found else None


def split_snapshots(rows: Dataset, config: Config, calendar: Calendar) -> Split:
    """The holdout shares no account with the training rows, and no part of an outcome period where dates allow."""
    holdout, within = config.holdout, Period.of(str(config.target.within))
    days = _by_date(rows.where(in_use).select([DATE]).totals([DATE])).index.tolist()
    start = out_of_time_start(days, calendar, within, holdout.share)
    rows = rows.then(lambda batch: assigned(batch, {HOLDOUT: drawn_for(holdout, batch)}))
    rule = f"{holdout.share:.0%} of the accounts, {BY_HASH}, seed {holdout.seed}"
    if start is None:
        return Split(
            rows, f"{rule}; not out of time, as the history is too short to keep outcome periods apart", True
        )
    first = calendar.slot(start)
    held = pa.array([day for day in days if calendar.slot(day) >= first])
    trained = pa.array([day for day in days if calendar.slot(calendar.moved(day, within)) <= first])

    def apart(batch: pa.Table) -> pa.Table:
        kept = pc.if_else(batch[HOLDOUT], pc.is_in(batch[DATE], held), pc.is_in(batch[DATE], trained))
        return leave_out(batch, {"keeps the holdout's accounts and periods apart": pc.invert(kept)})

    return Split(rows.then(apart), f"{rule}, from {start}; the others' outcome periods end by then", True)


def split_history(rows: Dataset, config: Config) -> Split:
    """With a holdout by expression, `rows` already has HOLDOUT."""
    rows = rows.then(lambda batch: batch.drop_columns([FIRST_DATE] * (FIRST_DATE in batch.column_names)))
    holdout, used = config.holdout, rows.where(in_use).select([KEY, DATE])
    by_date = by_first = pd.Series()
    if config.history.date:
        by_date = by_first = _by_date(used.totals([DATE]))
    if config.history.date and config.key:
        accounts = f"select min({DATE}) as day, count(*) as n from t group by {KEY}"
        by_first = _by_date(
            used.query(f"select day, cast(sum(n) as bigint) from ({accounts}) as a group by day")
        )
    repeats = not by_first.equals(by_date)
    if repeats:
        rows = _with_accounts(rows, by_expression=bool(holdout.expression))
    else:
        rows = rows.then(lambda batch: assigned(batch, {FIRST_DATE: batch[DATE]}))

    if holdout.expression:
        rule = f"where {holdout.expression}"
        return _unshared(rows, holdout, rule) if repeats else Split(rows, rule)
    cut = out_of_time_cut(by_date, by_first, holdout.share)
    if cut is None:
        rule = f"{holdout.share:.0%} {BY_HASH}, seed {holdout.seed}"
        note = "; not out of time, as the same accounts run through the dates" * repeats
        return Split(
            rows.then(lambda batch: assigned(batch, {HOLDOUT: drawn_for(holdout, batch)})),
            rule + note,
            repeats,
        )

    def since_cut(dates: pa.ChunkedArray) -> pa.ChunkedArray:
        return pc.greater_equal(dates, cut.start).fill_null(False)

    def without_late_rows(batch: pa.Table) -> pa.Table:
        return leave_out(
            batch, {"later rows of training accounts": pc.and_not(since_cut(batch[DATE]), batch[HOLDOUT])}
        )

    rows = rows.then(lambda batch: assigned(batch, {HOLDOUT: since_cut(batch[FIRST_DATE])}))
    if not repeats:
        return Split(rows, f"dated {cut.start} or later")
    rule = _NEW_ACCOUNTS.format(cut.start)
    if not cut.strict:
        return Split(rows, f"{rule}; earlier accounts train on all their dates", repeats)
    return Split(rows.then(without_late_rows), rule, repeats)


def _by_date(counts: pa.Table) -> pd.Series:
    return pd.Series(dict(sorted(zip(*counts.to_pydict().values(), strict=True))), dtype="int64")


def _with_accounts(rows: Dataset, *, by_expression: bool) -> Dataset:
    """With what each row's account has in all."""
    figures = [
        f"min({DATE}) as {FIRST_DATE}",
        *[f"min({HOLDOUT}) <> max({HOLDOUT}) as {_SHARED}"] * by_expression,
    ]
    accounts = f"select {KEY}, {', '.join(figures)} from t where {LEFT_OUT} is null group by {KEY}"
    return rows.derive(f"select * from t left join ({accounts}) as accounts using ({KEY})")


def _unshared(rows: Dataset, holdout: Holdout, rule: str) -> Split:
    """An account that the expression puts on both sides keeps its rows on one.

    That is training, unless the holdout would lose over half of its rows; then such accounts are divided.
    """
    chosen = rows.where(lambda batch: pc.and_(in_use(batch), batch[HOLDOUT]))
    held = chosen.totals([], lost=(_SHARED, "sum")).to_pylist()[0]
    divided = 2 * (held["lost"] or 0) > held["rows"]
    if divided:
        rule += f", for {holdout.share:.0%} of the accounts on both sides, seed {holdout.seed}"
    elif held["lost"]:
        rule += ", less the accounts that are trained on"

    def on_one_side(batch: pa.Table) -> pa.Table:
        misplaced = pc.not_equal(batch[HOLDOUT], drawn_for(holdout, batch) & divided)
        return leave_out(
            batch, {"account on the other side of the holdout": pc.and_(batch[_SHARED], misplaced)}
        )

    return Split(rows.then(on_one_side), rule, repeats=True)
